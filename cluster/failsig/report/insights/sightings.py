"""The jobs that had one signature or test: what they cost, whether they grow, and where they sit.

Trends count changes, not jobs: one pull request that fails in thirty shards is no trend.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import date, timedelta
from functools import cache, lru_cache
from itertools import groupby
from math import inf, nextafter
from operator import attrgetter, itemgetter
from urllib.parse import quote

import numpy as np
from numpy.typing import NDArray

from failsig.history.chance import at_least
from failsig.history.jobs import DAY, FINISHED, FailureSummary, JobSummary, moment
from failsig.history.runs import Tables, code_of
from failsig.history.statuses import Hit, Statuses
from failsig.inputs.job_names import parse_name
from failsig.records import Verdict
from failsig.report.insights.records import Cost, Occurrence

EPOCH = date(1970, 1, 1)
_MOST_LATEST = 10
_TIME, _REPO, _JOB = attrgetter("as_of"), attrgetter("repo"), itemgetter(0)
_PROJECT = re.compile(r"https?://[^/]+/[^/]+/[^/]+(?=/(?:actions/)?runs/\d)|https?://.+?/-(?=/jobs/\d)")
_CLASS_OR_CASE = re.compile(r"\b(?:[A-Z]|test_)\w+")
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


class Sightings:
    """Oldest first, with those that have no time before all others."""

    __slots__ = ("_first_hits", "_parts_of", "hits", "jobs")

    def __init__(self, hits: Sequence[Hit] = (), parts_of: Callable[[JobSummary], int] = lambda job: 1) -> None:
        """`parts_of` gives the number of signatures, or of tests, among which a job's minutes are shared."""
        self.hits, self._parts_of = hits, parts_of
        self.jobs: list[JobSummary] = list(dict.fromkeys(map(_JOB, hits)))
        repeats = len(self.jobs) < len(hits)
        self._first_hits = [next(own) for _, own in groupby(hits, _JOB)] if repeats else hits

    @property
    def failures(self) -> list[FailureSummary]:
        """The first in each of `jobs`."""
        return [failure for _, failure in self._first_hits]

    @property
    def by_repo(self) -> Mapping[str, Sequence[Hit]]:
        """Every failure, as history takes them."""
        if len(repos := dict.fromkeys(map(_REPO, self.jobs))) == 1:
            return dict.fromkeys(repos, self.hits)
        return {repo: [hit for hit in self.hits if hit[0].repo == repo] for repo in repos}

    def position(self, time: float) -> int:
        """How many of the jobs ended before `time`."""
        return bisect_left(self.jobs, time, key=_TIME)

    def since(self, start: float) -> list[JobSummary]:
        return self.jobs[self.position(start) :]

    def reach(self, start: float = 0.0) -> Cost:
        """All that a ranking needs: the cost without the runs, which are slow to count."""
        first = self.position(start)
        changes = {(job.repo, job.change): job.pr for job in self.jobs[first:]}
        failed = (job for job, own in self._first_hits[first:] if job.ended > job.time and own not in job.retried)
        minutes = round(sum((minutes_of(job) / self._parts_of(job) for job in failed), 0.0), 1)
        return Cost(len(changes), sum(map(bool, changes.values())), len(self.jobs) - first, None, minutes)

    def cost(self, statuses: Statuses, start: float = 0.0) -> Cost:
        """Runs count from the first sighting, since the test may not have existed before."""
        reach = self.reach(start)
        counts = [statuses.runs(repo, hits, max(start, hits[0][0].as_of)) for repo, hits in self.by_repo.items()]
        known = [count for count in counts if count is not None]
        # A cancelled job can have a failure, and is no finished run.
        return reach._replace(runs=max(sum(known), reach.failures)) if known else reach

    def daily(self) -> Mapping[date, int]:
        # By hand, since a Counter takes longer to set up than most of these do to count.
        counts: dict[date, int] = {}
        for job in self.since(1):
            day = day_of(job.as_of // DAY)
            counts[day] = counts.get(day, 0) + 1
        return counts

    def latest(self) -> list[Hit]:
        """The newest job of each of the last changes."""
        newest: dict[tuple[str, str], Hit] = {}
        for job, failure in reversed(self._first_hits):
            newest.setdefault((job.repo, job.change), (job, failure))
            if len(newest) == _MOST_LATEST:
                break
        return list(newest.values())


def minutes_of(job: JobSummary) -> float:
    return (job.ended - job.time) / 60 if job.ended > job.time else 0.0


@lru_cache(maxsize=10_000)
def day_of(number: float) -> date:
    return EPOCH + timedelta(days=number)


def occurrence_of(job: JobSummary, verdict: Verdict | None, passed_on_retry: bool) -> Occurrence:
    project = _project_of(job.url)
    pulls = "merge_requests" if project.endswith("/-") else "pull"
    pr_url = f"{project}/{pulls}/{job.pr}" if project and job.pr else ""
    commit_url = f"{project}/commit/{_quoted(job.sha)}" if project and job.sha else ""
    return Occurrence(
        *(job.id, job.name, job.repo, moment(job.as_of), job.url, job.pr, pr_url, job.sha, commit_url),
        *(job.trunk, job.runner, verdict, passed_on_retry),
    )


def compare_url(job_url: str, good: str, bad: str) -> str:
    project = _project_of(job_url)
    return f"{project}/compare/{_quoted(good)}...{_quoted(bad)}" if project and good and bad else ""


def source_url(job_url: str, test: str, file: str) -> str:
    """Of the file on the default branch. Where the file is not known, GitHub's search for the test stands in."""
    project = _project_of(job_url)
    if project and file:
        return f"{project}/blob/HEAD/{quote(file)}"
    name = _CLASS_OR_CASE.search(test)
    return f"{project}/search?q={quote(name[0])}" if project and name and not project.endswith("/-") else ""


def _project_of(job_url: str) -> str:
    """Only a job's own address tells where its repository is. GitLab's ends in `/-`."""
    return found[0] if (found := _PROJECT.match(job_url)) else ""


@lru_cache(maxsize=10_000)
def _quoted(sha: str) -> str:
    return quote(sha, safe="")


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
