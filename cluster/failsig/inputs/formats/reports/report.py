"""What a test report says, whatever its format, and the failures and the account that come of it."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain
from typing import NamedTuple

from failsig.inputs.values import as_time
from failsig.logs import Picked, failures_from_test, is_generic, read_log_text, test_names
from failsig.records import Account, Failure
from failsig.settings import Patterns
from failsig.support.lazy_patterns import regex
from failsig.support.plurals import counted

# Enough to show every cause of a broken trunk, at about a tenth of a second.
MOST_EXAMINED = 200
LONGEST_TEXT = 200_000

_GO_PROGRESS = regex(r"^\s*(?:=== |--- ).*", re.MULTILINE)
_SET_UP = "a suite failed in its set-up"
# What a failure's name or text says of the tests that were to come after it.
_STOPS = tuple(
    (regex(pattern, re.MULTILINE), clause)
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
    attempts: int = 1
    counted: bool = True
    """False for a test's further error and for a suite's own, which a tally of failed tests leaves out."""

    @property
    def wording(self) -> str:
        return (self.message or self.body)[:200]


@dataclass
class Report:
    name: str = ""
    digest: str = ""
    time: datetime | None = None
    passes: list[str] = field(default_factory=list)
    skips: list[str] = field(default_factory=list)
    failed: list[FailedTest] = field(default_factory=list)
    unlisted: int = 0
    """Failures that the report counts and does not list."""
    printed: list[str] = field(default_factory=list)
    """Lines of text that lay between the report's own."""
    unfinished: str = ""
    left_over: list[str] = field(default_factory=list)
    fault: str = ""
    """Why the file could not be read to its end."""

    @property
    def went_wrong(self) -> bool:
        return bool(self.unlisted or self.left_over or any(not test.passed_on_retry for test in self.failed))

    @property
    def empty(self) -> bool:
        return not (self.passes or self.skips or self.failed or self.went_wrong)

    @property
    def failed_tests(self) -> int:
        return sum(map(_is_a_failed_test, self.failed))

    def add(self, test: str, attempts: Sequence[Sequence[FailedTest]]) -> None:
        """One test, with the errors of each of its attempts. It passed on retry if only the last has none."""
        failed = [errors for errors in attempts if errors]
        if failed and (attempts[-1] or len(failed) < len(attempts) - 1):
            self.fail(*chain(*failed), attempts=len(failed) if len(failed) == len(attempts) else 1)
            return
        self.passes.append(test)
        self.failed += [errors[0]._replace(passed_on_retry=True, attempts=len(failed)) for errors in failed[:1]]

    def fail(self, first: FailedTest, *later: FailedTest, attempts: int = 1) -> None:
        """An error in other words is a failure of its own, so that a known flake does not cover it."""
        further = {error.wording: error for error in later if error.wording not in ("", first.wording)}
        self.failed.append(first._replace(attempts=attempts))
        self.failed += (error._replace(counted=False) for error in further.values())

    def counts(self, failed: int) -> None:
        """The report's own tally, once all of its tests are read."""
        self.unlisted = max(failed - self.failed_tests, 0)

    def drop_silent_parents(self) -> None:
        """Go fails a test, without a word, whenever one of its subtests fails."""
        parents = {
            (test.test[: slash.start()], test.passed_on_retry)
            for test in self.failed
            for slash in re.finditer("/", test.test[:1000])
        }
        self.failed = [
            test
            for test in self.failed
            if (test.test, test.passed_on_retry) not in parents
            or test.message not in ("", "Failed")
            or _GO_PROGRESS.sub("", test.body).strip()
        ]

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
            failed_tests=self.failed_tests + self.unlisted,
            picked_tests=sum(map(_is_a_failed_test, examined)),
            passed_tests=len(self.passes),
            unfinished="the report breaks off" if self.fault else self.unfinished or _why_stopped(examined),
            tests_ran=bool(self.passes or any(test.test for test in self.failed)) and not self.fault,
            left_over=tuple(left_over),
            tests_retried=bool(retried) or any(test.attempts > 1 for test in failed),
        )
        by_test = [_failures(test, patterns) for test in examined]
        failures = [own[0] for own in by_test] + [further for own in by_test for further in own[1:]]
        failures += (replace(_failures(test, patterns)[0], passed_on_retry=True) for test in _sample(retried))
        if self.printed and failed:
            beside = read_log_text("".join(self.printed), patterns).failures
            said = {failure.message for failure in failures}
            failures += (replace(f, line_number=None) for f in beside if not (is_generic(f.text) or f.message in said))
        failed_names = {test.test for test in failed}
        passed, skipped = (
            test_names((name for name in names if name not in failed_names), patterns)
            for names in (self.passes, self.skips)
        )
        return Picked(tuple(dict.fromkeys(failures)), account, passed, skipped)


def joined(reports: Sequence[Report]) -> Report:
    """The reports of one build, such as the one for each class that Maven and Gradle write."""
    return Report(
        time=min((report.time for report in reports if report.time), default=None),
        passes=[name for report in reports for name in report.passes],
        skips=[name for report in reports for name in report.skips],
        printed=[line for report in reports for line in report.printed],
        failed=[test for report in reports for test in report.failed],
        unlisted=sum(report.unlisted for report in reports),
        unfinished=next((report.unfinished for report in reports if report.unfinished), ""),
        left_over=[clause for report in reports for clause in report.left_over],
        fault=next((report.fault for report in reports if report.fault), ""),
    )


def number_in(counter: object) -> int:
    text = str(counter).strip()
    return int(text) if text.isdecimal() and len(text) < 10 else 0


def text_in(value: object, *, strip: bool = True) -> str:
    """Of a JSON value, which may be a list of lines. Half an emoji is replaced."""
    text = "\n".join(map(str, value)) if isinstance(value, list) else str(value or "")
    text = text[:LONGEST_TEXT].encode(errors="replace").decode()
    return text.strip() if strip else text


def _is_a_failed_test(test: FailedTest) -> bool:
    return bool(test.test) and test.counted and not test.passed_on_retry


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
    says_nothing = not failure.message or is_generic(failure.message)
    if says_nothing and not failure.tail and test.output.strip():
        printed = read_log_text(test.output, patterns, failed=not test.wording).failures
        if cause := next((found for found in printed if found.message and not is_generic(found.message)), None):
            failure = failures_from_test(test.test, cause.message, cause.tail, cause.error_type, patterns)[0]
    return [replace(failure, attempts=test.attempts), *further]
