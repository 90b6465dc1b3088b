"""XCTest and Swift Testing, also through xcpretty and xcbeautify."""

import re
from dataclasses import replace

from failsig.logs.findings import Finding, Kind, Role
from failsig.logs.parsers.base import (
    Findings,
    Head,
    Lines,
    before,
    end_of_block,
    line_at,
    parser,
    until,
)
from failsig.runners.console import Console, Habit
from failsig.support.lazy_patterns import regex

CONSOLE = Console(
    "XCTest",
    tally=r"Executed \d+ tests?, with |\*\* TEST (?:EXECUTE )?(?:FAILED|SUCCEEDED)",
    habits=Habit.UNCOUNTED,
    progress=r"Test (?:Suite|Case) '.*' started",
    retry=("(Iteration 2 of ", r"started \(Iteration 2 of"),
)

_XCTEST_RESULT = regex(r"Test Case '.*' (?:passed|failed|started)")
_XCPRETTY_PLACE = regex(r"  /.*\.(?:swift|mm?):\d+$")
_XCPRETTY_CLASS = regex(r"[A-Z][\w.]*$")


def _xctest(name: str, index: int, message: str = "") -> Finding:
    """Xcode writes `-[Module.Class method]` in one place and `Class.method()` in another."""
    method = re.split(r"[ .]", name.rstrip("()]"))[-1]
    test = name.strip().removeprefix("-[").removesuffix("]").removesuffix("()")
    return Finding(Kind.TEST, index, index + 1, message, test, method, Role.DETAIL if message else Role.MENTION)


@parser("error", r"\S+:\d+: error: (?:-\[(\S+ \S+)\]|(\w+\.test\w+)) : (.*)")
def xctest_failure(lines: Lines, index: int, head: Head) -> Findings:
    yield _xctest(head[1] or head[2], index, head[3])


@parser("failed", r"Test [Cc]ase '(.+?)' failed")
def xctest_result(lines: Lines, index: int, head: Head) -> Findings:
    yield _xctest(head[1], index)


@parser("iteration", r"Test Case '(.+)' started \(Iteration (?!1 )")
def xctest_retry(lines: Lines, index: int, head: Head) -> Findings:
    if line_at(lines, until(lines, index + 1, _XCTEST_RESULT)).startswith(f"Test Case '{head[1]}' passed"):
        yield replace(_xctest(head[1], index), kind=Kind.RECOVERED, key="")


@parser("failing", r"Failing tests:$")
def xcodebuild_summary(lines: Lines, index: int, head: Head) -> Findings:
    listed = range(index + 1, end_of_block(lines, index))
    yield from (_xctest(lines[position], position) for position in listed if lines[position].endswith(("()", "]")))


@parser("crossmark", r"\s++[✗✖] (\w+), (.*)|✘ Test (.+?) recorded an issue .*?\.swift:[\d:]+ (.*)")
def xcode_marked_test(lines: Lines, index: int, head: Head) -> Findings:
    """xcpretty, xcbeautify and Swift Testing."""
    test = head[1] or head[3]
    yield Finding(Kind.TEST, index, index + 1, head[2] or head[4], test, test, Role.MENTION)


@parser("failed expected error", r"  (\w+), (.*)")
def xcpretty_report(lines: Lines, index: int, head: Head) -> Findings:
    """At the end xcpretty repeats each failure, under its class and above its place."""
    place = until(lines, index + 1, _XCPRETTY_PLACE, reach=2)
    if _XCPRETTY_PLACE.match(line_at(lines, place)):
        owner = before(lines, index, _XCPRETTY_CLASS)
        yield Finding(
            Kind.TEST, index, place + 1, head[2], head[1], head[1], scope=owner[0].rpartition(".")[2] if owner else ""
        )
