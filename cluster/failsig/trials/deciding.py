"""Decides which trials follow a first run, and what they have shown."""

import logging
import time
from collections.abc import Callable, Sequence
from functools import cached_property

from failsig.errors import InputError
from failsig.records import Failure, ScoredJob, Verdict
from failsig.runners.base import CannotSelect, TestName
from failsig.settings import Settings
from failsig.support.plurals import counted
from failsig.trials import odds
from failsig.trials.attempts import Attempt, errors_of
from failsig.trials.change import Change, EditedTest
from failsig.trials.control import Control
from failsig.trials.executor import Executor
from failsig.trials.tried_test import ENOUGH_TO_SEE_ALWAYS, TriedTest, same_error
from failsig.trials.workspace import MOST_FILES, Workspace

REPEATS_OF_NEW_TESTS = 25
"""A test that fails one run in five passes so many in one case of 250."""
_SECONDS_FOR_NEW_TESTS, _SHARE_FOR_NEW_TESTS = 8, 0.18
"""A green run is to grow by at most ten seconds or a fifth, failsig's own work included."""
_SECONDS_ALONE, _SUITES_ALONE = 180, 2
"""Failed tests run alone for at most the longer of these."""

logger = logging.getLogger("failsig")


class _Stop(Exception):
    """Nothing more is run, and the job stays red. The message says why, as a clause."""


class Trials:
    """`judge` gives the gate's view of a failed run, and `barred` the entry of `never_excuse` that fits failures."""

    def __init__(
        self,
        first: Attempt,
        executor: Executor,
        change: Change,
        workspace: Workspace,
        settings: Settings,
        judge: Callable[[Attempt], ScoredJob],
        barred: Callable[[Sequence[Failure]], str],
    ) -> None:
        self.whole_runs, self.tests = [first], list[TriedTest]()
        self.obstacle = ""
        """Why the job stays red whatever its tests show, as a clause."""
        self.by_the_gate: ScoredJob | None = None
        """Set where the gate's word on the first run is the last one."""
        self._executor, self._runner, self._change, self._workspace = executor, executor.runner, change, workspace
        self._limits, self._judge, self._barred = settings.run, judge, barred
        self._control = Control(executor, change, workspace)
        self._end = executor.deadline = time.monotonic() + settings.run.max_minutes * 60

    @property
    def passes(self) -> bool:
        if self.by_the_gate:
            return not self.by_the_gate.blocking
        return not self.obstacle and all(test.verdict and test.verdict.excused for test in self.tests)

    def run(self) -> None:
        try:
            if not self.whole_runs[0].passed:
                self._settle()
            if self.passes and not self.by_the_gate and self._limits.reruns:
                self._repeat_edited_tests()
        except (_Stop, CannotSelect) as stop:
            self.obstacle = str(stop)
        for test in self.tests:
            if not test.verdict or (test.verdict == Verdict.FLAKY and not self._is_settled(test)):
                test.close(Verdict.UNSURE, "has not passed in a whole run" if test.here else "")

    def _settle(self) -> None:
        first = self.whole_runs[0]
        scored = self._judge(first)
        if not self._limits.reruns or (scored.verdict == Verdict.UNSTABLE and not scored.blocking):
            self.by_the_gate = scored
        while not self.by_the_gate:
            last = self.whole_runs[-1]
            fresh = [] if last.passed else self._add_failed_tests(last, scored if last is first else self._judge(last))
            self._check(last, fresh)
            self._try_alone([test for test in fresh if not test.verdict])
            if not all(test.verdict and test.verdict.excused for test in self.tests):
                return
            hides_nothing = last.passed or (last.results and last.results.hides_nothing)
            if hides_nothing and all(map(self._is_settled, self.tests)):
                return
            if order_bound := [test for test in self.tests if test.whole.failures > 1 and not test.count_here.failures]:
                for test in order_bound:
                    reason = "fails only in the whole command: another test, or a fresh start, breaks it"
                    test.close(Verdict.REAL, reason if test.count_here.runs else "fails every time")
                return
            self._run_whole()

    def _add_failed_tests(self, whole: Attempt, scored: ScoredJob) -> list[TriedTest]:
        """For the failures of this run that are not yet on trial."""
        fresh = []
        for id, failures in whole.failed.items():
            errors = frozenset().union(*whole.runs[id]) if id in whole.runs else errors_of(failures)
            if any(test.id == id and same_error(test.errors, errors) for test in self.tests):
                continue
            test = TriedTest(id, whole.name_of(id, self._runner), errors, failures, no_control=self._control.obstacle)
            test.scored = [own for own in scored.failures if own.test in {failure.test for failure in failures}]
            test.is_touched = self._change.touches(id, *(own.place for own in failures))
            edits = [edit for edit in self._edits if test.name and self._stands_for(edit, test.name, whole)]
            test.is_edited, test.is_new = bool(edits), any(edit.is_new for edit in edits)
            self._ask_history(test)
            fresh.append(test)
        self.tests += fresh
        return fresh

    def _ask_history(self, test: TriedTest) -> None:
        if entry := self._barred(test.failures):
            test.close(Verdict.REAL, f"fits the entry {entry!r} of never_excuse")
        elif test.scored and all(own.quarantined for own in test.scored):
            test.close(Verdict.UNSTABLE, "is in quarantine, and known for this failure")
        elif test.scored and all(own.verdict == Verdict.BROKEN_TRUNK and not own.blocking for own in test.scored):
            if self._change.on_trunk:
                test.close(Verdict.REAL, "is broken on trunk, and this is trunk")
            else:
                test.close(Verdict.BROKEN_TRUNK, "fails on trunk too")

    def _check(self, whole: Attempt, fresh: Sequence[TriedTest]) -> None:
        """Raises `_Stop` for what no trial settles, and leaves one test for each cause to be run alone."""
        if whole.passed:
            return
        if whole.other_error or not whole.failed:
            raise _Stop(whole.other_error or "the output names no failure")
        for test in fresh:
            if not test.verdict and not test.is_known and (not test.id or (test.name and not test.name.titles)):
                raise _Stop(f"this is no test's failure: {test.failures[0].text}")
            test.name = test.name if test.name and test.name.titles else None
        if any(test.verdict == Verdict.REAL for test in fresh):
            raise _Stop("")
        count = max(len(fresh), whole.account.failed_tests or 0)
        causes: list[TriedTest] = []
        for test in sorted((test for test in fresh if not test.verdict), key=lambda test: test.is_new):
            shares = any(same_error(test.errors, cause.errors) for cause in causes)
            if shares and (test.is_new or count > self._limits.max_failed_tests):
                test.close(Verdict.FLAKY, "")
            else:
                causes.append(test)
        if len(causes) + (count - len(fresh)) * (len(causes) > 1) > self._limits.max_failed_tests:
            raise _Stop(f"{counted(count, 'test')} failed, and run.max_failed_tests is {self._limits.max_failed_tests}")
        if new := [test for test in causes if test.is_new]:
            for test in new:
                test.close(Verdict.REAL, "is new in this change, and failed")
            raise _Stop("")
        if causes and self._runner.may_deploy(whole.log):
            raise _Stop("the command may deploy, so it is not run twice")

    def _try_alone(self, tests: Sequence[TriedTest]) -> None:
        """Time for one more whole run is kept back."""
        suite = self.whole_runs[0].seconds
        until = min(time.monotonic() + max(_SECONDS_ALONE, _SUITES_ALONE * suite), self._end - 1.2 * suite)
        if selectable := [test for test in tests if test.name]:
            logger.info("failsig: running %s again, alone.", counted(len(selectable), "test"))
            with self._workspace.keeping_outputs():
                self._weigh(selectable, until)
        broken = [test for test in tests if (base := test.count_at_base).failures == base.runs > 0]
        self._control.confirm([test for test in broken if test.count_here.failures == test.count_here.runs])
        for test in tests:
            _conclude(test)

    def _weigh(self, tests: Sequence[TriedTest], until: float) -> None:
        while waiting := [test for test in tests if test.next_trial]:
            if any(not test.next_trial and test.chance >= odds.BLAME for test in tests):
                return
            where = waiting[0].next_trial
            due = [test for test in waiting if test.next_trial == where]
            done = min(len(test.base if where == "base" else test.here) for test in due)
            if not (times := self._executor.times_until(until, _batch(done))):
                return
            if where == "base":
                self._control.run(due, times)
            else:
                self._run_here(due, times)

    def _run_here(self, tests: Sequence[TriedTest], times: int) -> None:
        """A test that does not run, when it is asked for, is asked for no more."""
        try:
            attempt, runs = self._executor.alone([test.name for test in tests if test.name], times)
        except (CannotSelect, InputError):
            attempt, runs = None, {}
        for test in tests:
            test.here += runs.get(test.id, ())
            test.name = test.name if runs.get(test.id) else None
        if attempt and any(test.failures for test in tests):
            if attempt.ending.out_of_time:
                raise _Stop("a test did not end within run.max_minutes")
            if attempt.results and attempt.results.other_error:
                raise _Stop(f"when the tests ran alone, {attempt.results.other_error}")

    def _is_settled(self, test: TriedTest) -> bool:
        """A pass alone is enough only for a flake that history knows, and not on trunk, whose record must be whole."""
        passed_alone = test.count_here.failures < test.count_here.runs and not test.whole.failures
        enough_alone = not test.failures or (test.is_known and passed_alone and not self._change.on_trunk)
        return test.is_expected or enough_alone or test.has_passed_enough

    def _run_whole(self) -> None:
        first, expected = self.whole_runs[0], [test for test in self.tests if test.is_expected]
        if len(self.whole_runs) > self._limits.reruns:
            raise _Stop(f"the whole command has not passed in {counted(self._limits.reruns, 'rerun')}")
        if self._end - time.monotonic() < first.seconds:
            raise _Stop("run.max_minutes leaves no time for the whole command")
        if self._runner.may_deploy(first.log):
            raise _Stop("the command may deploy, so it is not run twice")
        if not self._workspace.is_known:
            raise _Stop(f"the folder has over {MOST_FILES:,} files, so failsig cannot tell what the first run wrote")
        skipped = [name for test in expected if (name := self._runner.name(test.id)) and name.titles]
        if len(skipped) < len(expected):
            raise _Stop("the rest of the command cannot run without the failure that is excused")
        logger.info(
            "failsig: running the whole command again%s.", f", without {counted(len(skipped), 'test')}" * bool(skipped)
        )
        with self._workspace.as_it_began():
            self.whole_runs.append(whole := self._executor.whole(skipped))
        if whole.ending.out_of_time:
            raise _Stop("the whole command did not end within run.max_minutes")
        due = (first.passes or 0) + (0 if whole.names_all else (first.account.failed_tests or 0) - len(skipped))
        if whole.passed and (whole.account.failed_tests or (due if whole.passes is None else whole.passes) < due):
            raise _Stop("fewer tests passed when the whole command ran again than had run at first")
        for test in self.tests:
            if test.id in whole.failed or test.id in whole.runs:
                test.whole = test.whole.plus([test.id in whole.failed])
            elif whole.passed and not test.is_expected and not (test.id and whole.names_all):
                test.whole = test.whole.plus([False] * (test.id not in whole.skipped))
            if whole.passed and not test.is_expected and not test.whole.runs:
                raise _Stop(f"{test.failures[0].test} did not run when the whole command ran again")

    def _repeat_edited_tests(self) -> None:
        """They have passed once. They are repeated while time allows, and a flake among them is weighed like any."""
        last, tried = self.whole_runs[-1], {test.id for test in self.tests if test.here}
        named = {
            name: edit for edit in self._edits for name in self._runner.defined(*edit[:2], last.passed_tests, last.log)
        }
        tests = [
            TriedTest(name.text, last.name_of(name.text, self._runner), frozenset(), is_new=edit.is_new, is_edited=True)
            for name, edit in named.items()
            if name.text not in tried
        ]
        if not tests or self._runner.may_deploy(last.log):
            return
        until = time.monotonic() + max(_SECONDS_FOR_NEW_TESTS, _SHARE_FOR_NEW_TESTS * self.whole_runs[0].seconds)
        with self._workspace.keeping_outputs():
            self._executor.deadline = min(until, self._end)
            while due := [test for test in tests if test.name and len(test.here) < REPEATS_OF_NEW_TESTS]:
                if time.monotonic() >= until or any(map(_has_flaked, tests)):
                    break
                # One that is still going at the deadline is stopped, and what it has shown counts.
                done = len(due[0].here)
                self._run_here(due, min(2 * done + 4, REPEATS_OF_NEW_TESTS - done))
            self._executor.deadline = self._end
            # Only a pass after a failure tells a flake from a test that cannot run twice, and that is worth more time.
            while not any(map(_has_flaked, tests)) and (due := list(filter(_may_have_flaked, tests))):
                self._run_here(due, 1)
            for test in filter(_has_flaked, tests):
                test.errors, test.no_control = next(filter(None, test.here)), self._control.obstacle
            old = [test for test in tests if test.errors and not test.is_new]
            self._weigh(old, time.monotonic() + _SECONDS_ALONE)
        for test in tests:
            _conclude_edited(test)
        self.tests += tests

    @cached_property
    def _edits(self) -> list[EditedTest]:
        return self._change.edited_tests(self._runner)

    def _stands_for(self, edit: EditedTest, name: TestName, whole: Attempt) -> bool:
        found = self._runner.defined(edit.file, edit.title, [name.text], whole.log)
        return any(own.scope == name.scope and own.titles == name.titles[: len(own.titles)] for own in found) or any(
            own.text == name.text for own in found
        )


def _batch(done: int) -> int:
    """Several processes, since each may have a luck of its own, such as the order of a hash table."""
    return min(done + 3, 16) if done else 1


def _has_flaked(test: TriedTest) -> bool:
    """It has passed after a failure. One that fails every repeat needs its company, or a fresh start."""
    return any(one and not other for one, other in zip(test.here, test.here[1:], strict=False))


def _may_have_flaked(test: TriedTest) -> bool:
    return bool(test.name) and 0 < sum(map(bool, test.here)) < ENOUGH_TO_SEE_ALWAYS


def _conclude(test: TriedTest) -> None:
    here, base, chance = test.count_here, test.count_at_base, test.chance
    no_control = f"; no control, since {test.no_control}" if test.no_control and here.failures else ""
    if chance >= odds.BLAME:
        test.close(Verdict.REAL, ("is the change's" if base.runs else "fails too often for a flake") + no_control)
    elif here.runs and here.failures == here.runs:
        if base.failures == base.runs > 0:
            test.close(Verdict.BROKEN_TRUNK, "fails at the base too")
        else:
            test.close(Verdict.UNSURE, f"has never passed{no_control}")
    elif chance <= odds.CLEAR:
        test.close(Verdict.FLAKY, "is a known flake" if test.is_known else "is a flake")
    elif chance > max(test.prior, 0.5) + 1e-9:
        test.close(Verdict.UNSURE, f"is likelier the change's than not{no_control}")
    elif test.is_touched and not test.is_known and not base.failures:
        test.close(Verdict.UNSURE, f"lies in what the change touched, and too few runs tell it from a race{no_control}")
    else:
        test.close(Verdict.FLAKY, "is taken for a flake, though too few runs tell it from a race")


def _conclude_edited(test: TriedTest) -> None:
    if not test.errors:
        unknown = "cannot run alone, or twice" if any(test.here) else "" if test.here else "was not repeated in time"
        test.close(Verdict.FLAKY, unknown)
    elif test.is_new:
        test.close(Verdict.REAL, "is new in this change, and flaky")
    elif test.chance > test.prior:
        test.close(Verdict.REAL, "is flaky since the change edited it")
    elif test.count_at_base.failures:
        test.close(Verdict.FLAKY, "was flaky before the change")
    else:
        test.close(Verdict.FLAKY, "fails too rarely to be told from an old flake")
