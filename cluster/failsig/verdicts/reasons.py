"""The evidence in words that an engineer can check."""

from __future__ import annotations

import math
from collections import Counter

from failsig.history.jobs import DAY, FailureSummary, JobSummary
from failsig.history.kinds import Kind, kind_of
from failsig.history.labels import Basis
from failsig.history.states import Reading
from failsig.history.trunk import Streak
from failsig.records import Link
from failsig.signatures.corrections import Review
from failsig.support.plurals import counted
from failsig.verdicts.evidence import RATE_DAYS, Evidence, Repeats

LINKS = 3

RETRIED = "It passed on retry within this job, so it is a confirmed flake."
QUARANTINED = "A reviewer put this test in quarantine, and this is a failure that it is known for."
UNSTABLE = "The job is marked unstable, by its name or in the settings."
ALLOWED_TO_FAIL = "The CI's own configuration allows this job to fail."
CANCELLED_ALONE = (
    "It was cancelled, and no other job's failure explains that, so it may have hit its time limit. Rerun it."
)
LINES_ALONE = "It is judged on its record's failure lines alone, since no log or report came with it."
POLICY = "It reads like a check that passes once a person has acted, so history cannot excuse it: do what it asks."
MISTAKE = "It reads like a compile, import or lint error, which a rerun does not change."
VAGUE = "But the line does not say what failed, so this change may have broken more: compare the two logs."

_OUTCOMES = {
    (Basis.REVIEWER, True): "marked flaky by a reviewer",
    (Basis.REVIEWER, False): "marked real by a reviewer",
    (Basis.PASSED_ON_RERUN, True): "passed on rerun",
    (Basis.GIVEN, True): "labelled flaky",
    (Basis.GIVEN, False): "labelled real",
    (Basis.PASSED_ON_SAME_COMMIT, True): "passed in another run of the same commit",
    (Basis.PASSED_ON_RETRY, True): "passed on retry",
    (Basis.DRCI, True): "called flaky by Dr. CI",
    (Basis.DRCI, False): "called real by Dr. CI",
    (Basis.BREAKAGE, False): "fell in a row of failures",
    (Basis.STAYED, False): "stayed for several commits",
    (Basis.FAILED_AGAIN, False): "failed again on rerun",
    (Basis.RECURS, True): "came and went among other runs",
    (Basis.ALONE_ON_TRUNK, True): "came and went between passes on trunk",
}


def of_review(review: Review) -> str:
    until = f" until {review.expires}" if review.expires else ""
    details = "".join(f" {text}" for text in (review.note, review.ticket and f"Ticket: {review.ticket}") if text)
    return f"Set to {review.verdict} by {review.author or 'a reviewer'}{until}.{details}"


def of_no_cause(job: JobSummary, failure: FailureSummary | None) -> str:
    if any(kind_of(other) is not Kind.WRAPPER for other in job.failures):
        return "The other failures do not explain this. Read the log, or rerun the job."
    if failure:
        return "Its only failure line names no cause. Fetch the log (--fetch-logs, or log_path), or rerun the job."
    return "There is no failure text for this job. Fetch its log (--fetch-logs, or log_path), or rerun it."


def of_streak(streak: Streak, job: JobSummary) -> str:
    where = f"at {job.base_sha[:10]}, this change's base" if job.base_sha else f"since {streak.jobs[0].commit[:10]}"
    fixed = f" Trunk has since been fixed, in {streak.repair.commit[:10]}: rebase." if streak.repair else ""
    return f"This job fails in the same way on trunk {where}.{fixed}"


def of_past_streak(streak: Streak) -> str:
    return (
        f"This job failed in the same way on trunk until {streak.jobs[-1].commit[:10]}. "
        "If this branch is older than that, rebase."
    )


def of_touch(path: str) -> str:
    return f"This change touches {path}, so the failure is not excused: check the change, or rerun the job."


def of_touched_retry(path: str) -> str:
    return f"It passed only on retry, and this change touches {path}, so the flake may be the change's own."


def of_repeats(repeats: Repeats) -> str:
    return (
        f"It failed {repeats.failures} of {repeats.runs} tries on this change, which is more often than elsewhere: "
        "look for the cause in the change."
    )


def of_outage(changes: int, hours: int) -> str:
    return f"It hit {changes} other changes in the last {hours} hours, so it is an outage or a bad runner."


def of_doubt(reading: Reading) -> str:
    """That it has no sightings is said with the evidence."""
    return (
        f"{reading.doubt.reason} Rerun the job." if reading.doubt and reading.changes else "Rerun the job to find out."
    )


def of_evidence(evidence: Evidence) -> list[str]:
    said = [_of_sightings(evidence)]
    if evidence.other_errors.flaky and not evidence.reading.labelled(flaky=True):
        changes = counted(evidence.other_errors.flaky, "other change")
        how = "another error" if evidence.new_error_type else "another message, value, place or parameter"
        said.append(f"The test was flaky on {changes}, but with {how}.")
    if evidence.kind is Kind.OUTSIDE:
        said.append("It reads like a fault of the network, a service or the machine.")
    told = evidence.other_errors.flaky or any(change.label for change in evidence.reading.changes)
    if not told and evidence.kind is not Kind.MISTAKE:
        said += _of_tallies(evidence)
    if evidence.siblings:
        said.append(f"It is also in {counted(evidence.siblings, 'other job')} on this commit.")
    if evidence.runs >= 10 and evidence.kind is not Kind.MISTAKE:
        said.append(f"The job failed {evidence.failed_runs:,} of {evidence.runs:,} other runs in {RATE_DAYS} days.")
    return said


def links_of(evidence: Evidence) -> list[Link]:
    linked = [change.latest for change in evidence.reading.changes if change.latest.url][:LINKS]
    return [
        Link(f"PR {s.change[1:]}" if s.change.startswith("#") else f"{'trunk ' * s.trunk}{s.change[:14]}", s.url)
        for s in linked
    ]


def _of_sightings(evidence: Evidence) -> str:
    changes = evidence.reading.changes
    sightings, in_test = [change.latest for change in changes], evidence.failure and evidence.failure.test
    here = " in this test" if in_test and evidence.kind is not Kind.OUTSIDE else ""
    if not sightings and evidence.reading.before_fix:
        return f"Seen{here} before, but so many passes followed that it counted as fixed."
    if not sightings:
        unknown = "" if evidence.runs_known else ", but the history has no run of this job yet"
        return f"Not seen before{here} on any other change{unknown}."
    on_prs = sum(sighting.change.startswith("#") for sighting in sightings)
    on_trunk = sum(sighting.trunk for sighting in sightings)
    counts = ((on_prs, "other PR"), (on_trunk, "trunk commit"), (len(sightings) - on_prs - on_trunk, "other change"))
    places = " and ".join(counted(count, noun) for count, noun in counts if count)
    period = counted(math.ceil((evidence.as_of - sightings[-1].time) / DAY), "day")
    labels = Counter(change.label[:2] for change in changes if change.label)
    outcomes = ", ".join(f"{labels[label]} {words}" for label, words in _OUTCOMES.items() if labels[label])
    return f"Seen{here} on {places} in {period}; {outcomes or 'none was rerun or labelled'}."


def _of_tallies(evidence: Evidence) -> list[str]:
    """The closest that knows of a flake."""
    tallies = (
        ("its signature", evidence.same_signature),
        ("its test's class or file", evidence.same_class),
        ("this job", evidence.job),
    )
    return [
        f"Of the last {counted(tally.changes, 'failure')} in {whose} on other changes, {tally.flaky} proved flaky."
        for whose, tally in tallies
        if tally.flaky
    ][:1]
