"""Reports of the form `1) name`: Mocha, Jasmine, Playwright, RSpec, Minitest, PHPUnit, ExUnit, NUnit and JUnit."""

import re
from itertools import pairwise

from failsig.logs.findings import Finding, Kind
from failsig.logs.frames import FRAME
from failsig.logs.parsers.base import (
    BLANK,
    Findings,
    Head,
    Lines,
    before,
    end_of_block,
    indentation,
    line_at,
    parser,
    until,
)
from failsig.logs.parsers.traces import read_error
from failsig.runners.console import Console, Habit
from failsig.runners.playwright import playwright_name
from failsig.support.lazy_patterns import regex

MOCHA = Console(
    "Mocha",
    tally=r"\d+ (?:passing(?= \()|failing$)",
    habits=Habit.REPORTS_FOLLOW,
    stop_option=("mocha ", r"mocha (?:\S+ ){0,9}(-b)\b"),
    retry=("(Attempt 1 of ", r"\(Attempt 1 of \d+\) "),
)
# RSpec, Minitest, Jasmine, ExUnit and bats
EXAMPLES = Console(
    "the test runner",
    tally=r"(?:\d+ (?:doctests?|propert\w+), )*\d+ (?:example|run|spec|test)s?, (?:\d+ assertions, )?\d+ failures?\b.*",
    habits=Habit.BY_TOTAL,
)
PHPUNIT = Console(
    "PHPUnit",
    tally=r"Tests: \d+, Assertions: .*|OK \(\d+ tests?, ",
    habits=Habit.BY_TOTAL,
    stop_option=("--stop-on", r" (--stop-on-(?:failure|error|defect))\b"),
)

_NUMBERED = r"\s*+\d{1,4}\)(?: (.*)|$)"
_ENTRY_END = regex(
    rf"{_NUMBERED}|\s*(?:[✓✔√]|\d+ (?:passing|passed|failed|flaky|(?:example|test|run|spec)s?)\b"
    r"|Finished in |FAILURES!|ERRORS!|--$|Failed examples:)"
)
_HEADING = regex(
    r"\s*(?:(\d+ failing|Failures:|Failed tests:|Errors(?:, Failures)? and \w+:?"
    r"|There (?:was|were) \d+ (?:failure|error)s?:)"
    r"|Pending:|Skipped:|Tests Not Run|There (?:was|were) \d+ \w+(?: \w+)?:|\d+ tests? triggered)"
)
_ERROR = regex(
    r"\s*+(?:Uncaught |\*\* \()?(?:[\w.:\\$]*(?:Error|Exception|Failure)\b|Failed asserting"
    r"|Assertion|[eE]xpected\b|Message:"
    r"|match \(=\) failed|Test timeout|\*\* \()"
)
_RETRY = regex(r"\s++Retry #\d+ ─")
_HOOK = regex(r'"(?:before all|before each|after each)" hook')
_LABELS = ("Failure:", "Error:")
_DEEPEST_TITLE = 8


@parser("numbered", _NUMBERED)
def numbered_report(lines: Lines, index: int, head: Head) -> Findings:
    stop = until(lines, index + 1, _ENTRY_END)
    heading = before(lines, index, _HEADING)
    title = playwright_name(head[1] or "")
    # Mocha also numbers a test as it fails, further in than the reports under its tally.
    in_progress = heading and heading[0].endswith("failing") and indentation(lines[index]) > indentation(heading[0])
    if title == "Skipped:" or (heading and not heading[1]) or in_progress:
        yield Finding(Kind.NOISE, index, end_of_block(lines, index))
        return
    if title in _LABELS:
        yield from _minitest(lines, index, stop)
        return
    start = until(lines, index + 1, _ERROR, reach=min(_DEEPEST_TITLE, stop - index - 1))
    if start == stop or not _ERROR.match(line_at(lines, start)):
        if not heading or not title:
            return
        start = index + 1
    reported = index
    # Mocha spreads a title over several lines and ends it with a colon.
    rest = [line.strip() for line in lines[index + 1 : start] if line]
    if rest and rest[-1].endswith(":") and not title.endswith(":"):
        title = " ".join([title, *rest]).strip()
        reported += len(rest)
    error = read_error(lines, start, stop)
    end = max(error.end, min(end_of_block(lines, index), stop))
    if not indentation(lines[index]) and _ENTRY_END.match(line_at(lines, stop)):
        end = stop
    stops = "a hook failed, so the tests after it did not run" if _HOOK.search(title) else ""
    # Playwright reports every attempt, and each may have failed in another way.
    retries = [position for position in range(start, end) if _RETRY.match(lines[position])]
    for begin, finish in pairwise([start, *(position + 1 for position in retries), end]):
        error = read_error(lines, begin, finish) if retries else error
        body = range(begin, finish)
        yield Finding(
            Kind.TEST,
            reported,
            end,
            error.message,
            title.rstrip(":"),
            focus=min(error.focus or begin, end - 1),
            body=body,
            stops=stops,
        )


@parser("failure error", r"(?:Failure|Error):$")
def minitest_report(lines: Lines, index: int, head: Head) -> Findings:
    if re.match(r"[\w:]+#test", line_at(lines, index + 1)):
        yield from _minitest(lines, index, until(lines, index + 2, BLANK, reach=100))


def _minitest(lines: Lines, index: int, stop: int) -> Findings:
    test = line_at(lines, index + 1).partition(" [")[0].strip(" :")
    message = read_error(lines, index + 2, min(stop, until(lines, index + 3, FRAME))).message
    if test:
        yield Finding(Kind.TEST, index + 1, stop, message, test)
