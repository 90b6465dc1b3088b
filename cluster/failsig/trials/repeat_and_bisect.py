"""`repeat` and `bisect`: one test, run until its flake is shown, is shown to be gone, or is traced to a commit."""

import logging
import math
import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path

from failsig.errors import FailsigError, InputError
from failsig.runners.base import CannotSelect, Runner, TestName
from failsig.runners.known import runner_of
from failsig.settings import Settings
from failsig.trials import odds
from failsig.trials.attempts import Errors
from failsig.trials.control import foreign_code
from failsig.trials.executor import Copy, Executor, Interrupted
from failsig.trials.git import commit_of, copy_commit, git, git_bytes, git_paths
from failsig.trials.odds import Count
from failsig.trials.tried_test import same_error

SURE = 0.99
_UNKNOWN_RATE = Count(10_000, 150)
"""Without a history, a fix is held against a flake of 1.5%, about the median in public histories."""
_MOST_IN_A_PROCESS = 50

logger = logging.getLogger("failsig")


@dataclass(frozen=True)
class Repeated:
    test: str
    runs: int
    failures: int
    old_rate: float | None
    """None if the history has no failure of the test."""
    runs_needed: int
    confidence: float
    """The chance that the flake, unfixed, would have shown in these runs."""
    error: str = ""
    output: str = ""
    """The end of the output of the run that failed."""

    @property
    def status(self) -> int:
        """1 if it failed, 0 if it passed often enough, and 3 if the time ran out first."""
        return 1 if self.failures else 0 if self.runs >= self.runs_needed else FailsigError.exit_status


@dataclass(frozen=True)
class Bisected:
    test: str
    commit: str | None
    """The likeliest to have brought the flake. None if the test did not fail, or failed before the range too."""
    probability: float
    subject: str
    """The commit's first line."""
    runs: int
    note: str = ""
    """Why the answer is missing or not sure."""

    @property
    def status(self) -> int:
        return FailsigError.exit_status if self.note else 0


def repeat(
    test: str, command: Sequence[str], settings: Settings, history: Count, runs: int | None, max_minutes: float | None
) -> Repeated:
    """`history` has the test's failures in its earlier runs."""
    old = history if history.failures else _UNKNOWN_RATE
    needed = runs or odds.runs_to_show(old, SURE)
    with _executor_for(test, command, settings, max_minutes) as (executor, name):
        seen, error, output = Count(), "", ""
        while not seen.failures and (times := _times(executor, min(needed - seen.runs, 2 * seen.runs + 1))):
            attempt, outcomes = executor.alone([name], times)
            if not outcomes[test] and not attempt.ending.out_of_time:
                raise InputError(f"the command did not run {test}. Its output ends:\n{executor.end_of(attempt)}")
            seen = seen.plus(map(bool, outcomes[test]))
            logger.info("failsig: failed %s runs; %d are needed.", seen, needed)
            if seen.failures:
                error, output = min(next(filter(None, outcomes[test]))), executor.end_of(attempt)
    rate = history.failures / max(history.runs, history.failures) if history.failures else None
    return Repeated(test, *seen, rate, needed, 1 - odds.chance_of_no_failure(seen.runs, old), error, output)


def bisect(
    test: str, command: Sequence[str], settings: Settings, good: str, bad: str, max_minutes: float | None
) -> Bisected:
    """Each commit runs in a copy, so the checkout is never touched."""
    commits = _commits(good, bad)
    with _executor_for(test, command, settings, max_minutes) as (executor, name):
        search = _Search(executor, name, commits)
        note = search.run()
    chances = search.chances
    first = max(range(len(commits)), key=chances.__getitem__)
    runs = sum(own.runs for own in search.seen.values())
    if not search.errors:
        return Bisected(test, None, 0.0, "", runs, f"it did not fail in {runs} runs at {commits[-1][:12]}")
    if not first:
        doubt = f", though those runs may have used other code: {search.doubt}" * bool(search.doubt)
        return Bisected(test, None, chances[0], "", runs, note or f"it fails at {commits[0][:12]} too{doubt}")
    return Bisected(test, commits[first], chances[first], git("log", "-1", "--format=%s", commits[first]), runs, note)


class _Search:
    """The first of the commits is the one that was given as good, which is not taken on trust."""

    def __init__(self, executor: Executor, name: TestName, commits: Sequence[str]) -> None:
        self._executor, self._name, self._commits = executor, name, commits
        self._root = Path(git("rev-parse", "--show-toplevel"))
        self._untestable: set[int] = set()
        self.seen: dict[int, Count] = {}
        self.errors: Errors = frozenset()
        """The first failure. A commit at which the test fails in another way tells nothing."""
        self.doubt = ""

    @property
    def chances(self) -> list[float]:
        return odds.culprit_chances(len(self._commits), self.seen)

    def run(self) -> str:
        """Returns why it ended before it was sure."""
        last = len(self._commits) - 1
        while not self.errors and (runs := self.seen.get(last, Count()).runs) < odds.runs_to_show(_UNKNOWN_RATE, SURE):
            if not self._try(last, 2 * runs + 1):
                return "the time ran out"
            if last in self._untestable:
                raise InputError(f"the command does not run {self._name.text} at {self._commits[last][:12]}")
        while self.errors and max(chances := self.chances) < SURE:
            # The commit that best halves the odds. A failure there rules out all later ones.
            shares = {at: share for at, share in enumerate(accumulate(chances)) if 1 - SURE < 2 * share < 1 + SURE}
            if not (testable := shares.keys() - self._untestable):
                return "the test does not run at the commits that are left"
            failing = [own for own in self.seen.values() if own.failures]
            rate = sum(own.failures for own in failing) / sum(own.runs for own in failing)
            if not self._try(min(testable, key=lambda at: abs(shares[at] - 0.5)), math.ceil(2.5 / rate)):
                return "the time ran out"
        return ""

    def _try(self, at: int, wanted: int) -> bool:
        executor, commit = self._executor, self._commits[at]
        if not (times := _times(executor, wanted)):
            return False
        changed = git_paths("-C", self._root, "diff", "-z", "--name-only", commit, "--")
        copy = Copy(executor.scratch / "commit", self._root, changed)
        copy_commit(self._root, commit, copy.folder)
        attempt, runs = (
            executor.alone([self._name], times, copy)
            if (copy.folder / Path.cwd().relative_to(self._root)).is_dir()
            else (None, {})
        )
        outcomes = runs.get(self._name.text, [])
        self.errors = self.errors or next(filter(None, outcomes), frozenset())
        failed = [bool(run) for run in outcomes if not run or same_error(run, self.errors)]
        if not outcomes and self.errors and not self._has_the_test(commit):
            self.seen[at] = Count(1000, 0)
        elif failed:
            self.seen[at] = self.seen.get(at, Count()).plus(failed)
            self.doubt = foreign_code(attempt, executor.runner, copy) if attempt and not at else self.doubt
        elif not (attempt and attempt.ending.out_of_time):
            self._untestable.add(at)
        logger.info(
            "failsig: %s: %s.", commit[:12], f"failed {self.seen[at]} runs" if failed else "the test does not run"
        )
        return True

    def _has_the_test(self, commit: str) -> bool:
        title = self._name.titles[-1].partition("[")[0]
        return git_bytes("-C", self._root, "grep", "-qwF", "-e", title, commit, "--") is not None


def _commits(good: str, bad: str) -> list[str]:
    ends = [commit_of(revision) for revision in (good, bad)]
    for revision, commit in zip((good, bad), ends, strict=True):
        if not commit:
            raise InputError(f"git knows no commit {revision!r} here; a shallow clone needs `git fetch --unshallow`")
    between = git("rev-list", "--first-parent", "--reverse", "{}..{}".format(*ends), "--").split()
    if not between or git("merge-base", *ends) != ends[0]:
        raise InputError(f"{good} does not come before {bad}")
    return [ends[0], *between]


def _times(executor: Executor, wanted: int) -> int:
    return executor.times_until(math.inf, min(wanted, _MOST_IN_A_PROCESS))


@contextmanager
def _executor_for(
    test: str, command: Sequence[str], settings: Settings, max_minutes: float | None
) -> Iterator[tuple[Executor, TestName]]:
    runner = runner_of(command, settings.run)
    if type(runner) is Runner:
        raise InputError("the command must start a test runner that failsig knows, as `npx jest` does, and no script")
    if not (name := runner.name(test)) or not name.titles:
        raise InputError(f"{test!r} is no name of a test for this runner; `failsig tests` shows how they are spelled")
    if runner.may_deploy(Path(os.devnull)):
        raise InputError("the command may deploy, so it is not run twice")
    deadline = time.monotonic() + (max_minutes or settings.run.max_minutes) * 60
    with tempfile.TemporaryDirectory(prefix="failsig-run-", ignore_cleanup_errors=True) as folder:
        try:
            yield Executor(runner, settings.patterns, Path(folder).resolve(), deadline=deadline), name
        except CannotSelect as error:
            raise InputError(f"{test} cannot be run alone, since {error}") from None
        except Interrupted:
            raise KeyboardInterrupt from None
