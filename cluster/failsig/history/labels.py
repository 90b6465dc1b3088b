"""Finds which failures were flaky and which were real, without manual work."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from failsig.history.timeline import Run, State
from failsig.history.trunk import FINISHED, commits_of, trunk_run
from failsig.records import LabelSource, Verdict

_EPISODES = 3
_LONGEST_EPISODE = 2


class Sign(IntEnum):
    """Most trusted first. Model files hold these numbers."""

    REVIEWER = 0
    PASSED_ON_RERUN = 1
    GIVEN = 2
    DRCI = 3
    FAILED_AGAIN = 4
    COMES_AND_GOES = 5
    WENT_WITH_NEXT_COMMIT = 6


TRUST = (1.5, 1.0, 1.0, 0.4, 0.7, 0.7, 0.5)
"""How many observations a label is worth, by its sign."""

_STATED = {LabelSource.REVIEWER: Sign.REVIEWER, LabelSource.GIVEN: Sign.GIVEN, LabelSource.DRCI: Sign.DRCI}


class Label(NamedTuple):
    sign: int
    flaky: bool
    known_at: float
    """A job that ran before this could not have known."""


Labels = dict[tuple[int, str], list[Label]]
"""By the job's key and the failure's group. WENT_WITH_NEXT_COMMIT comes last in its list."""
_Found = Iterator[tuple[Run, str, Label]]


def find_labels(runs: Sequence[Run]) -> Labels:
    """`runs` come oldest first. A failure with no sign gets no label: it is not thereby real."""
    failed = [run for run in runs if run.state == State.FAILED and run.failures]
    same_change: dict[tuple[str, str, str], list[Run]] = {(run.repo, run.shard, run.change): [] for run in failed}
    for run in runs:
        if (shard := same_change.get((run.repo, run.shard, run.change))) is not None:
            shard.append(run)
    repeated = [shard for shard in same_change.values() if len(shard) > 1]
    labels: Labels = defaultdict(list)
    for found in (_stated(failed), _retried(runs), _reruns(repeated), _on_trunk(runs), _fixed(repeated, failed)):
        for run, group, label in found:
            labels[run.key, group].append(label)
    return dict(labels)


def is_rerun(later: Run, first: Run) -> bool:
    """Of two runs of one shard. Jobs of the same name that ran side by side are not each other's reruns."""
    if later.sha != first.sha or not first.sha:
        return False
    if later.attempt or first.attempt:
        # A push and a PR can each run the same job on one commit, and count their attempts apart.
        if later.workflow and first.workflow and later.workflow != first.workflow:
            return False
        return (later.attempt or 1) > (first.attempt or 1) and (later.time >= first.time or not later.time)
    return bool(first.time) and later.time > first.as_of


def _stated(failed: Iterable[Run]) -> _Found:
    for run in failed:
        if run.label in (Verdict.FLAKY, Verdict.REAL) and run.label_source in _STATED:
            label = Label(_STATED[run.label_source], run.label == Verdict.FLAKY, run.as_of)
            # A flaky job is flaky in all its failures. In a real one, a flake may stand beside the cause.
            for failure in run.failures if label.flaky else run.failures[:1]:
                yield run, failure.group, label


def _retried(runs: Iterable[Run]) -> _Found:
    for run in runs:
        for failure in run.retried:
            if all(other.group != failure.group for other in run.failures):
                yield run, failure.group, Label(Sign.PASSED_ON_RERUN, True, run.as_of)


def _reruns(shards: Iterable[Sequence[Run]]) -> _Found:
    for shard in shards:
        by_commit = defaultdict(list)
        for run in shard:
            by_commit[run.sha].append(run)
        for run in shard:
            if not run.failures or run.state != State.FAILED or len(by_commit[run.sha]) < 2:
                continue
            for later in by_commit[run.sha]:
                if not is_rerun(later, run):
                    continue
                again = {failure.group for failure in later.failures} if later.state == State.FAILED else set()
                for failure in run.failures:
                    if later.state == State.PASSED:
                        yield run, failure.group, Label(Sign.PASSED_ON_RERUN, True, later.as_of)
                    elif failure.group in again:
                        yield run, failure.group, Label(Sign.FAILED_AGAIN, False, later.as_of)
                if later.state == State.PASSED:
                    break


def _fixed(shards: Iterable[Sequence[Run]], failed: Iterable[Run]) -> _Found:
    only_on: dict[tuple[str, str], str | None] = {}
    for run in failed:
        for failure in run.failures:
            if only_on.setdefault((run.repo, failure.group), run.change) != run.change:
                only_on[run.repo, failure.group] = None
    lone = {(repo, change) for (repo, _), change in only_on.items()}
    for shard in shards:
        if (shard[0].repo, shard[0].change) not in lone:
            continue
        for run, following in pairwise([run for run in shard if run.state in FINISHED and run.pr and run.sha]):
            if following.state == State.PASSED and following.sha != run.sha and following.time > run.time:
                for failure in run.failures:
                    if only_on.get((run.repo, failure.group)):
                        yield run, failure.group, Label(Sign.WENT_WITH_NEXT_COMMIT, False, following.as_of)


def _on_trunk(runs: Iterable[Run]) -> _Found:
    families = defaultdict(list)
    for run in runs:
        if run.trunk and run.time:
            families[run.repo, run.family].append(run)
    for family in families.values():
        if any(run.failures for run in family):
            yield from _comes_and_goes(family)


def _comes_and_goes(family: Sequence[Run]) -> _Found:
    """An episode is a few commits with a signature, between two on which every shard passed."""
    commits = commits_of(map(trunk_run, family))
    passes = [commit for commit in commits if commit.passed]
    pass_times, started = [commit.time for commit in passes], {commit.sha: commit.time for commit in commits}
    shards = {commit.sha: commit.shards for commit in commits}
    episodes: dict[str, dict[int, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run in family:
        if run.state != State.FAILED:
            continue
        after = bisect_left(pass_times, started[run.change])
        while after < len(passes) and len(passes[after].shards) < len(shards[run.change]):
            after += 1
        if 0 < after < len(passes):
            for failure in run.failures:
                episodes[failure.group][after].append(run)
    for group, found in episodes.items():
        short = [after for after in sorted(found) if len({run.change for run in found[after]}) <= _LONGEST_EPISODE]
        for after in short if len(short) >= _EPISODES else ():
            label = Label(Sign.COMES_AND_GOES, True, passes[max(after, short[_EPISODES - 1])].ended)
            for run in found[after]:
                yield run, group, label
