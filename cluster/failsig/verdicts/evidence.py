"""All that bears on one failure of one job. The rules and the classifier both read it, in training and in scoring."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from failsig.history.chance import odds_of_luck, rate_of
from failsig.history.changed_files import touched_file
from failsig.history.index import class_of
from failsig.history.jobs import DAY, FailureSummary, JobSummary, Outcome, is_rerun
from failsig.history.kinds import Kind, kind_of
from failsig.history.labels import Tally, tally_of
from failsig.history.lookup import History
from failsig.history.sameness import Sighting, parts_of
from failsig.history.states import Reading, read
from failsig.inputs.job_names import parse_name

RATE_DAYS = 14


class Repeats(NamedTuple):
    """How often the judged change has had the failure, over the stretch of its runs that chance explains least."""

    odds_of_luck: float = 1.0
    failures: int = 1
    runs: int = 1


class Evidence(NamedTuple):
    failure: FailureSummary | None
    kind: Kind
    as_of: float
    known_until: float
    job: Tally = Tally()
    runs: int = 0
    """Of its job on other changes, lately."""
    failed_runs: int = 0
    runs_known: int = 0
    """Of its job, ever."""
    on_trunk: bool = False
    reading: Reading = Reading()
    other_errors: Tally = Tally()
    """Of its test."""
    new_error_type: bool = False
    """Its test has failed before, but never with an error of this type."""
    same_class: Tally = Tally()
    same_signature: Tally = Tally()
    repeats: Repeats = Repeats()
    touched: str = ""
    siblings: int = 0
    """Other jobs on its commit that have it too."""
    others: int = 0
    """Other failures in its job."""


class Batch:
    """Jobs that are judged together. They are no evidence for each other, but can count against their own change."""

    def __init__(self, jobs: Iterable[JobSummary]) -> None:
        self._shards: dict[tuple[str, str, str], list[JobSummary]] = defaultdict(list)
        self._having: dict[tuple[str, str, str], set[str]] = defaultdict(set)
        for job in jobs:
            self._shards[job.repo, job.change, job.shard].append(job)
            for failure in job.failures:
                self._having[job.repo, job.sha or job.change, failure.line_id].add(job.shard)

    def siblings(self, job: JobSummary, failure: FailureSummary) -> int:
        return len(self._having[job.repo, job.sha or job.change, failure.line_id] - {job.shard})

    def earlier(self, job: JobSummary) -> list[JobSummary]:
        """The runs of its shard on its change that came before it."""
        own = self._shards[job.repo, job.change, job.shard]
        return [other for other in own if is_rerun(job, other) or (other.sha != job.sha and other.as_of < job.as_of)]


def gather(
    history: History,
    batch: Batch,
    job: JobSummary,
    failure: FailureSummary | None,
    horizon: float | None = None,
    now: float = 0,
) -> Evidence:
    """Leaves out whatever was not known when the job ended, or in a replay at the `horizon` before that.

    A job without a time ended `now`, if that is known, and else just after the history's newest.
    """
    after_all = history.clock(job.repo, "newest", math.inf) + 1
    as_of = job.as_of or max(after_all, now)
    until, runs = as_of if horizon is None else horizon, history.runs(job.repo, job.name)

    def tally(topic: str, name: str) -> Tally:
        return history.tally((topic, job.repo, name), until, job.change)

    lately = runs.elsewhere(job.change, min(as_of - RATE_DAYS * DAY, until), until)
    of_job = tally("job", job.family), *lately, runs.before(until), job.trunk
    if failure is None or failure.generic:
        return Evidence(failure, Kind.WRAPPER, as_of, until, *of_job)
    reading = read(history, job, failure, until, max(until, after_all) if horizon is None else until)
    beside, same = history.beside(job, failure, until), {sighting.parts for sighting in reading.sightings}
    others = [s for s in beside if failure.test and s.change != job.change and s.parts not in same]
    own_error = parts_of(failure).error
    evidence = Evidence(
        failure,
        kind_of(failure),
        as_of,
        until,
        *of_job,
        reading,
        other_errors=tally_of(((s.change, s.labels) for s in others), until),
        new_error_type=bool(others) and not same and all(s.parts.error != own_error for s in others),
        same_class=tally("class", class_of(failure.test)) if failure.test else Tally(),
        same_signature=tally("signature", failure.group),
        touched=touched_file(failure, job.changed_files),
        siblings=batch.siblings(job, failure),
        others=max(len(job.failures) - 1, 0),
    )
    own = [s for s in beside if s.change == job.change and parse_name(s.job).family == job.family]
    passed = runs.passes_of(job.change, until) if own else []
    return evidence._replace(repeats=_repeats(job, failure, evidence, own, passed, batch.earlier(job)))


def _repeats(
    job: JobSummary,
    failure: FailureSummary,
    evidence: Evidence,
    sightings: Sequence[Sighting],
    passed: Iterable[float],
    earlier: Sequence[JobSummary],
) -> Repeats:
    """Reruns, earlier commits, the runner's own retries and other jobs of the commit are all further tries."""
    reading = evidence.reading
    rate = reading.rate if reading.changes else rate_of(0, evidence.runs)
    having = [o for o in earlier if any(f.test_or_line == failure.test_or_line for f in o.failures + o.retried)]
    failed = {(s.time, 0) for s in sightings} | {(o.as_of, 0 if o.as_of else o.key) for o in having}
    passes = {*passed, *(o.as_of for o in earlier if o.outcome == Outcome.PASSED)} - {time for time, _ in failed}
    failures, runs = _beyond_the_usual(job, failure, evidence)
    stretches = [(failures, runs)] + [
        (failures + count, runs + count + sum(at > time for at in passes))
        for count, (time, _) in enumerate(sorted(failed, reverse=True), 1)
    ]
    return min(Repeats(odds_of_luck(*stretch, rate), *stretch) for stretch in stretches)


def _beyond_the_usual(job: JobSummary, failure: FailureSummary, evidence: Evidence) -> tuple[int, int]:
    """Its failures and tries in this one run. A flake that comes in bursts elsewhere may do so here."""
    if not (sightings := evidence.reading.sightings):
        return 1, 1
    retries = max(job.attempts_of(failure) - max(s.attempts for s in sightings), 0)
    usual = max(Counter(commit for commit, _ in {((s.change, s.commit), s.job) for s in sightings}).values())
    more = 0 if evidence.kind is Kind.OUTSIDE else max(evidence.siblings + 1 - usual, 0)
    # How many jobs run the test is not known: at least those that have had it, and likely one that passed.
    tried = max(len({s.job for s in sightings}) - usual, more + 1) if more else 0
    return 1 + retries + more, 1 + retries + tried
