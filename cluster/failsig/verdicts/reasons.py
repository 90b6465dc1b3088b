"""The evidence in words that an engineer can check."""

from __future__ import annotations

import math
from collections import Counter

from failsig.history.evidence import OUTAGE_HOURS, RATE_DAYS, Evidence, OwnChange
from failsig.history.natures import Nature, nature_of, outside_fault
from failsig.history.signs import Sign
from failsig.history.timeline import DAY, Identity, Run
from failsig.history.trunk import Breakage
from failsig.records import Link
from failsig.signatures.corrections import Review
from failsig.support.plurals import counted
from failsig.verdicts.classifier.features import Facts

LINKS = 3
RETRIED = "It passed on retry within this job, so it is a confirmed flake."
UNSTABLE = "The job is marked unstable, by its name or in the settings."
POLICY = "It reads like a check that passes once a person has acted, so history cannot excuse it: do what it asks."
MISTAKE = "It reads like a compile, import or lint error, which a rerun does not change."
FAILED_AGAIN = "It failed again when this change was rerun."
WIDESPREAD = "It never hit so many jobs of one commit before: look for the cause in the change, or rerun them."
VAGUE_ON_TRUNK = "But the line does not say what failed, so this change may have broken more: compare the two logs."
RERUN = "Rerun the job to find out."

_OUTCOMES = {
    (Sign.REVIEWER, True): "marked flaky by a reviewer",
    (Sign.REVIEWER, False): "marked real by a reviewer",
    (Sign.PASSED_ON_RERUN, True): "passed on rerun",
    (Sign.GIVEN, True): "labelled flaky",
    (Sign.GIVEN, False): "labelled real",
    (Sign.PASSED_ON_SAME_COMMIT, True): "passed in another run of the same commit",
    (Sign.PASSED_ON_RETRY, True): "passed on retry",
    (Sign.DRCI, True): "called flaky by Dr. CI",
    (Sign.DRCI, False): "called real by Dr. CI",
    (Sign.BREAKAGE, False): "fell in a row of failures",
    (Sign.STAYED, False): "stayed for several commits",
    (Sign.FAILED_AGAIN, False): "failed again on rerun",
    (Sign.RECURS, True): "came and went among other runs",
    (Sign.ALONE_ON_TRUNK, True): "came and went between passes on trunk",
}


def of_override(review: Review) -> str:
    until = f" until {review.expires}" if review.expires else ""
    details = "".join(f" {text}" for text in (review.note, review.ticket and f"Ticket: {review.ticket}") if text)
    return f"Set to {review.verdict} by {review.author or 'a reviewer'}{until}.{details}"


def of_no_cause(run: Run, failure: Identity | None) -> str:
    if any(nature_of(other) is not Nature.WRAPPER for other in run.failures):
        return "The other failures do not explain this. Read the log, or rerun the job."
    if failure:
        return "Its only failure line names no cause. Fetch the log (--fetch-logs, or log_path), or rerun the job."
    return "There is no failure text for this job. Fetch its log (--fetch-logs, or log_path), or rerun it."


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


def of_touch(path: str) -> str:
    return f"This change touches {path}, so history cannot clear it: check the change, or rerun the job."


def of_repeats(here: OwnChange) -> str:
    return (
        f"It failed on {here.commits + 1} commits of this change in {here.runs + 1} runs, far more often than "
        "elsewhere: look for the cause in the change."
    )


def of_outage(changes: int) -> str:
    return f"It hit {changes} other changes in the last {OUTAGE_HOURS} hours, so it is an outage or a bad runner."


def of_threshold(threshold: float) -> str:
    return f"On your history a flake needs a p_flaky of {threshold:.2f} to be cleared, so it blocks: rerun the job."


def of_evidence(facts: Facts) -> list[str]:
    evidence = facts.evidence
    said = [_of_sightings(evidence, facts.failure)]
    if evidence.other_errors.flaky:
        changes = counted(evidence.other_errors.flaky, "other change")
        how = "another error" if evidence.new_error_type else "another message, subject, place or parameter"
        said.append(f"The test was flaky on {changes}, but with {how}.")
    if evidence.nature is Nature.OUTSIDE:
        said.append(f"The message names a {outside_fault(facts.failure)} fault.")
    told = evidence.other_errors.flaky or any(change.label for change in evidence.changes)
    if not told and evidence.nature is not Nature.MISTAKE:
        said += _of_records(evidence)
    if facts.siblings:
        said.append(f"It is also in {counted(facts.siblings, 'other job')} on this commit.")
    if evidence.runs >= 10 and evidence.nature is not Nature.MISTAKE:
        said.append(f"The job failed {evidence.failed_runs:,} of {evidence.runs:,} other runs in {RATE_DAYS} days.")
    return said


def links_of(evidence: Evidence) -> list[Link]:
    linked = [change.latest for change in evidence.changes if change.latest.url][:LINKS]
    return [
        Link(f"PR {s.change[1:]}" if s.change.startswith("#") else f"{'trunk ' * s.trunk}{s.change[:14]}", s.url)
        for s in linked
    ]


def _of_sightings(evidence: Evidence, failure: Identity) -> str:
    sightings = [change.latest for change in evidence.changes]
    here = " in this test" if failure.test and evidence.nature is not Nature.OUTSIDE else ""
    if evidence.fixed:
        return f"Seen{here} before, but so many passes followed that it counted as fixed."
    if not sightings:
        unknown = "" if evidence.runs_known else ", but the history has no run of this job yet"
        return f"Not seen before{here} on any other change{unknown}."
    on_prs = sum(sighting.change.startswith("#") for sighting in sightings)
    on_trunk = sum(sighting.trunk for sighting in sightings)
    counts = ((on_prs, "other PR"), (on_trunk, "trunk commit"), (len(sightings) - on_prs - on_trunk, "other change"))
    places = " and ".join(counted(count, noun) for count, noun in counts if count)
    oldest = sightings[-1].time
    period = f" in {counted(math.ceil((evidence.as_of - oldest) / DAY), 'day')}" if oldest else ""
    signs = Counter(change.label[:2] for change in evidence.changes if change.label)
    outcomes = ", ".join(f"{signs[sign]} {words}" for sign, words in _OUTCOMES.items() if signs[sign])
    return f"Seen{here} on {places}{period}; {outcomes or 'none was rerun or labelled'}."


def _of_records(evidence: Evidence) -> list[str]:
    """The closest record that knows of a flake."""
    records = (
        ("its signature", evidence.same_signature),
        ("its test's class or file", evidence.same_class),
        ("this job", evidence.job),
    )
    return [
        f"Of the last {counted(record.changes, 'failure')} in {whose} on other changes, {record.flaky} proved flaky."
        for whose, record in records
        if record.flaky
    ][:1]
