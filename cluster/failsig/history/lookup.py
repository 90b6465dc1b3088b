"""Several indexes read as one history: a model's, and the jobs that came after it."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import accumulate, repeat
from operator import itemgetter
from typing import Any

from failsig.fingerprints.wording import is_bland
from failsig.history.index import Index, Key, line_of
from failsig.history.jobs import DAY, HORIZON_DAYS, FailureSummary, JobSummary
from failsig.history.kinds import Kind, kind_of
from failsig.history.labels import Tally, tally_of
from failsig.history.runs import Runs
from failsig.history.sameness import Sighting, in_any_test, parts_of, same_as
from failsig.history.trunk import Trunk
from failsig.history.whole_job import Extent
from failsig.inputs.job_names import parse_name

SIGHTINGS_READ = 200
TALLY_READ = 30
_TIME = itemgetter(0)


class History:
    """A job that two indexes hold comes twice, so whatever counts sightings counts them by change, or by time."""

    def __init__(self, *indexes: Index, max_real_share: float) -> None:
        self.indexes, self.max_real_share = indexes, max_real_share
        self.runs = cache(self._runs)
        self.trunk = cache(self._trunk)
        self._named_passes = lru_cache(maxsize=10_000)(self._sum_named_passes)

    def beside(self, job: JobSummary, failure: FailureSummary, until: float) -> list[Sighting]:
        """The latest sightings in its test, whatever their error, or else of its line. Newest first."""
        key = ("test", job.repo, failure.test) if failure.test else ("line", job.repo, line_of(failure))
        return _latest((index.sightings(key, job, failure) for index in self.indexes), until, SIGHTINGS_READ)

    def same(self, job: JobSummary, failure: FailureSummary, until: float) -> list[Sighting]:
        """The latest sightings of this very failure, newest first."""
        own = parts_of(failure)
        # A URL's host is its subject, unless it is local. The project's own service can be broken for one request.
        own_service = "<url>" in failure.message and not failure.subject
        if failure.test and kind_of(failure) is Kind.OUTSIDE and not own_service:
            key = ("line", job.repo, line_of(failure))
            anywhere = _latest((index.sightings(key, job, failure) for index in self.indexes), until, SIGHTINGS_READ)
            if found := in_any_test(own, anywhere, job.change):
                return found
        # A runner may be told to print no traces. But a bare assertion could then be any of its test's.
        traced = not failure.test or failure.subject or failure.place
        line_alone = job.account is None or not (traced or is_bland(failure.message))
        return same_as(own, self.beside(job, failure, until), job.change, line_alone)

    def tally(self, key: Key, until: float, left_out: str) -> Tally:
        sightings = _latest((index.rows(key) for index in self.indexes), until, TALLY_READ)
        return tally_of(((s.change, s.labels) for s in sightings if s.change != left_out), until)

    def runs_of(self, repo: str, job_names: Iterable[str]) -> list[Runs]:
        """Of each of these jobs once, whichever of its shards are named."""
        return [self.runs(repo, name) for name in {parse_name(name).family: name for name in job_names}.values()]

    def passes(self, repo: str, job_names: Iterable[str], test: str) -> Callable[[float], int]:
        """How often it had passed before a given time: where reports name it, and else where its job passed."""
        series = [own.unnamed_passes if test else own.passes for own in self.runs_of(repo, job_names)]
        days, totals = self._named_passes(repo, test)
        return lambda time: sum(map(bisect_left, series, repeat(time)), totals[bisect_left(days, time)])

    def extents(self, job: JobSummary, until: float) -> list[Extent]:
        return _latest((index.rows(("extent", job.repo, job.shard)) for index in self.indexes), until, TALLY_READ)[::-1]

    def clock(self, repo: str, name: str, until: float) -> float:
        """When the repository's `newest` job ended, or its newest on `trunk`. 0 if that is not known."""
        answers = (index.rows(("clock", repo, name)) for index in self.indexes)
        return max((rows[at - 1][0] for rows in answers if (at := bisect_left(rows, until, key=_TIME))), default=0.0)

    def _runs(self, repo: str, job_name: str) -> Runs:
        return Runs(index.runs(repo, job_name) for index in self.indexes)

    def _trunk(self, repo: str, family: str) -> Trunk:
        return Trunk(job for index in self.indexes for job in index.rows(("trunk", repo, family)))

    def _sum_named_passes(self, repo: str, test: str) -> tuple[list[float], list[int]]:
        rows = sorted(tuple(row) for index in self.indexes for row in index.rows(("passes", repo, test)))
        return [day for day, _ in rows], [0, *accumulate(count for _, count in rows)]


def _latest(answers: Iterable[Sequence[Any]], until: float, most: int) -> list[Any]:
    found: list[Any] = []
    for rows in answers:
        end = bisect_left(rows, until, key=_TIME)
        found += rows[max(end - most, 0) : end]
    found.sort(key=_TIME)
    return found[bisect_left(found, until - HORIZON_DAYS * DAY, key=_TIME) :][: -most - 1 : -1]
