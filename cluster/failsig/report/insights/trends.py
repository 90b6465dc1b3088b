"""Whether a signature grows, and whether it sits on one runner or in one job more than chance explains.

Both count changes, not jobs: one pull request that fails in thirty shards is no trend.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from math import inf, nextafter

import numpy as np
from numpy.typing import NDArray

from failsig.history.chance import at_least
from failsig.history.jobs import DAY, FINISHED, JobSummary
from failsig.history.runs import Tables, code_of
from failsig.inputs.job_names import parse_name
from failsig.report.insights.sightings import Sightings

JobKey = tuple[str, str]
"""A repository, and a job's name without shard and runner."""
WEEK = 7 * DAY
_BASELINE = 28 * DAY
_FEWEST_GROWING_CHANGES = 3
_LEAST_GROWTH = 2
_GROWTH_CHANCE = 0.01
_FEWEST_CONCENTRATED_CHANGES = 4
_LEAST_LIFT = 1.5
_CONCENTRATION_CHANCE = 0.001


def is_growing(seen: Sightings, runs_between: Callable[[float, float], int | None], now: float) -> bool:
    """The last week against the four before. Where no runs are counted, time stands in for them."""
    spans = (now - WEEK - _BASELINE, now - WEEK), (now - WEEK, nextafter(now, inf))
    before, lately = (len(_changes(seen.jobs[seen.position(start) : seen.position(end)])) for start, end in spans)
    if lately < _FEWEST_GROWING_CHANGES:
        return False
    runs_before, runs_lately = (end - start if (n := runs_between(start, end)) is None else n for start, end in spans)
    return (
        lately * runs_before >= _LEAST_GROWTH * before * runs_lately
        and runs_lately > 0
        and at_least(lately, before + lately, runs_lately / (runs_before + runs_lately)) < _GROWTH_CHANCE
    )


class Placements:
    """How often each job ran, and on which runner."""

    def __init__(self, by_name: Tables) -> None:
        self._tables = defaultdict(list)
        for (repo, name), rows in by_name.items():
            self._tables[repo, parse_name(name).family].append(rows)
        self._times = cache(self._sorted_times)

    def count(self, jobs: Iterable[JobKey], start: float, end: float = inf, runner: str | None = None) -> int:
        """Both ends count."""
        series = [self._times(job, runner) for job in jobs]
        return sum(int(times.searchsorted(end, "right") - times.searchsorted(start)) for times in series)

    def concentration(self, failed: Sequence[JobSummary]) -> tuple[str, ...]:
        """These jobs, oldest first, are set against the runs of the same jobs between the first and the last."""
        if len(_changes(failed)) < _FEWEST_CONCENTRATED_CHANGES:
            return ()
        span, jobs = (failed[0].as_of, failed[-1].as_of), Counter([(job.repo, job.family) for job in failed])
        found = []
        if placed := [job for job in failed if job.runner]:
            runner, count = Counter([job.runner for job in placed]).most_common(1)[0]
            if 2 * count >= len(placed):
                # Job by job, or a test that runs only on the GPU runner would be blamed on that runner.
                shares = {key: self._share_of_runner(key, runner, *span) for key in jobs}
                share = sum(shares[job.repo, job.family] for job in placed) / len(placed)
                if _beyond_chance(placed, lambda job: job.runner == runner, share):
                    ran = f"which ran {_percent(share)} of these jobs"
                    found.append(f"{count:,} of {len(placed):,} on runner {runner}, {ran}")
        key, count = jobs.most_common(1)[0]
        if len(jobs) > 1 and 2 * count >= len(failed):
            share = self.count([key], *span) / max(self.count(jobs, *span), 1)
            if _beyond_chance(failed, lambda job: (job.repo, job.family) == key, share):
                found.append(f"{count:,} of {len(failed):,} in job {key[1]}, which made {_percent(share)} of the runs")
        return tuple(found)

    def _share_of_runner(self, job: JobKey, runner: str, start: float, end: float) -> float:
        with_a_runner = self.count([job], start, end) - self.count([job], start, end, "")
        return self.count([job], start, end, runner) / max(with_a_runner, 1)

    def _sorted_times(self, job: JobKey, runner: str | None) -> NDArray[np.float64]:
        rows = np.concatenate(self._tables[job])
        rows = rows if runner is None else rows[rows["runner"] == code_of(runner)]
        return np.sort(rows["time"][np.isin(rows["outcome"], FINISHED)])


def _changes(jobs: Iterable[JobSummary]) -> Collection[tuple[str, str]]:
    return {(job.repo, job.change) for job in jobs}


def _beyond_chance(failed: Sequence[JobSummary], is_there: Callable[[JobSummary], bool], share: float) -> bool:
    # The jobs of one change fail together, so each change has one vote on each side.
    there = len(_changes(filter(is_there, failed)))
    votes = there + len(_changes(job for job in failed if not is_there(job)))
    if there < _FEWEST_CONCENTRATED_CHANGES or there < _LEAST_LIFT * share * votes:
        return False
    # The top place was picked after looking, from about 1 / share like it.
    return at_least(there, votes, share) < _CONCENTRATION_CHANCE * share


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
