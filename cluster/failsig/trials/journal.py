"""What the attempts have shown so far, and the job records that say so."""

from collections import Counter
from dataclasses import replace
from datetime import datetime

from failsig.records import Account, Failure, Job
from failsig.trials.attempts import Attempt


class Journal:
    def __init__(self, job: Job, first: Attempt) -> None:
        """`job` says which job this is, without an outcome."""
        self._job = job
        self.attempts: list[Attempt] = []
        self.account = Account()
        """That of the latest run of the whole command, and whatever went wrong in a rerun since."""
        self._seen: list[Failure] = []
        """Each test as it first failed, and the failures outside tests."""
        self._again: list[Failure] = []
        self._passed: set[str] = set()
        self._failures_in_company: Counter[str] = Counter()
        self.add_whole(first)

    @property
    def standing(self) -> list[Failure]:
        """A test that failed again with another error stands with both."""
        failures = {failure.text: failure for failure in (*self._seen, *self._again)}.values()
        return [failure for failure in failures if not self._is_settled(failure)]

    def add_whole(self, attempt: Attempt) -> None:
        self._add(attempt)
        self._failures_in_company.update(attempt.failed_tests)
        self.account = attempt.account if not attempt.passed else Account(tests_ran=True)
        if not attempt.passed and all(failure.passed_on_retry for failure in attempt.failures):
            self.leave_over(f"the command ended with status {attempt.ending.status}")

    def add_rerun(self, attempt: Attempt) -> None:
        self._add(attempt)

    def mark_passed(self, tests: set[str]) -> None:
        """A test that fails twice among the others and passes alone may be broken by one of them, so it stands."""
        self._passed |= {test for test in tests if self._failures_in_company[test] < 2}

    def mark_unfinished(self, clause: str) -> None:
        self.account = replace(self.account, unfinished=clause)

    def leave_over(self, clause: str) -> None:
        self.account = replace(self.account, left_over=(*self.account.left_over, clause))

    def jobs(self) -> list[Job]:
        """One job, however many attempts it took. If a test kept failing, an earlier attempt records that."""
        first, last = self.attempts[0], self.attempts[-1]
        recovered = [replace(failure, passed_on_retry=True) for failure in self._seen if self._is_settled(failure)]
        standing = self.standing
        passed = not (standing or self.account.unfinished or self.account.left_over)
        final = replace(
            self._job,
            conclusion="success" if passed else "failure",
            time=first.started,
            completed_at=last.ended,
            failures=(*standing, *recovered),
            account=replace(self.account, failed_tests=0, picked_tests=0) if passed else self.account,
        )
        repeated = {failure.test for failure in self._again} - self._passed
        if not repeated:
            return [final]
        failures = tuple(failure for failure in self._seen if failure.test in repeated)
        earlier = replace(final, completed_at=first.ended, failures=failures, account=None)
        return [earlier, _next_attempt(final, self.attempts[1].started)]

    def _add(self, attempt: Attempt) -> None:
        self.attempts.append(attempt)
        known = {failure.test for failure in self._seen if failure.test and not failure.passed_on_retry}
        for failure in attempt.failures:
            if failure.test not in known:
                self._seen.append(failure)
            elif not failure.passed_on_retry:
                self._again.append(failure)
        self._passed -= set(attempt.failed_tests)

    def _is_settled(self, failure: Failure) -> bool:
        return failure.passed_on_retry or failure.test in self._passed


def _next_attempt(job: Job, started: datetime) -> Job:
    return replace(job, id=f"{job.id}-again", run_attempt=(job.run_attempt or 1) + 1, time=started)
