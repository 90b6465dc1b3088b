"""What a test report says, whatever its format, and the failures and the account that come of it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from failsig.inputs.formats.times import as_time
from failsig.logs import Picked, failures_from_test, is_generic, read_log_text
from failsig.records import Account, Failure
from failsig.settings import Patterns
from failsig.support.plurals import counted

# Enough to show every cause of a broken trunk, at about a tenth of a second.
MOST_EXAMINED = 200
LONGEST_TEXT = 200_000

_SET_UP = "a suite failed in its set-up"
# What a failure's name or text says of the tests that were to come after it.
_STOPS = tuple(
    (re.compile(pattern, re.MULTILINE), clause)
    for pattern, clause in (
        (r"^collection failure$|Test suite failed to run|\[(?:build|setup) failed\]", "some tests could not be loaded"),
        (r"^panic: |No test result found|failed to execute tests|^internal error$", "the tests' process crashed"),
        (r"""["`]before (?:all|each)["`] hook|\[(?:Synchronized)?BeforeSuite\]|^OneTimeSetUp:""", _SET_UP),
        (r"\b(?:initializationError|classMethod|setUpClass|setUpModule)\b(?!\(|:|\.)", _SET_UP),
        (r"^(?:Class|Assembly) Initialization method ", _SET_UP),
    )
)


class FailedTest(NamedTuple):
    """As the report words it. Most of the work is in making a `Failure` of it, which is left until it is wanted."""

    test: str
    """Empty for an error outside the tests."""
    message: str = ""
    body: str = ""
    error_type: str = ""
    output: str = ""
    """What the test printed, which is searched if the rest names no cause."""
    passed_on_retry: bool = False

    @property
    def wording(self) -> str:
        return (self.message or self.body)[:200]


@dataclass
class Report:
    name: str = ""
    digest: str = ""
    time: datetime | None = None
    passed: int = 0
    skipped: int = 0
    failed: list[FailedTest] = field(default_factory=list)
    unlisted: int = 0
    """Failures that the report counts and does not list."""
    tests_retried: bool = False
    unfinished: str = ""
    left_over: list[str] = field(default_factory=list)
    fault: str = ""
    """Why the file could not be read to its end."""

    @property
    def went_wrong(self) -> bool:
        return bool(self.unlisted or self.left_over or any(not test.passed_on_retry for test in self.failed))

    @property
    def empty(self) -> bool:
        return not (self.passed or self.skipped or self.failed or self.went_wrong)

    def started(self, time: object) -> None:
        """The first time that can be read is kept."""
        if time and not self.time:
            with suppress(ValueError):
                self.time = as_time(time)

    def not_understood(self, test: str, outcome: object) -> None:
        if not self.left_over:
            self.left_over.append(f"the outcome {str(outcome)[:40]!r} of {test[:200]} is not understood")

    def failed_as_a_whole(self, outcome: str) -> None:
        """The run's own outcome may be all that shows a failure."""
        if not self.went_wrong:
            self.left_over.append(f"the report gives the run's outcome as {outcome[:40]} and lists no failure")

    def picked(self, patterns: Patterns) -> Picked:
        failed = [test for test in self.failed if not test.passed_on_retry]
        retried = [test for test in self.failed if test.passed_on_retry]
        examined = _sample(failed)
        left_over = list(dict.fromkeys(self.left_over))
        if len(failed) > len(examined):
            left_over.append(f"{counted(len(failed) - len(examined), 'more failure')} were not looked at")
        account = Account(
            failed_tests=sum(bool(test.test) for test in failed) + self.unlisted,
            picked_tests=sum(bool(test.test) for test in examined),
            passed_tests=self.passed + len(retried),
            unfinished="the report breaks off" if self.fault else self.unfinished or _why_stopped(examined),
            tests_ran=bool(self.passed or any(test.test for test in self.failed)) and not self.fault,
            left_over=tuple(left_over),
            tests_retried=self.tests_retried or bool(retried),
        )
        by_test = [_failures(test, patterns) for test in examined]
        failures = [own[0] for own in by_test] + [further for own in by_test for further in own[1:]]
        failures += (replace(_failures(test, patterns)[0], passed_on_retry=True) for test in _sample(retried))
        return Picked(tuple(dict.fromkeys(failures)), account)


def joined(reports: Sequence[Report]) -> Report:
    """The reports of one build, such as the one for each class that Maven and Gradle write."""
    return Report(
        time=min((report.time for report in reports if report.time), default=None),
        passed=sum(report.passed for report in reports),
        skipped=sum(report.skipped for report in reports),
        failed=[test for report in reports for test in report.failed],
        unlisted=sum(report.unlisted for report in reports),
        tests_retried=any(report.tests_retried for report in reports),
        unfinished=next((report.unfinished for report in reports if report.unfinished), ""),
        left_over=[clause for report in reports for clause in report.left_over],
        fault=next((report.fault for report in reports if report.fault), ""),
    )


def number_in(counter: object) -> int:
    text = str(counter).strip()
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def _sample(tests: Sequence[FailedTest]) -> list[FailedTest]:
    """In their order. Each wording is taken once before any is taken twice, so that a common one hides no other."""
    seen: Counter[str] = Counter()
    turns = []
    for index, test in enumerate(tests):
        seen[test.wording] += 1
        turns.append((seen[test.wording], index))
    return [tests[index] for index in sorted(index for _, index in sorted(turns)[:MOST_EXAMINED])]


def _why_stopped(tests: Sequence[FailedTest]) -> str:
    texts = (f"{test.test}\n{test.message}\n{test.body}" for test in tests)
    return next((clause for text in texts for pattern, clause in _STOPS if pattern.search(text)), "")


def _failures(test: FailedTest, patterns: Patterns) -> list[Failure]:
    failure, *further = failures_from_test(test.test, test.message, test.body, test.error_type, patterns)
    says_nothing = not failure.message or is_generic(failure.message) or failure.message.startswith("exited with error")
    if says_nothing and not failure.tail and test.output.strip():
        printed = read_log_text(test.output, patterns).failures
        if cause := next((found for found in printed if found.message and not is_generic(found.message)), None):
            failure = failures_from_test(test.test, cause.message, cause.tail, cause.error_type, patterns)[0]
    return [failure, *further]
