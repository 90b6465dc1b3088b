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
from failsig.trials.bench import Bench
from failsig.trials.cases import Case, same_error
from failsig.trials.change import Change, EditedTest
from failsig.trials.control import Control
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


class Inquiry:
    """`judge` gives the gate's view of a failed run, and `barred` the entry of `never_excuse` that fits failures."""

    def __init__(
        self,
        first: Attempt,
        bench: Bench,
        change: Change,
        workspace: Workspace,
        settings: Settings,
        judge: Callable[[Attempt], ScoredJob],
        barred: Callable[[Sequence[Failure]], str],
    ) -> None:
        self.wholes, self.cases = [first], list[Case]()
        self.obstacle = ""
        """Why the job stays red whatever its cases show, as a clause."""
        self.by_the_gate: ScoredJob | None = None
        """Set where the gate's word on the first run is the last one."""
        self._bench, self._runner, self._change, self._workspace = bench, bench.runner, change, workspace
        self._limits, self._judge, self._barred = settings.run, judge, barred
        self._control = Control(bench, change, workspace)
        self._end = bench.deadline = time.monotonic() + settings.run.max_minutes * 60

    @property
    def passes(self) -> bool:
        if self.by_the_gate:
            return not self.by_the_gate.blocking
        return not self.obstacle and all(case.verdict and case.verdict.excused for case in self.cases)

    def hold(self) -> None:
        try:
            if not self.wholes[0].passed:
                self._settle()
            if self.passes and not self.by_the_gate and self._limits.reruns:
                self._repeat_edited_tests()
        except (_Stop, CannotSelect) as stop:
            self.obstacle = str(stop)
        for case in self.cases:
            if not case.verdict or (case.verdict == Verdict.FLAKY and not self._is_settled(case)):
                case.close(Verdict.UNSURE, "has not passed in a whole run" if case.here else "")

    def _settle(self) -> None:
        first = self.wholes[0]
        scored = self._judge(first)
        if not self._limits.reruns or (scored.verdict == Verdict.UNSTABLE and not scored.blocking):
            self.by_the_gate = scored
        while not self.by_the_gate:
            last = self.wholes[-1]
            fresh = [] if last.passed else self._open_cases(last, scored if last is first else self._judge(last))
            self._check(last, fresh)
            self._try_alone([case for case in fresh if not case.verdict])
            if not all(case.verdict and case.verdict.excused for case in self.cases):
                return
            hides_nothing = last.passed or (last.results and last.results.hides_nothing)
            if hides_nothing and all(map(self._is_settled, self.cases)):
                return
            if order_bound := [case for case in self.cases if case.whole.failures > 1 and not case.count_here.failures]:
                for case in order_bound:
                    reason = "fails only in the whole command: another test, or a fresh start, breaks it"
                    case.close(Verdict.REAL, reason if case.count_here.runs else "fails every time")
                return
            self._run_whole()

    def _open_cases(self, whole: Attempt, scored: ScoredJob) -> list[Case]:
        """For the failures of this run that no case has yet."""
        fresh = []
        for test, failures in whole.failed.items():
            errors = frozenset().union(*whole.runs[test]) if test in whole.runs else errors_of(failures)
            if any(case.test == test and same_error(case.errors, errors) for case in self.cases):
                continue
            case = Case(test, whole.name_of(test, self._runner), errors, failures, no_control=self._control.obstacle)
            case.scored = [own for own in scored.failures if own.test in {failure.test for failure in failures}]
            case.is_touched = self._change.touches(test, *(own.place for own in failures))
            edits = [edit for edit in self._edits if case.name and self._stands_for(edit, case.name, whole)]
            case.is_edited, case.is_new = bool(edits), any(edit.is_new for edit in edits)
            self._ask_history(case)
            fresh.append(case)
        self.cases += fresh
        return fresh

    def _ask_history(self, case: Case) -> None:
        if entry := self._barred(case.failures):
            case.close(Verdict.REAL, f"fits the entry {entry!r} of never_excuse")
        elif case.scored and all(own.quarantined for own in case.scored):
            case.close(Verdict.UNSTABLE, "is in quarantine, and known for this failure")
        elif case.scored and all(own.verdict == Verdict.BROKEN_TRUNK and not own.blocking for own in case.scored):
            if self._change.on_trunk:
                case.close(Verdict.REAL, "is broken on trunk, and this is trunk")
            else:
                case.close(Verdict.BROKEN_TRUNK, "fails on trunk too")

    def _check(self, whole: Attempt, fresh: Sequence[Case]) -> None:
        """Raises `_Stop` for what no trial settles, and leaves one case for each cause to be run alone."""
        if whole.passed:
            return
        if whole.other_error or not whole.failed:
            raise _Stop(whole.other_error or "the output names no failure")
        for case in fresh:
            if not case.verdict and not case.is_known and (not case.test or (case.name and not case.name.titles)):
                raise _Stop(f"this is no test's failure: {case.failures[0].text}")
            case.name = case.name if case.name and case.name.titles else None
        if any(case.verdict == Verdict.REAL for case in fresh):
            raise _Stop("")
        count = max(len(fresh), whole.account.failed_tests or 0)
        causes: list[Case] = []
        for case in sorted((case for case in fresh if not case.verdict), key=lambda case: case.is_new):
            shares = any(same_error(case.errors, cause.errors) for cause in causes)
            if shares and (case.is_new or count > self._limits.max_failed_tests):
                case.close(Verdict.FLAKY, "")
            else:
                causes.append(case)
        if len(causes) + (count - len(fresh)) * (len(causes) > 1) > self._limits.max_failed_tests:
            raise _Stop(f"{counted(count, 'test')} failed, and run.max_failed_tests is {self._limits.max_failed_tests}")
        if new := [case for case in causes if case.is_new]:
            for case in new:
                case.close(Verdict.REAL, "is new in this change, and failed")
            raise _Stop("")
        if causes and self._runner.may_deploy(whole.log):
            raise _Stop("the command may deploy, so it is not run twice")

    def _try_alone(self, cases: Sequence[Case]) -> None:
        """Time for one more whole run is kept back."""
        suite = self.wholes[0].seconds
        until = min(time.monotonic() + max(_SECONDS_ALONE, _SUITES_ALONE * suite), self._end - 1.2 * suite)
        if selectable := [case for case in cases if case.name]:
            logger.info("failsig: running %s again, alone.", counted(len(selectable), "test"))
            with self._workspace.keeping_outputs():
                self._weigh(selectable, until)
        broken = [case for case in cases if (base := case.count_at_base).failures == base.runs > 0]
        self._control.confirm([case for case in broken if case.count_here.failures == case.count_here.runs])
        for case in cases:
            _conclude(case)

    def _weigh(self, cases: Sequence[Case], until: float) -> None:
        while waiting := [case for case in cases if case.next_trial]:
            if any(not case.next_trial and case.chance >= odds.BLAME for case in cases):
                return
            where = waiting[0].next_trial
            due = [case for case in waiting if case.next_trial == where]
            done = min(len(case.base if where == "base" else case.here) for case in due)
            if not (times := self._bench.times_until(until, _batch(done))):
                return
            if where == "base":
                self._control.run(due, times)
            else:
                self._run_here(due, times)

    def _run_here(self, cases: Sequence[Case], times: int) -> None:
        """A test that does not run, when it is asked for, is asked for no more."""
        try:
            attempt, runs = self._bench.alone([case.name for case in cases if case.name], times)
        except (CannotSelect, InputError):
            attempt, runs = None, {}
        for case in cases:
            case.here += runs.get(case.test, ())
            case.name = case.name if runs.get(case.test) else None
        if attempt and any(case.failures for case in cases):
            if attempt.ending.out_of_time:
                raise _Stop("a test did not end within run.max_minutes")
            if attempt.results and attempt.results.other_error:
                raise _Stop(f"when the tests ran alone, {attempt.results.other_error}")

    def _is_settled(self, case: Case) -> bool:
        """A pass alone is enough only for a flake that history knows, and not on trunk, whose record must be whole."""
        passed_alone = case.count_here.failures < case.count_here.runs and not case.whole.failures
        enough_alone = not case.failures or (case.is_known and passed_alone and not self._change.on_trunk)
        return case.is_expected or enough_alone or case.has_passed_enough

    def _run_whole(self) -> None:
        first, expected = self.wholes[0], [case for case in self.cases if case.is_expected]
        if len(self.wholes) > self._limits.reruns:
            raise _Stop(f"the whole command has not passed in {counted(self._limits.reruns, 'rerun')}")
        if self._end - time.monotonic() < first.seconds:
            raise _Stop("run.max_minutes leaves no time for the whole command")
        if self._runner.may_deploy(first.log):
            raise _Stop("the command may deploy, so it is not run twice")
        if not self._workspace.is_known:
            raise _Stop(f"the folder has over {MOST_FILES:,} files, so failsig cannot tell what the first run wrote")
        skipped = [name for case in expected if (name := self._runner.name(case.test)) and name.titles]
        if len(skipped) < len(expected):
            raise _Stop("the rest of the command cannot run without the failure that is excused")
        logger.info(
            "failsig: running the whole command again%s.", f", without {counted(len(skipped), 'test')}" * bool(skipped)
        )
        with self._workspace.as_it_began():
            self.wholes.append(whole := self._bench.whole(skipped))
        if whole.ending.out_of_time:
            raise _Stop("the whole command did not end within run.max_minutes")
        due = (first.passes or 0) + (0 if whole.names_all else (first.account.failed_tests or 0) - len(skipped))
        if whole.passed and (whole.account.failed_tests or (due if whole.passes is None else whole.passes) < due):
            raise _Stop("fewer tests passed when the whole command ran again than had run at first")
        for case in self.cases:
            if case.test in whole.failed or case.test in whole.runs:
                case.whole = case.whole.plus([case.test in whole.failed])
            elif whole.passed and not case.is_expected and not (case.test and whole.names_all):
                case.whole = case.whole.plus([False] * (case.test not in whole.skipped))
            if whole.passed and not case.is_expected and not case.whole.runs:
                raise _Stop(f"{case.failures[0].test} did not run when the whole command ran again")

    def _repeat_edited_tests(self) -> None:
        """They have passed once. They are repeated while time allows, and a flake among them is weighed like any."""
        last, tried = self.wholes[-1], {case.test for case in self.cases if case.here}
        named = {
            name: edit for edit in self._edits for name in self._runner.defined(*edit[:2], last.passed_tests, last.log)
        }
        cases = [
            Case(name.text, last.name_of(name.text, self._runner), frozenset(), is_new=edit.is_new, is_edited=True)
            for name, edit in named.items()
            if name.text not in tried
        ]
        if not cases or self._runner.may_deploy(last.log):
            return
        until = time.monotonic() + max(_SECONDS_FOR_NEW_TESTS, _SHARE_FOR_NEW_TESTS * self.wholes[0].seconds)
        with self._workspace.keeping_outputs():
            self._bench.deadline = min(until, self._end)
            while due := [case for case in cases if case.name and len(case.here) < REPEATS_OF_NEW_TESTS]:
                if time.monotonic() >= until or any(map(_has_flaked, cases)):
                    break
                # One that is still going at the deadline is stopped, and what it has shown counts.
                done = len(due[0].here)
                self._run_here(due, min(2 * done + 4, REPEATS_OF_NEW_TESTS - done))
            self._bench.deadline = self._end
            for case in filter(_has_flaked, cases):
                case.errors, case.no_control = next(filter(None, case.here)), self._control.obstacle
            old = [case for case in cases if case.errors and not case.is_new]
            self._weigh(old, time.monotonic() + _SECONDS_ALONE)
        for case in cases:
            if case.errors and (case.is_new or case.chance > case.prior):
                case.close(
                    Verdict.REAL,
                    "is new in this change, and flaky" if case.is_new else "is flaky since the change edited it",
                )
            else:
                unknown = (
                    "cannot run alone, or twice" if any(case.here) else "was not repeated in time" * (not case.here)
                )
                case.close(Verdict.FLAKY, "was flaky before the change" if case.errors else unknown)
        self.cases += cases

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


def _has_flaked(case: Case) -> bool:
    """It has passed after a failure. One that fails every repeat needs its company, or a fresh start."""
    return any(one and not other for one, other in zip(case.here, case.here[1:], strict=False))


def _conclude(case: Case) -> None:
    here, base, chance = case.count_here, case.count_at_base, case.chance
    no_control = f"; no control, since {case.no_control}" if case.no_control and here.failures else ""
    if chance >= odds.BLAME:
        case.close(Verdict.REAL, ("is the change's" if base.runs else "fails too often for a flake") + no_control)
    elif here.runs and here.failures == here.runs:
        if base.failures == base.runs > 0:
            case.close(Verdict.BROKEN_TRUNK, "fails at the base too")
        else:
            case.close(Verdict.UNSURE, f"has never passed{no_control}")
    elif chance <= odds.CLEAR:
        case.close(Verdict.FLAKY, "is a known flake" if case.is_known else "is a flake")
    elif chance > max(case.prior, 0.5) + 1e-9:
        case.close(Verdict.UNSURE, f"is likelier the change's than not{no_control}")
    elif case.is_touched and not case.is_known and not base.failures:
        case.close(Verdict.UNSURE, f"lies in what the change touched, and too few runs tell it from a race{no_control}")
    else:
        case.close(Verdict.FLAKY, "is taken for a flake, though too few runs tell it from a race")
