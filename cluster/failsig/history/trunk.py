"""Whether trunk has a failure too."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from failsig.history.executions import FINISHED
from failsig.history.marks import Mark, Sought, mark_of
from failsig.history.timeline import DAY, Run, State
from failsig.inputs.job_names import parse_name

_SHORTEST_SHA = 7


class TrunkRun(NamedTuple):
    """Model files hold these fields, in this order."""

    sha: str
    name: str
    attempt: int
    time: float
    ended: float
    state: int
    marks: Sequence[Mark]
    url: str


class TrunkCommit(NamedTuple):
    """One job on one trunk commit: the latest attempt of each shard."""

    sha: str
    time: float
    shards: Mapping[str, TrunkRun]

    @property
    def passed(self) -> bool:
        return all(run.state == State.PASSED for run in self.shards.values())

    def showing(self, sought: Sought, name: str) -> TrunkRun | None:
        """Tests move between shards, so any will do, but not another runner of a shard that passed under this name."""
        own = self.shards.get(name)
        spared = parse_name(name).shard if own and own.state == State.PASSED else None
        showing = (run for run in self.shards.values() if any(map(sought.is_shown_by, run.marks)))
        return next((run for run in showing if parse_name(run.name).shard != spared), None)

    def settles(self, broken: TrunkCommit) -> bool:
        """Whether as many shards have finished here as the broken commit has."""
        return sum(run.state in FINISHED for run in self.shards.values()) >= max(len(broken.shards), len(self.shards))


class Breakage(NamedTuple):
    run: TrunkRun
    fixed_in: str
    """A later commit on which every shard passed, if there is one."""
    excuses: bool
    """False where the job names no base and trunk has moved on, so that the job may have had the fix."""


def trunk_run(run: Run) -> TrunkRun:
    failed = run.state == State.FAILED
    marks = [mark_of(failure) for failure in run.failures if not failure.generic] if failed else ()
    return TrunkRun(run.change, run.name, run.attempt or 1, run.time, run.as_of, run.state, marks, run.url * failed)


class Trunk:
    """One job's runs on trunk."""

    def __init__(self, runs: Sequence[TrunkRun]) -> None:
        self._runs = runs
        self._lines = {mark.line for run in runs for mark in run.marks}

    def breakage(self, sought: Sought, run: Run, known_until: float = math.inf) -> Breakage | None:
        if self._lines.isdisjoint((sought.mark.line, sought.older_name)):
            return None
        if run.base_sha:
            return self._at_base(sought, run, known_until)
        # With neither a base nor a time, nothing says which commit of trunk the job was built on.
        return self._of_last_day(sought, run, known_until) if run.as_of else None

    def _at_base(self, sought: Sought, run: Run, known_until: float) -> Breakage | None:
        shas = (runs[0].sha for runs in self._by_commit)
        at = next((n for n, sha in enumerate(shas) if _same_commit(sha, run.base_sha)), len(self._by_commit))
        base = next(_commits(self._by_commit[at : at + 1], known_until), None)
        if base is None or base.sha == run.sha or not (showing := base.showing(sought, run.name)):
            return None
        return Breakage(showing, _fix(base, _commits(self._by_commit[at + 1 :], known_until)), excuses=True)

    def _of_last_day(self, sought: Sought, run: Run, known_until: float) -> Breakage | None:
        start, end = (bisect_right(self._by_commit, time, key=_start) for time in (run.as_of - DAY, run.as_of))
        later: list[TrunkCommit] = []
        for commit in _commits(reversed(self._by_commit[start:end]), known_until):
            if commit.sha == run.change:
                continue
            if showing := commit.showing(sought, run.name):
                moved_on = any(other.settles(commit) for other in later)
                return Breakage(showing, _fix(commit, reversed(later)), excuses=not moved_on)
            later.append(commit)
        return None

    @cached_property
    def _by_commit(self) -> list[list[TrunkRun]]:
        """Oldest first, by first attempt, so that a late rerun does not make an old commit the newest."""
        by_sha = defaultdict(list)
        for run in sorted(self._runs, key=lambda run: (run.attempt, run.time, run.state)):
            by_sha[run.sha].append(run)
        return sorted(by_sha.values(), key=lambda runs: (_start(runs), runs[0].sha))


def _start(runs: Iterable[TrunkRun]) -> float:
    return min(run.time for run in runs)


def _commits(by_commit: Iterable[Sequence[TrunkRun]], known_until: float) -> Iterator[TrunkCommit]:
    for runs in by_commit:
        if shards := {run.name: run for run in runs if run.ended < known_until}:
            yield TrunkCommit(runs[0].sha, _start(runs), shards)


def _fix(broken: TrunkCommit, later: Iterable[TrunkCommit]) -> str:
    return next((commit.sha for commit in later if commit.passed and commit.settles(broken)), "")


def _same_commit(sha: str, other: str) -> bool:
    short, long = (sha, other) if len(sha) < len(other) else (other, sha)
    return short == long or (len(long) >= 40 and len(short) >= _SHORTEST_SHA and long.startswith(short))
