"""What each replayed job turned out to be, and what the gate and its baselines made of it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from failsig.history.past import RunHistory
from failsig.history.recurrence import FirstSightings
from failsig.history.signs import Sign, standing
from failsig.history.timeline import Identity, Run, State
from failsig.records import Verdict


class Truth(NamedTuple):
    flaky: bool
    breakage: bool = False
    """Real, but not the change's own, so that BROKEN_TRUNK is the right verdict."""
    known_at: float = 0.0


class Call(NamedTuple):
    """A verdict on a job, from failsig or from a baseline."""

    run: Run
    verdict: Verdict
    blocking: bool
    p_flaky: float


def truths_of(runs: Iterable[Run], history: RunHistory) -> dict[Run, Truth]:
    """With hindsight. A job is real if any of its failures was, flaky if each was, and else left out."""
    truths = {}
    for run in runs:
        labels = list(map(standing, history.labels_of(run))) if run.state == State.FAILED and run.as_of else [None]
        known = [label for label in labels if label]
        if real := [label for label in known if not label.flaky]:
            truths[run] = Truth(False, all(label.sign == Sign.BREAKAGE for label in real), min(real).known_at)
        elif len(known) == len(labels):
            truths[run] = Truth(True, known_at=max(label.known_at for label in known))
    return truths


def always_rerun(runs: Iterable[Run]) -> list[Call]:
    return [Call(run, Verdict.UNSURE, True, 0.5) for run in runs]


def seen_elsewhere(
    runs: Iterable[Run], history: RunHistory, horizon: Callable[[float], float], changes: int
) -> list[Call]:
    """Clears a job if the line of each of its failures was on so many other changes, and blames it if not."""
    first_seen = FirstSightings(history.runs, changes)

    def is_known(run: Run, failure: Identity) -> bool:
        return sum(time < horizon(run.as_of) for time in first_seen.elsewhere(run, failure)) >= changes

    return [_said(run, all(is_known(run, f) for f in run.failures) and bool(run.failures)) for run in runs]


def by_job_name(truths: Mapping[Run, Truth], horizon: Callable[[float], float]) -> list[Call]:
    """Clears a job if most failures under its name were known to be flaky."""
    waiting = sorted(truths, key=lambda run: truths[run].known_at, reverse=True)
    lead: Counter[tuple[str, str]] = Counter()
    calls = []
    for run in sorted(truths, key=lambda run: run.as_of):
        while waiting and truths[waiting[-1]].known_at < horizon(run.as_of):
            known = waiting.pop()
            lead[known.repo, known.family] += 1 if truths[known].flaky else -1
        calls.append(_said(run, lead[run.repo, run.family] > 0))
    return calls


def _said(run: Run, flaky: bool) -> Call:
    return Call(run, Verdict.FLAKY if flaky else Verdict.REAL, not flaky, float(flaky))
