"""How many jobs ran, so that a count of failures can become a rate. Nothing else here counts passed jobs."""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import repeat
from math import inf

import numpy as np
from numpy.typing import NDArray

from failsig.history.executions import FINISHED, Executions
from failsig.history.ledger import code_of
from failsig.history.timeline import Run, State
from failsig.store.snapshot import Snapshot

JobKey = tuple[str, str]
"""A repository, and a job's name without shard and runner."""


class Denominators:
    """Counts the runs that could have shown a failure. A run's time is when it ended; both ends of a span count."""

    def __init__(self, snapshot: Snapshot) -> None:
        ledgers = snapshot.ledgers
        self.stored = sum(map(len, ledgers.values()))
        self.repos = {repo for repo, _ in ledgers}
        self.with_passes = {job for job, entries in ledgers.items() if (entries["state"] == State.PASSED).any()}
        self._finished = {job: own[np.isin(own["state"], FINISHED)] for job, own in ledgers.items()}
        self._times = {job: _packed(entries["time"]) for job, entries in self._finished.items()}
        self._all_times = _packed(np.sort(np.frombuffer(b"".join(self._times.values()))))
        self._on_runner = cache(self._times_on_runner)
        self._shard = cache(lambda *shard: Executions([snapshot.shard_ledgers[shard]]))
        self.oldest = next(iter(self._all_times[self.until(0) :][:1]), 0.0)

    def until(self, time: float) -> int:
        """Of all jobs. As a clock, it stands still over a weekend."""
        return bisect_right(self._all_times, time)

    def of_jobs(self, jobs: Iterable[JobKey], start: float, end: float = inf) -> int:
        return _between([self._times[job] for job in jobs], start, end)

    def on_runner(self, jobs: Iterable[JobKey], runner: str, start: float, end: float = inf) -> int:
        return _between([self._on_runner(job, runner) for job in jobs], start, end)

    def passes_of(self, run: Run) -> Callable[[float], int]:
        """How often this run's shard had passed by a given time."""
        return self._shard(run.repo, run.shard).passes_until

    def _times_on_runner(self, job: JobKey, runner: str) -> array[float]:
        entries = self._finished[job]
        return _packed(entries["time"][entries["runner"] == code_of(runner)])


def _packed(times: NDArray[np.float64]) -> array[float]:
    """One look-up at a time is ten times as fast in these as in numpy's."""
    return array("d", times.tobytes())


def _between(series: Sequence[Sequence[float]], start: float, end: float) -> int:
    until_end = sum(map(len, series)) if end == inf else sum(bisect_right(times, end) for times in series)
    return until_end - sum(map(bisect_left, series, repeat(start)))
