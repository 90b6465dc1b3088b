"""Karma, Robot Framework, the runners that put one mark beside a failed test, and those of monorepos."""

import re
from itertools import takewhile

from failsig.logs.findings import Finding, Kind, Role
from failsig.logs.frames import FRAME
from failsig.logs.messages import first_sentence
from failsig.logs.parsers.base import (
    BLANK,
    REACH,
    Findings,
    Head,
    Lines,
    end_of_block,
    last_before,
    line_at,
    parser,
    until,
)
from failsig.logs.parsers.traces import read_error
from failsig.runners.console import LIMIT_REACHED, Console, Habit, numbers_in
from failsig.support.lazy_patterns import regex

KARMA = Console("Karma", tally=r"TOTAL: \d+ (?:FAILED|SUCCESS).*")
# A suite of suites repeats their counts. Only one of tests stands under a rule of dashes.
ROBOT = Console(
    "Robot Framework",
    tally=r"-{60,}+\n.*\| (?:PASS|FAIL) \|\n(?:(?!-{60}|={60}).*\n){0,20}\d+ tests?(?: total)?, .*",
    stops=((LIMIT_REACHED, r"Failure occurred and exit-on-failure"),),
)
ROBOT_SUITES = Console(
    "Robot Framework", tally=r"\d+ (?:critical )?tests?(?: total)?, \d+ passed, \d+ failed", habits=Habit.UNCOUNTED
)
# ScalaTest, Pester, clojure.test, testthat, xUnit and NUnit
MARKED = Console(
    "the test runner",
    tally=r"Tests: succeeded \d+, failed|Tests Passed: \d+, Failed|Ran \d+ tests containing |\[ FAIL \d+ \| WARN"
    r"|=== TEST EXECUTION SUMMARY|Test Count: \d+, Passed",
    habits=Habit.UNCOUNTED,
)
# Turborepo, pnpm, Lerna and Nx
MONOREPO = Console(
    "Turborepo",
    tally=r"Tasks: +\d+ successful, \d+ total(?:\n.*){0,4}?\nFailed: .*",
    habits=Habit.BUILD,
    falls_short=lambda tally, _: numbers_in(tally)[0] + tally.count("#") < numbers_in(tally)[1],
    stops=(
        (
            "the monorepo's runner stopped at the first package that failed",
            r"ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL|lerna ERR! .* exited \d+ in |Tasks not run because",
        ),
    ),
    other_error=r"- exit code: [1-9]|Failed tasks:\n+(?:\s*- .*\n){0,50}?\s*- (?!\S*:(?:test|e2e))",
)

_ROBOT_TALLY = regex(r"\d+ (?:critical )?(?:test|task)s?(?: total)?, \d+ passed")
_ROBOT_END = regex(rf"[-=]{{30,}}$|.*\| (?:PASS|FAIL|SKIP) \|$|{_ROBOT_TALLY.pattern}|Process completed with")
_PESTER_PASS = regex(r"\s*\[\+\] ")
_DURATION = regex(r" +[(\[]?[\d.]+ ?m?s(?:econds)?[)\]]?$")


@parser("failed", r"\s*+([A-Z][\w ]{1,30}) [\d.]+ \([^()]+\) (?!.*Executed \d)(\S.*) FAILED$")
def karma_test(lines: Lines, index: int, head: Head) -> Findings:
    end = end_of_block(lines, index)
    yield Finding(Kind.TEST, index, end, read_error(lines, index + 1, end).message, head[2], scope=head[1])


@parser("failure error", r"(?:FAILURE|ERROR) +[\d.]+s (?:J\d+ )?\| (.*) <<<$")
def randomized_runner_test(lines: Lines, index: int, head: Head) -> Findings:
    """The JUnit runner of Lucene and Elasticsearch."""
    quoted = list(takewhile(lambda line: line.startswith("   >"), lines[index + 1 : index + REACH]))
    trace = [re.sub(r"   > ?(?:Throwable #\d+: )?", "", line, count=1) for line in quoted]
    yield Finding(Kind.TEST, index, index + 1 + len(trace), read_error(trace, 0, len(trace)).message, head[1])


@parser(
    "fail failed crossmark",
    r"\s*+(?:\[xUnit\.net [\d:.]+\] +)?(?:(\S.{0,300}) \[FAIL\]$"  # xUnit
    r"|(?:\[-\]|✖(?=.*ms\)(?: # TODO.*)?$)) (\S.*)"  # Pester, node:test
    r"|(?:\[info\] +)?- (.*) \*\*\* FAILED \*\*\*)",  # ScalaTest
)
def marked_test(lines: Lines, index: int, head: Head) -> Findings:
    test = _DURATION.sub("", next(filter(None, head.groups())))
    end = index + 2 if head[3] else end_of_block(lines, index)
    body = lines[index + 1 : end]
    if " # TODO" in test:
        yield Finding(Kind.NOISE, index, end)
    elif body or head[1] or head[3] or (head[0].startswith("[-]") and last_before(lines, index, _PESTER_PASS) >= 0):
        role = Role.DETAIL if body else Role.MENTION
        yield Finding(Kind.TEST, index, end, first_sentence(body), test, test, role)
    elif (opening := last_before(lines, index, re.compile(rf"\s*▶ {re.escape(test)}$"))) >= 0:
        yield Finding(Kind.SUITE, index, end, test=test, body=range(opening, index))


@parser(
    "fail failure error",
    r"(?:FAIL|ERROR) in \((\S+)\) \("  # clojure.test
    r"|\s*+(?:──|--) (?:\d+\. )?(?:Failure|Error)(?: \([^()]*\))?: (.{1,300}?)(?: \(@.*| [─-]+)?$",  # testthat
)
def headed_paragraph(lines: Lines, index: int, head: Head) -> Findings:
    end = until(lines, index + 2, BLANK, reach=100)
    body = [line.strip() for line in lines[index + 1 : end] if not FRAME.match(line)]
    yield Finding(Kind.TEST, index, end, " ".join(body[:3]), head[1] or head[2])


@parser("fail", r"(\S.{0,300}?) ++\| FAIL \|$")
def robot_test(lines: Lines, index: int, head: Head) -> Findings:
    """A suite's line looks the same, and has a tally under it. After the name may come the test's documentation."""
    end = until(lines, index + 1, _ROBOT_END, reach=100)
    if _ROBOT_TALLY.match(line_at(lines, end)):
        yield Finding(Kind.NOISE, index, end)
    else:
        end = end if _ROBOT_END.match(line_at(lines, end)) else min(index + 2, end)
        yield Finding(
            Kind.TEST,
            index,
            end,
            first_sentence(lines[index + 1 : end]),
            re.sub(r" (?::: .*|:{1,2}\.\.\.)", "", head[1]),
        )
