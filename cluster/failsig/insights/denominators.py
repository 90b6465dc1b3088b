"""How many jobs ran, so that a count of failures can become a rate."""

from __future__ import annotations

from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import repeat
from math import inf

import numpy as np

from failsig.history.timeline import Run, State

JobKey = tuple[str, str]
"""A repository, and a job's name without shard and runner."""


class _Job:
    __slots__ = ("passed", "runners", "times")

    def __init__(self) -> None:
        self.times, self.passed = array("d"), False
        self.runners: list[str] = []


class Denominators:
    """Counts the runs that could have shown a failure. A run's time is when it ended; both ends of a span count."""

    def __init__(self, runs: Iterable[Run]) -> None:
        passed, failed = State.PASSED.value, State.FAILED.value
        self._jobs: dict[JobKey, _Job] = defaultdict(_Job)
        self.trunk_runs: dict[JobKey, list[Run]] = defaultdict(list)
        # One pass, into packed arrays: with a million runs, the time goes to fetching them from memory.
        for run in runs:
            if run.state in (passed, failed) or run.failures or run.retried:
                job = self._jobs[run.repo, run.family]
                job.times.append(run.as_of)
                job.runners.append(run.runner)
                job.passed |= run.state == passed
                if run.trunk:
                    self.trunk_runs[run.repo, run.family].append(run)
        self.repos = {repo for repo, _ in self._jobs}
        self.with_passes = {key for key, job in self._jobs.items() if job.passed}
        self._times = {key: _in_order(job.times) for key, job in self._jobs.items()}
        self._all_times = _in_order(b"".join(self._times.values()))
        self._runner_times: dict[JobKey, dict[str, list[float]]] = {}

    def until(self, time: float) -> int:
        """Of all jobs. As a clock, it stands still over a weekend."""
        return bisect_right(self._all_times, time)

    def of_jobs(self, jobs: Iterable[JobKey], start: float, end: float = inf) -> int:
        return _between([self._times[job] for job in jobs], start, end)

    def on_runner(self, jobs: Iterable[JobKey], runner: str, start: float, end: float = inf) -> int:
        return _between([self._by_runner(job).get(runner, ()) for job in jobs], start, end)

    def _by_runner(self, key: JobKey) -> dict[str, list[float]]:
        if key not in self._runner_times:
            job, times = self._jobs[key], defaultdict(list)
            for runner, time in zip(job.runners, job.times, strict=True):
                times[runner].append(time)
            self._runner_times[key] = {runner: sorted(own) for runner, own in times.items()}
        return self._runner_times[key]


def minutes_of(run: Run) -> float:
    return (run.ended - run.time) / 60 if run.ended > run.time else 0.0


def _in_order(times: array[float] | bytes) -> array[float]:
    return array("d", np.sort(np.frombuffer(times)).tobytes())


def _between(series: Sequence[Sequence[float]], start: float, end: float) -> int:
    until_end = sum(map(len, series)) if end == inf else sum(bisect_right(times, end) for times in series)
    return until_end - sum(map(bisect_left, series, repeat(start)))
