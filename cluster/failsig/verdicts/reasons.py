"""The evidence in words that an engineer can check."""

from __future__ import annotations

import math

from failsig.history.evidence import BACKING_DAYS, CHANGES_CONSIDERED, RATE_DAYS, Evidence, Tally
from failsig.history.labels import Sign
from failsig.history.timeline import DAY, Identity, Run
from failsig.history.trunk import Breakage
from failsig.records import Link, Verdict
from failsig.signatures.corrections import Review
from failsig.support.plurals import counted

LINKS = 3
RETRIED = "It passed on retry within this job, so it is a confirmed flake."
UNSTABLE = "The job is marked unstable, by its name or in the settings."
FAILED_AGAIN = "It failed in the same way on an earlier attempt on this change."

_OUTCOMES = {
    (Sign.REVIEWER, True): "marked flaky by a reviewer",
    (Sign.REVIEWER, False): "marked real by a reviewer",
    (Sign.PASSED_ON_RERUN, True): "passed on rerun",
    (Sign.GIVEN, True): "labelled flaky",
    (Sign.GIVEN, False): "labelled real",
    (Sign.DRCI, True): "called flaky by Dr. CI",
    (Sign.DRCI, False): "called real by Dr. CI",
    (Sign.FAILED_AGAIN, False): "failed again on rerun",
    (Sign.COMES_AND_GOES, True): "came and went between passes on trunk",
}


def of_override(review: Review) -> str:
    until = f" until {review.expires}" if review.expires else ""
    details = "".join(f" {text}" for text in (review.note, review.ticket and f"Ticket: {review.ticket}") if text)
    return f"Set to {review.verdict} by {review.author or 'a reviewer'}{until}.{details}"


def of_no_cause(run: Run, failure: Identity | None) -> str:
    if any(not other.generic for other in run.failures):
        return "The other failures do not explain this. Read the log, or rerun the job."
    if failure:
        return "Its only failure line names no cause. Fetch the log (--fetch-logs, or log_path), or rerun the job."
    return "There is no failure text for this job. Fetch its log (--fetch-logs, or log_path), or rerun it."


def of_doubt(verdict: Verdict, reads_flaky: bool) -> list[str]:
    if verdict == Verdict.FLAKY:
        return [f"Your last {BACKING_DAYS} days do not confirm it as a flake, so it blocks until a rerun passes."]
    unseen = ["It reads like a flake, but this test has not been seen to flake with this error."] * reads_flaky
    return [*unseen, "Rerun the job to find out."] if verdict == Verdict.UNSURE else []


def of_breakage(breakage: Breakage, run: Run) -> str:
    commit, fix = breakage.run.sha[:10], breakage.fixed_in[:10]
    if not breakage.excuses:
        return (
            f"This job failed in the same way on trunk at {commit}, but not on its latest commit. "
            "If this branch is older than that, rebase."
        )
    where = "this change's base" if run.base_sha else "its latest finished commit"
    fixed = f" Trunk has since been fixed, in {fix}: rebase." if fix else ""
    return f"This job fails in the same way on trunk at {commit}, {where}.{fixed}"


def of_evidence(evidence: Evidence, failure: Identity, siblings: int, text_p: float, as_of: float) -> list[str]:
    reasons = [_of_sightings(evidence, failure, as_of)]
    if flaky := _flaky_changes(evidence.other_errors):
        reasons.append(f"The test was flaky on {counted(flaky, 'other change')}, but with another error.")
    if evidence.outside:
        reasons.append(f"The message names a {evidence.outside} fault.")
    elif not evidence.own.signs and evidence.allows_real and text_p < 0.2:
        reasons.append("The message reads like a fault in the code.")
    if not evidence.own.signs and (labelled := sum(evidence.job.signs.values())) >= 5 and text_p >= 0.2:
        reasons.append(f"Of this job's last {labelled} labelled failures, {_flaky_changes(evidence.job)} were flaky.")
    if siblings:
        reasons.append(f"It is also in {counted(siblings, 'other job')} on this commit.")
    if evidence.runs >= 10:
        reasons.append(f"The job failed {evidence.failed_runs:,} of {evidence.runs:,} other runs in {RATE_DAYS} days.")
    return reasons


def links_of(evidence: Evidence) -> list[Link]:
    return [
        Link(f"PR {s.change[1:]}" if s.change.startswith("#") else f"{'trunk ' * s.trunk}{s.change[:14]}", s.url)
        for s in evidence.own.sightings
        if s.url
    ][:LINKS]


def _of_sightings(evidence: Evidence, failure: Identity, as_of: float) -> str:
    sightings = evidence.own.sightings
    here = " in this test" if failure.test and not evidence.outside else ""
    if not sightings:
        return f"Not seen before{here} on any other change." if failure.signature else "New: no signature is near."
    on_prs = sum(sighting.change.startswith("#") for sighting in sightings)
    on_trunk = sum(sighting.trunk for sighting in sightings)
    counts = ((on_prs, "other PR"), (on_trunk, "trunk commit"), (len(sightings) - on_prs - on_trunk, "other change"))
    places = " and ".join(counted(count, noun) for count, noun in counts if count)
    at_least = "at least " if len(sightings) == CHANGES_CONSIDERED else ""
    oldest = sightings[-1].time
    period = f" in {counted(math.ceil((as_of - oldest) / DAY), 'day')}" if oldest else ""
    outcomes = ", ".join(
        f"{count} {words}" for sign, words in _OUTCOMES.items() if (count := evidence.own.signs.get(sign))
    )
    return f"Seen{here} on {at_least}{places}{period}; {outcomes or 'none was rerun or labelled'}."


def _flaky_changes(tally: Tally) -> int:
    return sum(count for (_, flaky), count in tally.signs.items() if flaky)
