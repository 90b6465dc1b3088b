"""Decides what runs again, and what a rerun has shown."""

import logging
import shlex
import time
from collections.abc import Callable, Sequence

from failsig.errors import InputError
from failsig.logs import redact
from failsig.records import Job, Scores, Verdict
from failsig.settings import Settings
from failsig.support.plurals import counted
from failsig.trials.attempts import Attempt
from failsig.trials.journal import Journal
from failsig.trials.runners import CannotSelect, Runner
from failsig.verdicts.never_excuse import barring_entry

Judge = Callable[[Sequence[Job]], Scores]
_Attempting = Callable[[Sequence[str], float], Attempt]

_MOST_BY_CHANCE = 3
"""More tests that fail together and pass apart are likelier to be broken by another test than to flake at once."""

logger = logging.getLogger("failsig")


class _Stop(Exception):
    """Nothing more is run. The message says why, as a clause."""


class Reruns:
    """Writes what it finds into the journal. Whether the job passes is left to the gate."""

    def __init__(
        self, journal: Journal, runner: Runner, judge: Judge, attempt: _Attempting, settings: Settings
    ) -> None:
        self._journal, self._runner, self._settings = journal, runner, settings
        self._judge, self._attempt = judge, attempt
        self._deadline = time.monotonic() + settings.run.max_minutes * 60

    def settle(self) -> None:
        """Rerun the failed tests. If only an early stop is then in the way, run the rest, and treat that run alike."""
        journal = self._journal
        whole, failed_before = journal.attempts[0], set[str]()
        for runs_left in reversed(range(self._settings.run.reruns + 1)):
            # Until it is marked again below, the gate is asked as if all had been tested.
            journal.mark_unfinished("")
            try:
                self._rerun_failed(whole, failed_before)
            except (_Stop, CannotSelect) as stop:
                logger.info("failsig: no %srerun, since %s.", "further " * (len(journal.attempts) > 1), stop)
            rerun = None if journal.attempts[-1] is whole else journal.attempts[-1]
            crowded = self._too_many_passed_apart(whole)
            unfinished = crowded or whole.account.unfinished or self._runner.unseen_stop(whole, rerun)
            if not unfinished:
                return
            worth_it = runs_left and not failed_before.issuperset(whole.failed_tests) and self._would_pass()
            journal.mark_unfinished(unfinished)
            if not worth_it or not (command := self._runner.finish(() if crowded else journal.attempts)):
                return
            failed_before.update(whole.failed_tests)
            try:
                whole = self._run(command, f"one more run, since {unfinished}")
            except _Stop as stop:
                logger.info("failsig: no more is run, since %s.", stop)
                return
            journal.add_whole(whole)
            if whole.passed:
                return

    def _rerun_failed(self, whole: Attempt, failed_before: set[str]) -> None:
        settings = self._settings
        if (count := max(len(whole.failed_tests), whole.account.failed_tests or 0)) > settings.run.max_failed_tests:
            raise _Stop(f"{counted(count, 'test')} failed, and run.max_failed_tests is {settings.run.max_failed_tests}")
        if whole.beyond_tests:
            raise _Stop(whole.beyond_tests)
        if failed_before.issuperset(whole.failed_tests):
            raise _Stop("the same tests failed in both runs of the whole command")
        failed = whole
        for number in range(1, settings.run.reruns + 1):
            if reason := self._why_not_rerun():
                raise _Stop(reason)
            purpose = f"rerun {number} of {settings.run.reruns}, for {counted(len(failed.failed_tests), 'failed test')}"
            rerun = self._run(self._runner.select(failed), purpose)
            failed = self._enter(failed, rerun)
            if rerun.passed:
                return

    def _enter(self, failed: Attempt, rerun: Attempt) -> Attempt:
        """Returns the attempt whose failed tests are still open."""
        journal = self._journal
        journal.add_rerun(rerun)
        if not rerun.passed and rerun.beyond_tests:
            journal.leave_over(f"a rerun ended with status {rerun.ending.status}, and {rerun.beyond_tests}")
            raise _Stop("the last one went wrong outside the tests")
        if rerun.passed and rerun.account.failed_tests:
            journal.leave_over("a rerun ended with status 0, though tests failed in it")
            raise _Stop("the last one hid its failures")
        if not rerun.passed and rerun.account.unfinished:
            return failed
        recovered = set(failed.failed_tests) - set(rerun.failed_tests)
        passed, needed = self._runner.passed_tests(rerun), _passes_needed(recovered, failed, rerun)
        if (passed or 0) < needed:
            seen = "does not say that any passed" if passed is None else f"shows {passed} that passed"
            raise _Stop(f"{counted(needed, 'test')} had to pass, and the last one {seen}")
        journal.mark_passed(recovered)
        return rerun

    def _run(self, command: Sequence[str], purpose: str) -> Attempt:
        spent = f"the {self._settings.run.max_minutes:g} minutes of run.max_minutes are spent"
        if (seconds := self._deadline - time.monotonic()) <= 0:
            raise _Stop(spent)
        logger.info("failsig: %s: %s", purpose, redact(shlex.join(command), self._settings.patterns))
        try:
            result = self._attempt(command, seconds)
        except InputError as error:
            raise _Stop(str(error)) from None
        if result.ending.out_of_time:
            self._journal.leave_over("a rerun did not end in time")
            raise _Stop(spent)
        return result

    def _why_not_rerun(self) -> str:
        jobs = self._journal.jobs()
        if entry := barring_entry(jobs[-1].name, self._journal.standing, self._settings.never_excuse):
            return f"the entry {entry!r} of never_excuse fits the failure"
        excused = [job for job in self._judge(jobs).jobs if not job.blocking]
        verdicts = {failure.verdict for job in excused for failure in job.failures if not failure.passed_on_retry}
        if verdicts == {Verdict.UNSTABLE}:
            return "the job is marked unstable"
        return "trunk is broken alike" if verdicts == {Verdict.BROKEN_TRUNK} else ""

    def _too_many_passed_apart(self, whole: Attempt) -> str:
        count = len(set(whole.failed_tests) - {failure.test for failure in self._journal.standing})
        return f"{count} tests have passed only apart from the others" if count > _MOST_BY_CHANCE else ""

    def _would_pass(self) -> bool:
        scores = self._judge(self._journal.jobs())
        return not scores.blocking and all(job.verdict != Verdict.UNSTABLE for job in scores.jobs)


def _passes_needed(recovered: set[str], failed: Attempt, rerun: Attempt) -> int:
    """A runner may count programs where the output names the cases inside them, as CTest does with GoogleTest."""
    tally = failed.account.failed_tests
    if not tally or tally >= len(failed.failed_tests):
        return len(recovered)
    return tally - (0 if rerun.passed else rerun.account.failed_tests or 0)
