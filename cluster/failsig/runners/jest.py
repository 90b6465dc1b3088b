"""Jest."""

import re

from failsig.logs.findings import Finding, Kind
from failsig.logs.parsers.base import (
    LONG_REACH,
    Findings,
    Head,
    Lines,
    before,
    end_of_block,
    line_at,
    parser,
    until,
)
from failsig.logs.parsers.traces import read_error
from failsig.runners.console import LIMIT_REACHED, Console, Habit

CONSOLE = Console(
    "Jest",
    tally=r"Tests: +(?:\d+ \w+, )*\d+ total",
    progress=r"(?:PASS|FAIL) +\S.*\.[cm]?[jt]sx?\b|[✓✔](?<=  .) ",
    stops=((LIMIT_REACHED, r"Test Suites: .*\b\d+ of \d+ total"),),
    stop_option=("--bail", r" (--bail)(?=\s|=(?!false|0))"),
    retry=(" RETRY 1", r"\n *RETRY 1\n"),
)
FILES = Console("Jest and Vitest", tally=r"Test (?:Suites:|Files ) +\d+ .*", habits=Habit.OUTER)

_JEST_FILE = re.compile(r"\s*FAIL +((?:\S+ +)??\S+\.[cm]?[jt]sx?)\b")
_JEST_NEXT = re.compile(r"\s*(?:(?:PASS|FAIL) +\S|Test Suites: | ?LOGGING RETRY)")


@parser("bulletmark", r"\s++● (\S.*)")
def jest_test(lines: Lines, index: int, head: Head) -> Findings:
    end = end_of_block(lines, index)
    if head[1].startswith(("Console", "Deprecation Warning", "Validation Warning")):
        yield Finding(Kind.NOISE, index, end)
    elif end > index + 1:
        test = head[1]
        if test == "Test suite failed to run" and (file := before(lines, index, _JEST_FILE)):
            test = _jest_scope(file)
        error = read_error(lines, index + 1, end)
        yield Finding(Kind.TEST, index, end, error.message, test, focus=error.focus)


def _jest_scope(head: Head) -> str:
    """The file, after its project if it has one."""
    return " ".join(part.removeprefix("./") for part in head[1].split())


@parser(
    "retry attempt",
    r"\s*+(?:LOGGING RETRY ERRORS +|\(Attempt \d+ of \d+\) )(\S.*)|\s++✓ (.*?)(?: +\d+m?s)? \(retry x\d+\)",
)
def retried_attempt(lines: Lines, index: int, head: Head) -> Findings:
    """Jest, Cypress and Vitest. If the test is later reported as failed, that report takes this one's place."""
    start = index + 2 if line_at(lines, index + 1).strip().startswith("RETRY ") else index + 1
    end = end_of_block(lines, start - 1)
    error = read_error(lines, start, end)
    yield Finding(Kind.TEST, index, end, error.message, head[1] or head[2], passed_on_retry=True, tallied=False)


@parser("fail", _JEST_FILE.pattern)
def jest_file(lines: Lines, index: int, head: Head) -> Findings:
    body = range(index + 1, until(lines, index + 1, _JEST_NEXT, LONG_REACH))
    yield Finding(Kind.SUITE, index, index + 1, test=_jest_scope(head), body=body, scope=_jest_scope(head))
