"""CTest."""

import re

from failsig.logs.findings import Finding, Kind, Role
from failsig.logs.parsers.base import (
    LONG_REACH,
    Findings,
    Head,
    Lines,
    last_before,
    parser,
    until,
)
from failsig.runners.console import Console, Habit

CONSOLE = Console(
    "CTest",
    tally=r"\d+% tests passed, \d+ tests? failed",
    start=r"Test project /",
    habits=Habit.OUTER,
    passes=("Test project /", r"Test +#\d+: .* Passed  "),
)
COUNTER = Console("CTest", tally=r"(?P<all>\d+)/(?P=all) Test +#", start=r"1/\d+ Test +#", habits=Habit.BUILD)

_CTEST_RESULT = re.compile(r"\s*+(?:\d+/\d+ )?Test +#\d+: ")
_CTEST_NEXT = re.compile(rf"{_CTEST_RESULT.pattern}|\s*+Start +\d+: |\d+% tests passed")
_CTEST_COMMAND = re.compile(r"(?:\d+: )?Test command: ")


@parser(
    "failed timeout exception aborted not",
    rf"{_CTEST_RESULT.pattern}(.+?) \.*+(?:\*\*\*(?:Failed|(Timeout|Not Run(?! \()|Exception: \w+))|(\w+ aborted))",
)
def ctest_result(lines: Lines, index: int, head: Head) -> Findings:
    """A test's output follows its result, or with --verbose comes before it."""
    body = range(index + 1, until(lines, index + 1, _CTEST_NEXT, LONG_REACH))
    if (command := last_before(lines, index, _CTEST_COMMAND, LONG_REACH, _CTEST_RESULT)) >= 0:
        body = range(command, index)
    # A crash or a timeout is a failure even if a test had failed in the program before it.
    kind, message = (Kind.TEST, ended) if (ended := head[2] or head[3]) else (Kind.SUITE, "")
    yield Finding(kind, index, index + 1, message, head[1], f"ctest {head[1]}", body=body)


@parser(
    "failed timeout segfault aborted", r"\s++\d+ - (.+) \((?:Failed|(Timeout|SEGFAULT|(?:Child|Subprocess) aborted))\)"
)
def ctest_summary(lines: Lines, index: int, head: Head) -> Findings:
    yield Finding(Kind.TEST, index, index + 1, head[2] or "", head[1], f"ctest {head[1]}", Role.MENTION)
