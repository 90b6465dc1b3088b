"""One job's results on trunk, and the rows of commits on which it had a failure."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from failsig.history.jobs import FINISHED, JobSummary, Outcome
from failsig.inputs.job_names import parse_name

_SHORTEST_SHA = 7

Shown = Container[tuple[str, float]]
"""The name and the end of each job that had the failure in question."""


class TrunkJob(NamedTuple):
    """Model files hold these fields, in this order."""

    commit: str
    name: str
    attempt: int
    time: float
    ended: float
    outcome: int
    reached_tests: bool
    url: str


class Streak(NamedTuple):
    """Commits in a row that had one failure."""

    jobs: Sequence[TrunkJob]
    """One that had it for each commit, oldest first."""
    last_good: str
    repair: TrunkJob | None
    """Of the commit that ended it."""
    passed: bool
    """Every shard passed on that commit."""


def trunk_job(job: JobSummary) -> TrunkJob:
    failed, reached = job.outcome == Outcome.FAILED, any(failure.test for failure in job.failures)
    return TrunkJob(job.change, job.name, job.attempt or 1, job.time, job.as_of, job.outcome, reached, job.url * failed)


class Trunk:
    def __init__(self, jobs: Iterable[TrunkJob]) -> None:
        by_commit = defaultdict(list)
        for job in sorted(jobs, key=lambda job: (job.attempt, job.time, job.outcome)):
            by_commit[job.commit].append(job)
        # By first attempt, so that a late rerun does not make an old commit the newest.
        self._commits = sorted(by_commit.values(), key=lambda own: (min(job.time for job in own), own[0].commit))
        self._positions = {own[0].commit: at for at, own in enumerate(self._commits)}

    def position(self, commit: str) -> int | None:
        """Either side may have the commit's id cut short."""
        if commit in self._positions or len(commit) < _SHORTEST_SHA:
            return self._positions.get(commit)
        return next((at for own, at in self._positions.items() if _same_commit(own, commit)), None)

    def commits_after_last_pass(self, time: float) -> set[str]:
        """Those after the last on which every shard had passed by then. No streak goes on from an earlier one."""
        most = max((len({job.name for job in own}) for own in self._commits), default=0)

        def is_open(own: Sequence[TrunkJob]) -> bool:
            passed = all(job.outcome == Outcome.PASSED and job.ended < time for job in own)
            return not passed or len({job.name for job in own}) < most

        return {own[0].commit for own in takewhile(is_open, reversed(self._commits))}

    def streak(self, at: int, shown: Shown, in_test: bool, job: JobSummary, until: float) -> Streak | None:
        """The one through the commit at this position, as `job` saw it by then. None if that commit has no part."""
        if not (first := _showing(shards := self._shards(at, until), shown, job.name)):
            return None

        def walk(positions: Iterable[int]) -> tuple[list[TrunkJob], Mapping[str, TrunkJob]]:
            found = []
            for position in positions:
                own = self._shards(position, until)
                if showing := _showing(own, shown, job.name):
                    found.append(showing)
                elif _got_past(own, len(shards), in_test):
                    return found, own
            return found, {}

        (earlier, before), (later, after) = walk(range(at - 1, -1, -1)), walk(range(at + 1, len(self._commits)))
        return Streak(
            [*earlier[::-1], first, *later],
            next((own.commit for own in before.values()), ""),
            max(after.values(), key=lambda own: own.ended, default=None),
            bool(after) and all(own.outcome == Outcome.PASSED for own in after.values()),
        )

    def _shards(self, at: int, until: float) -> dict[str, TrunkJob]:
        """The latest attempt of each."""
        return {job.name: job for job in self._commits[at] if job.ended < until}


def _showing(shards: Mapping[str, TrunkJob], shown: Shown, name: str) -> TrunkJob | None:
    """Tests move between shards, so any will do, but not another runner of a shard that passed under this name."""
    own = shards.get(name)
    spared = parse_name(name).shard if own and own.outcome == Outcome.PASSED else None
    showing = (job for job in shards.values() if job.outcome == Outcome.FAILED and (job.name, job.ended) in shown)
    return next((job for job in showing if parse_name(job.name).shard != spared), None)


def _got_past(shards: Mapping[str, TrunkJob], expected: int, in_test: bool) -> bool:
    """Whether a commit without the failure shows that it is gone: all shards finished, and got as far."""
    done = [job for job in shards.values() if job.outcome in FINISHED]
    reached = all(job.outcome == Outcome.PASSED or job.reached_tests or not in_test for job in done)
    return reached and len(done) >= max(expected, len(shards))


def _same_commit(sha: str, other: str) -> bool:
    short, long = sorted((sha, other), key=len)
    return len(long) >= 40 and len(short) >= _SHORTEST_SHA and long.startswith(short)
