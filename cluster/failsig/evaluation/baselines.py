"""What each replayed job turned out to be, and what simpler methods than the gate make of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from failsig.history.index import JobIndex
from failsig.history.jobs import FailureSummary, JobSummary, Outcome
from failsig.history.labelling import FirstSightings
from failsig.history.labels import Basis
from failsig.records import Verdict
from failsig.verdicts.gate import JobVerdict


class Truth(NamedTuple):
    flaky: bool
    breakage: bool = False
    """Real, but not the change's own, so that BROKEN_TRUNK is the right verdict."""
    known_at: float = 0.0


def truths_of(jobs: Iterable[JobSummary], index: JobIndex) -> dict[JobSummary, Truth]:
    """With hindsight. A job is real if any of its failures was, flaky if each was, and else left out."""
    truths = {}
    for job in jobs:
        if job.outcome == Outcome.FAILED and job.as_of:
            labels = [index.label_of(job, own) for own in job.failures] or [index.label_of(job, None)]
            known = [label for label in labels if label]
            if real := [label for label in known if not label.flaky]:
                breakage = job.trunk or all(label.basis == Basis.BREAKAGE for label in real)
                truths[job] = Truth(False, breakage, min(real).known_at)
            elif len(known) == len(labels):
                truths[job] = Truth(True, known_at=max(label.known_at for label in known))
    return truths


def always_rerun(jobs: Iterable[JobSummary]) -> list[JobVerdict]:
    return [JobVerdict(job, Verdict.UNSURE, 0.5, "it is always rerun") for job in jobs]


def seen_elsewhere(
    jobs: Iterable[JobSummary], history: Iterable[JobSummary], horizon: Callable[[float], float], changes: int
) -> list[JobVerdict]:
    """Clears a job if the line of each of its failures was on so many other changes, and blames it if not."""
    first_seen = FirstSightings(history, changes)

    def is_known(job: JobSummary, failure: FailureSummary) -> bool:
        return sum(time < horizon(job.as_of) for time in first_seen.elsewhere(job, failure)) >= changes

    return [_said(job, all(is_known(job, f) for f in job.failures) and bool(job.failures)) for job in jobs]


def by_job_name(truths: Mapping[JobSummary, Truth], horizon: Callable[[float], float]) -> list[JobVerdict]:
    """Clears a job if most failures under its name were known to be flaky."""
    waiting = sorted(truths, key=lambda job: truths[job].known_at, reverse=True)
    lead: Counter[tuple[str, str]] = Counter()
    verdicts = []
    for job in sorted(truths, key=lambda job: job.as_of):
        while waiting and truths[waiting[-1]].known_at < horizon(job.as_of):
            known = waiting.pop()
            lead[known.repo, known.family] += 1 if truths[known].flaky else -1
        verdicts.append(_said(job, lead[job.repo, job.family] > 0))
    return verdicts


def _said(job: JobSummary, flaky: bool) -> JobVerdict:
    return JobVerdict(job, Verdict.FLAKY, 1.0) if flaky else JobVerdict(job, Verdict.REAL, 0.0, "it looks real")
