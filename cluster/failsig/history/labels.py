"""Finds which failures were flaky and which were real, without manual work."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from operator import attrgetter

from failsig.history.executions import FINISHED, Executions
from failsig.history.ledger import Ledgers, ledgers_of, newest_of
from failsig.history.marks import trouble_of
from failsig.history.natures import Nature, nature_of
from failsig.history.recurrence import FirstSightings, across_changes, on_trunk
from failsig.history.signs import Found, Label, Sign
from failsig.history.timeline import DAY, Identity, Run, State
from failsig.records import LabelSource, Verdict

COMMITS_TO_STAY = 3
"""Even a test that fails one run in five does so on the next two commits of a PR only 4% of the time."""

_CLASSES = (Verdict.FLAKY, Verdict.REAL)
_STATED = {LabelSource.REVIEWER: Sign.REVIEWER, LabelSource.GIVEN: Sign.GIVEN, LabelSource.DRCI: Sign.DRCI}
# Pairs of runs on one commit grow with the square, and a scheduled job can repeat a commit for months.
_NEAREST_RUNS = 10
_WAIT_FOR_OTHERS = 7 * DAY

Labels = dict[tuple[int, str], list[Label]]
"""By the job's key and the failure's fingerprint, which is empty for a job that has no failure text."""


def find_labels(runs: Sequence[Run], ledgers: Ledgers | None = None) -> Labels:
    """`runs` come oldest first. A failure with no sign gets no label: it is not thereby real.

    `ledgers`, by shard, may count more passes than `runs` hold.
    """
    shards = ledgers_of(runs, "shard") if ledgers is None else ledgers
    executions_of = cache(lambda repo, shard: Executions([shards[repo, shard]]))
    failed = [run for run in runs if run.state == State.FAILED]
    # What someone has stated outranks the inferred signs, so those are only sought where it is missing.
    unstated = [run for run in failed if not _is_stated(run) or (run.label == Verdict.REAL and len(run.failures) > 1)]
    repeated = _groups(runs, unstated, attrgetter("repo", "shard", "change"))
    labels: Labels = defaultdict(list)
    for found in (
        _stated(failed),
        _retried(runs),
        _on_one_commit(_groups(runs, failed, attrgetter("repo", "shard", "sha")), executions_of),
        _stayed(repeated),
        _went_with_next_commit(repeated, runs if repeated else ()),
        on_trunk(runs),
        across_changes(_sharing_a_line(failed, unstated), executions_of),
    ):
        for run, failure, label in found:
            labels[run.key, failure.fingerprint if failure else ""].append(label)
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


def _groups(runs: Iterable[Run], failed: Iterable[Run], key: Callable[[Run], tuple[str, str, str]]) -> list[list[Run]]:
    """The finished runs that share a key with a failed one, where there are several."""
    groups: dict[tuple[str, str, str], list[Run]] = {key(run): [] for run in failed if run.sha}
    for run in runs if groups else ():
        if run.state in FINISHED and (group := groups.get(key(run))) is not None:
            group.append(run)
    return [group for group in groups.values() if len(group) > 1]


def _sharing_a_line(failed: Iterable[Run], others: Iterable[Run]) -> list[Run]:
    messages = {failure.message for run in others for failure in run.failures}
    return [run for run in failed if any(failure.message in messages for failure in run.failures)] if messages else []


def _is_stated(run: Run) -> bool:
    return run.label in _CLASSES and run.label_source in _STATED


def _stated(failed: Iterable[Run]) -> Found:
    for run in failed:
        if _is_stated(run):
            label = Label(_STATED[run.label_source], run.label == Verdict.FLAKY, run.as_of)
            # A flaky job is flaky in all its failures. In a real one, a flake may stand beside the cause.
            for failure in (run.failures if label.flaky else run.failures[:1]) or [None]:
                yield run, failure, label


def _retried(runs: Iterable[Run]) -> Found:
    for run in runs:
        for failure in run.retried:
            if all(trouble_of(other) != trouble_of(failure) for other in run.failures):
                yield run, failure, Label(Sign.PASSED_ON_RETRY, True, run.as_of)


def _on_one_commit(commits: Iterable[Sequence[Run]], executions_of: Callable[[str, str], Executions]) -> Found:
    for commit in commits:
        for at, run in enumerate(commit):
            nearest = commit[max(at - _NEAREST_RUNS, 0) : at + _NEAREST_RUNS] if run.state == State.FAILED else ()
            for other in nearest:
                rerun = is_rerun(other, run)
                # Twins of one name in one attempt may be different jobs.
                if rerun or is_rerun(run, other) or (run.workflow and other.workflow not in ("", run.workflow)):
                    yield from _beside(run, other, rerun, executions_of(run.repo, run.shard))


def _beside(run: Run, other: Run, rerun: bool, executions: Executions) -> Found:
    """What another run of the same commit shows."""
    known_at: float | None = max(run.as_of, other.as_of)
    if other.as_of < run.as_of and not rerun:
        # Code that passed and then fails may have been broken from outside. It is a flake once the job passes again.
        known_at = executions.next_pass(run.as_of)
    for failure in run.failures or [None]:
        if failure and _shows(other, failure):
            if rerun:
                yield run, failure, Label(Sign.FAILED_AGAIN, False, other.as_of)
        elif known_at is not None and _passed_in(other, failure):
            by_rerun = rerun and other.state == State.PASSED
            yield run, failure, Label(Sign.PASSED_ON_RERUN if by_rerun else Sign.PASSED_ON_SAME_COMMIT, True, known_at)


def _shows(run: Run, failure: Identity) -> bool:
    return run.state == State.FAILED and trouble_of(failure) in map(trouble_of, run.failures)


def _passed_in(run: Run, failure: Identity | None) -> bool:
    """A job that failed for another reason proves this only if it ran all its tests and each failure was read."""
    if run.state == State.PASSED:
        return True
    if not (failure and failure.test and run.failures and all(other.test for other in run.failures)):
        return False
    account = run.account
    return not account or not (
        account.unfinished or account.left_over or (account.failed_tests or 0) > account.picked_tests
    )


def _stayed(changes: Iterable[Sequence[Run]]) -> Found:
    for change in changes:
        streaks: dict[str, list[tuple[Run, Identity]]] = {}
        for run in change:
            failures = run.failures if run.state == State.FAILED else ()
            streaks = {f.fingerprint: [*streaks.get(f.fingerprint, ()), (run, f)] for f in failures}
            for streak in streaks.values():
                if len({seen.sha for seen, _ in streak}) >= COMMITS_TO_STAY:
                    for seen, failure in (
                        streak if len({s.sha for s, _ in streak[:-1]}) < COMMITS_TO_STAY else streak[-1:]
                    ):
                        yield seen, failure, Label(Sign.STAYED, False, run.as_of)


def _went_with_next_commit(changes: Iterable[Sequence[Run]], runs: Sequence[Run]) -> Found:
    """A new flake goes away too, so the sign waits to see if other changes get it."""
    first_seen, newest = FirstSightings(runs, others=1), newest_of(run.as_of for run in runs)
    for run, following in _put_right(changes):
        settled = following.as_of + _WAIT_FOR_OTHERS
        for failure in run.failures:
            elsewhere = first_seen.elsewhere(run, failure)
            if (nature := nature_of(failure)) is Nature.MISTAKE:
                yield run, failure, Label(Sign.WENT_WITH_NEXT_COMMIT, False, following.as_of)
            elif nature in (Nature.TEST, Nature.ERROR) and settled <= min([newest, *elsewhere]):
                yield run, failure, Label(Sign.WENT_WITH_NEXT_COMMIT, False, settled)


def _put_right(changes: Iterable[Sequence[Run]]) -> Iterator[tuple[Run, Run]]:
    """Each failed run of a PR whose next commit passed, with that pass."""
    for change in changes:
        for run, following in pairwise(change if change[0].pr else ()):
            is_next_commit = following.sha != run.sha and following.time > run.time
            if is_next_commit and (run.state, following.state) == (State.FAILED, State.PASSED):
                yield run, following
