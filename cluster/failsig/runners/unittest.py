"""Python's unittest."""

from failsig.logs.findings import Finding, Kind, Role
from failsig.logs.parsers.base import (
    Findings,
    Head,
    Lines,
    line_at,
    parser,
    until,
)
from failsig.logs.parsers.traces import read_error
from failsig.runners.console import Console, Habit
from failsig.support.lazy_patterns import regex

CONSOLE = Console(
    "unittest",
    tally=r"Ran \d+ tests? in |(?:FAILED|OK) \([a-z ]+=\d.*",
    habits=Habit.BY_TOTAL,
    stop_option=("unittest ", r"unittest (?:\S+ ){0,9}(-v?f)\b"),
)

_UNITTEST_END = regex(r"={20,}$|Ran \d+ tests? in |(?:FAIL|ERROR): \S+ \(")
_UNITTEST_RULE = regex(r"\s*={20,}$")


@parser("fail error", r"\s*+(?:FAIL|ERROR)(?: \[[\d.]+s\])?: (?:(\w+) \(([\w.]+)\)(.*)|(\S.*))")
def unittest_report(lines: Lines, index: int, head: Head) -> Findings:
    if not head[1] and not _UNITTEST_RULE.match(line_at(lines, index - 1)):
        return
    test = head[4] or (head[2] if head[2].endswith(f".{head[1]}") else f"{head[2]}.{head[1]}") + head[3]
    stop = until(lines, index + 1, _UNITTEST_END)
    error = read_error(lines, index + 1, stop)
    end = stop if _UNITTEST_END.match(line_at(lines, stop)) else error.end
    yield Finding(Kind.TEST, index, end, error.message, test, head[1] or test, focus=error.focus)


@parser("fail error", r"(\w+) \(([\w.]+)\) \.\.\. (?:FAIL|ERROR)$")
def unittest_progress(lines: Lines, index: int, head: Head) -> Findings:
    test = head[2] if head[2].endswith(f".{head[1]}") else f"{head[2]}.{head[1]}"
    yield Finding(Kind.TEST, index, index + 1, "", test, head[1], Role.MENTION)
