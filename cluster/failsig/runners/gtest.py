"""GoogleTest."""

import re

from failsig.logs.findings import Finding, Kind, Role
from failsig.logs.parsers.base import (
    Findings,
    Head,
    Lines,
    line_at,
    parser,
    until,
)
from failsig.runners.console import Console, Habit

CONSOLE = Console(
    "GoogleTest",
    tally=r"\[  (?:PASSED|FAILED)  \] \d+ tests?\b",
    start=r"\[=+\] Running \d+ tests? from",
    habits=Habit.COUNTS_ATTEMPTS,
)

_GTEST_RESULT = re.compile(r"(?:\d+: )?\[ +(?:FAILED|OK|SKIPPED|RUN) +\]")
GTEST_FAILURE = re.compile(r"(?:\d+: )?(?:\S+[:(]\d+\)?|unknown file): (?:Failure$|error: (.*))")


def gtest_message(details: Lines) -> str:
    """An assertion's expressions and values take a line each."""
    return " ".join([line.strip() for line in details if line][:5])


def gtest_check(output: Lines) -> str:
    """The message of the failed check that opens these lines, if one does."""
    failure = GTEST_FAILURE.match(line_at(output, 0))
    return gtest_message([failure[1] or "", *output[1 : until(output, 1, GTEST_FAILURE)]]) if failure else ""


@parser("run", r"(?:\d+: )?\[ RUN      \] (\S+)")
def gtest_output(lines: Lines, index: int, head: Head) -> Findings:
    end = until(lines, index + 1, _GTEST_RESULT)
    result = line_at(lines, end)
    if "  OK ]" in result:
        yield Finding(Kind.NOISE, index, end + 1)
    elif "[  FAILED  ]" in result:
        focus = until(lines, index + 1, GTEST_FAILURE, reach=end - index - 1)
        message, body = gtest_check(lines[focus:end]), range(focus, end)
        yield Finding(Kind.TEST, end, end + 1, message, head[1], head[1], focus=focus, body=body)


@parser("failed", r"(?:\d+: )?\[  FAILED  \] ([\w/]+\.[\w/]+)")
def gtest_result(lines: Lines, index: int, head: Head) -> Findings:
    yield Finding(Kind.TEST, index, index + 1, "", head[1], head[1], Role.MENTION)
