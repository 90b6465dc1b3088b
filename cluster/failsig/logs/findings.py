"""The picker's working record: something in a log that may be a failure."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

SCOPE_MARK = " :: "
"""Stands between a test's name and the file, package or browser that its runner prints apart from it."""
LINES_BEFORE, LINES_AFTER = 3, 14
LONGEST_TRACE = 400


class Kind(StrEnum):
    TEST = "test"
    FAULT = "fault"
    """Fails the run wherever it stands: a crash, a sanitizer's report, a missed coverage threshold."""
    COMPILE = "compile"
    LINT = "lint"
    DIFF = "diff"
    """What a formatter or a generator would change."""
    EXCEPTION = "exception"
    BUILD = "build"
    """A build tool's own account of why it stopped."""
    RUNNER = "runner"
    """The CI service ended the job."""
    LINE = "line"
    """No parser knows it."""
    PICKED = "picked"
    """It matches one of the user's patterns."""
    SUITE = "suite"
    """A file, package or target that failed. It is a failure itself only if no test in it is."""
    RECOVERED = "recovered"
    """A test or a suite passed on retry. That explains its earlier failures."""
    NOISE = "noise"
    """Lines that look like a failure and are none."""


class Role(StrEnum):
    """Tools report one failed test up to three times."""

    DETAIL = "detail"
    MENTION = "mention"
    """Names the test. Counts only where the log has no detail."""
    SUMMARY = "summary"
    """Names the test in full, and takes the detail's message."""


class Step(NamedTuple):
    """A command or a step of the job. Its bounds are line numbers."""

    start: int
    end: int
    failed: bool


class Excerpt(NamedTuple):
    """A failure's own lines, with a few around them."""

    lines: Sequence[str] = ()
    own: range = range(0)
    focus: int = 0
    """The line that states the error."""


@dataclass(slots=True, eq=False)
class Finding:
    kind: Kind
    index: int
    """The line to report, within its window."""
    end: int
    """The first line after it that it does not account for."""
    message: str = ""
    test: str = ""
    key: str = ""
    """Shared by the reports of one test, where they name it differently."""
    role: Role = Role.DETAIL
    file: str = ""
    focus: int | None = None
    """The line that states the error, if that is not `index`."""
    body: range | None = None
    """The lines of its trace, or of a suite's tests, if they are not those up to `end`."""
    scope: str = ""
    """The file, package or browser of a test, or the one that a suite gives to its tests."""
    subject: str = ""
    """Where the lines themselves do not give it."""
    passed_on_retry: bool = False
    stops: str = ""
    """Why it kept other tests from running, as a clause."""
    tallied: bool = True
    """False for an attempt that no tally counts, and where the format lets a run end without one."""

    by_any_runner: bool = False
    """A test that no parser read, known by the mark beside its name."""
    attempts: int = 1
    fatal: bool = False
    """An exception that ended a process, and was not merely logged."""
    outright: bool = False
    """Plainly an error. Beside failed tests it is a failure of its own, unless they printed it."""
    quiet: bool = False
    """It has no word of trouble, and is a candidate only for where it stands."""
    line_number: int = 0
    """Counted after the lines of interleaved wrappers are sorted apart."""
    source_line: int = 0
    """Counted in the log as it was given."""
    excerpt: Excerpt = Excerpt()  # noqa: RUF009
    step: Step | None = None
    """None until the step's end has been read."""
    score: float = 0.0

    @property
    def full_test(self) -> str:
        return f"{self.scope}{SCOPE_MARK}{self.test}" if self.test and self.scope not in ("", self.test) else self.test


def without_scope(test: str) -> str:
    """A test's name as a single line of its runner gives it."""
    return test.partition(SCOPE_MARK)[2] or test
