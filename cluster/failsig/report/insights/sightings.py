"""The jobs that had one signature, or in which one test failed, and links into their repository."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from datetime import date, timedelta
from functools import lru_cache
from operator import attrgetter
from urllib.parse import quote

from failsig.history.jobs import DAY, FailureSummary, JobSummary, moment
from failsig.history.statuses import Statuses
from failsig.records import Verdict
from failsig.report.insights.records import Cost, Occurrence

Hit = tuple[JobSummary, FailureSummary]
EPOCH = date(1970, 1, 1)
_MOST_LATEST = 10
_TIME = attrgetter("as_of")
_PROJECT = re.compile(r"https?://[^/]+/[^/]+/[^/]+(?=/(?:actions/)?runs/\d)|https?://.+?/-(?=/jobs/\d)")
_CLASS_OR_CASE = re.compile(r"\b(?:[A-Z]|test_)\w+")


class Sightings:
    """Oldest first, with those that have no time before all others."""

    __slots__ = ("_minutes", "by_repo", "failures", "jobs")

    def __init__(self) -> None:
        self.jobs: list[JobSummary] = []
        self.failures: list[FailureSummary] = []
        """The first in each of `jobs`."""
        self.by_repo: dict[str, list[Hit]] = defaultdict(list)
        """Every failure, as history takes them."""
        self._minutes: list[float] = []

    def add(self, job: JobSummary, failure: FailureSummary, minutes: float) -> None:
        self.by_repo[job.repo].append((job, failure))
        if not self.jobs or self.jobs[-1] is not job:
            self.jobs.append(job)
            self.failures.append(failure)
            self._minutes.append(minutes)

    def position(self, time: float) -> int:
        """How many of the jobs ended before `time`."""
        return bisect_left(self.jobs, time, key=_TIME)

    def since(self, start: float) -> list[JobSummary]:
        return self.jobs[self.position(start) :]

    def reach(self, start: float = 0.0) -> Cost:
        """All that a ranking needs: the cost without the runs, which are slow to count."""
        first = self.position(start)
        changes = {(job.repo, job.change): job.pr for job in self.jobs[first:]}
        minutes = round(sum(self._minutes[first:]), 1)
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
        for job, failure in zip(reversed(self.jobs), reversed(self.failures), strict=True):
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
