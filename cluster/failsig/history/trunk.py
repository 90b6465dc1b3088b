"""Whether trunk has a failure too."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from failsig.history.timeline import DAY, Run, State

FINISHED = (State.PASSED, State.FAILED)
_SHORTEST_SHA = 7


class TrunkRun(NamedTuple):
    """Model files hold these fields, in this order."""

    sha: str
    shard: str
    attempt: int
    time: float
    ended: float
    state: int
    groups: Sequence[str]
    url: str


class TrunkCommit(NamedTuple):
    """One job on one trunk commit: the latest attempt of each shard."""

    sha: str
    time: float
    ended: float
    shards: Mapping[str, TrunkRun]

    @property
    def passed(self) -> bool:
        return all(run.state == State.PASSED for run in self.shards.values())

    def showing(self, group: str) -> TrunkRun | None:
        return next((run for run in self.shards.values() if group in run.groups), None)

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
    groups = [failure.group for failure in run.failures if not failure.generic] if failed else ()
    return TrunkRun(run.change, run.shard, run.attempt or 1, run.time, run.as_of, run.state, groups, run.url * failed)


def commits_of(runs: Iterable[TrunkRun]) -> list[TrunkCommit]:
    """Oldest first, by first attempt, so that a late rerun does not make an old commit the newest."""
    by_sha = defaultdict(list)
    for run in runs:
        by_sha[run.sha].append(run)
    commits = []
    for sha, own in by_sha.items():
        own.sort(key=lambda run: (run.attempt, run.time, run.state))
        shards = {run.shard: run for run in own}
        commits.append(TrunkCommit(sha, min(run.time for run in own), max(run.ended for run in own), shards))
    return sorted(commits, key=lambda commit: (commit.time, commit.sha))


def find_breakage(commits: Sequence[TrunkCommit], group: str, run: Run, as_of: float) -> Breakage | None:
    if run.base_sha:
        base = next((n for n in reversed(range(len(commits))) if _same_commit(commits[n].sha, run.base_sha)), None)
        if base is None or commits[base].sha == run.sha or not (showing := commits[base].showing(group)):
            return None
        return Breakage(showing, _fix(commits[base], commits[base + 1 :]), excuses=True)
    later: list[TrunkCommit] = []
    for commit in reversed(commits):
        if commit.time < as_of - DAY:
            break
        if commit.time > as_of or commit.sha == run.change:
            continue
        if showing := commit.showing(group):
            moved_on = any(other.settles(commit) for other in later)
            return Breakage(showing, _fix(commit, reversed(later)), excuses=not moved_on)
        later.append(commit)
    return None


def _fix(broken: TrunkCommit, later: Iterable[TrunkCommit]) -> str:
    return next((commit.sha for commit in later if commit.passed and commit.settles(broken)), "")


def _same_commit(sha: str, other: str) -> bool:
    short, long = (sha, other) if len(sha) < len(other) else (other, sha)
    return short == long or (len(long) >= 40 and len(short) >= _SHORTEST_SHA and long.startswith(short))
