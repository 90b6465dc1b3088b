"""The lines in which test runners speak of a whole run: its start, its closing tally, and an early stop."""

import re
from collections.abc import Iterator
from enum import Enum, Flag, auto
from functools import cache
from typing import NamedTuple

from failsig.logs.streaming import numbered_matches


class Habit(Flag):
    NONE = 0
    BY_TOTAL = auto()
    """It states how many tests ran, and not how many passed."""
    COUNTS_ATTEMPTS = auto()
    """Its tally includes the failures of tests that pass on a later attempt."""
    REPORTS_FOLLOW = auto()
    """The failed tests are reported after the tally."""
    COUNTS_SUITES = auto()
    """A test that holds failed tests is counted with them."""
    TWO_STREAMS = auto()
    """The tally and the reports go to different streams, so the last reports may land just after it."""
    OUTER = auto()
    """It counts programs, which may print tallies of their own."""
    PIECEWISE = auto()
    """One run prints a tally for each package."""
    UNCOUNTED = auto()
    """The numbers on its last line are not those of tests, or repeat earlier ones."""
    BUILD = auto()
    """It runs test runners, and reports whatever else fails in it."""


class Tool(NamedTuple):
    name: str
    tally: str
    start: str = ""
    """Printed once for each tally."""
    habits: Habit = Habit.NONE


_TAP = Tool("TAP", r"1(?<=\n1)\.\.\d+$", r"TAP version \d+\n(?!1\.\.)", Habit.UNCOUNTED)
_TURBO = Tool("Turborepo", r"Tasks: +\d+ successful, \d+ total(?:\n.*){0,4}?\nFailed: .*", habits=Habit.BUILD)
TOOLS = (
    _TAP,
    Tool(
        "pytest",
        r"(?=[=\dn])=* ?(?:\d+ (?:failed|passed|skipped|deselected|xfailed|xpassed|warnings?|errors?"
        r"|tests? collected)\b.{0,200}"
        r"|no tests ran) in [\d.]+ ?s",
        r"=+ test session starts",
        Habit.COUNTS_ATTEMPTS,
    ),
    Tool("unittest", r"Ran \d+ tests? in |(?:FAILED|OK) \([a-z ]+=\d.*", habits=Habit.BY_TOTAL),
    Tool("Surefire", r"Tests run: \d+, Failures: (?!.*Time elapsed).*", r"T E S T S$", Habit.BY_TOTAL),
    Tool("Gradle", r"\d+ tests? completed, \d+ failed", habits=Habit.COUNTS_ATTEMPTS | Habit.TWO_STREAMS),
    Tool("go test", r"(?:FAIL|ok)\s+\S+\s+(?:[\d.]+s|\(cached|\[)", habits=Habit.PIECEWISE | Habit.UNCOUNTED),
    Tool("gotestsum", r"DONE (?:\d+ runs, )?\d+ tests", habits=Habit.UNCOUNTED),
    Tool("Ginkgo", r"(?:FAIL|SUCCESS)! .*-- \d+ Passed \|.*", r"Running Suite: "),
    Tool("cargo test", r"test result: .*", r"running \d+ tests?$", Habit.COUNTS_ATTEMPTS),
    Tool("nextest", r"Summary \[ *[\d.]+s\] [\d/]+ tests? run: .*", r"Starting \d+ tests? across "),
    Tool("Jest", r"Tests: +(?:\d+ \w+, )*\d+ total"),
    Tool("Jest and Vitest", r"Test (?:Suites:|Files ) +\d+ .*", habits=Habit.OUTER),
    Tool("Vitest", r"Tests  +(?:no tests|\d+ \w+.*\(\d+\))", r"RUN  v\d"),
    Tool("Mocha", r"\d+ (?:passing(?= \()|failing$)", habits=Habit.REPORTS_FOLLOW),
    Tool(
        "Playwright", r"\d(?<=  .)\d* (?:failed|flaky|passed|skipped)(?= \(|$)", r"Running \d+ tests? using \d+ worker"
    ),
    Tool("Karma", r"TOTAL: \d+ (?:FAILED|SUCCESS).*"),
    Tool("node:test", r"[#ℹ] (?:pass|fail|cancelled) +\d+$", habits=Habit.COUNTS_SUITES),
    Tool("prove", r"Files=\d+, Tests=\d+", habits=Habit.UNCOUNTED),
    # RSpec, Minitest, Jasmine, ExUnit and bats
    Tool(
        "the test runner",
        r"(?:\d+ (?:doctests?|propert\w+), )*\d+ (?:example|run|spec|test)s?, (?:\d+ assertions, )?\d+ failures?\b.*",
        habits=Habit.BY_TOTAL,
    ),
    Tool("PHPUnit", r"Tests: \d+, Assertions: .*|OK \(\d+ tests?, ", habits=Habit.BY_TOTAL),
    Tool(
        "GoogleTest",
        r"\[  (?:PASSED|FAILED)  \] \d+ tests?\b",
        r"\[=+\] Running \d+ tests? from",
        Habit.COUNTS_ATTEMPTS,
    ),
    Tool("CTest", r"\d+% tests passed, \d+ tests? failed", r"Test project /", Habit.OUTER),
    Tool("CTest", r"(?P<all>\d+)/(?P=all) Test +#", r"1/\d+ Test +#", Habit.BUILD),
    Tool("Bazel", r"Executed \d+ out of \d+ tests?: .*", habits=Habit.OUTER),
    Tool(
        "dotnet test",
        r"(?:Passed|Failed|Skipped)! +- Failed: .*|Total tests: \d.*(?:\n +(?:Passed|Failed|Skipped): \d+)*"
        r"|Test summary: total: .*|No test (?:is available|matches)",
        r"Starting test execution",
    ),
    Tool("XCTest", r"Executed \d+ tests?, with |\*\* TEST (?:EXECUTE )?(?:FAILED|SUCCEEDED)", habits=Habit.UNCOUNTED),
    # A suite of suites repeats their counts. Only one of tests stands under a rule of dashes.
    Tool("Robot Framework", r"-{60,}+\n.*\| (?:PASS|FAIL) \|\n(?:(?!-{60}|={60}).*\n){0,20}\d+ tests?(?: total)?, .*"),
    Tool("Robot Framework", r"\d+ (?:critical )?tests?(?: total)?, \d+ passed, \d+ failed", habits=Habit.UNCOUNTED),
    # ScalaTest, Pester, clojure.test, testthat, xUnit and NUnit
    Tool(
        "the test runner",
        r"Tests: succeeded \d+, failed|Tests Passed: \d+, Failed|Ran \d+ tests containing |\[ FAIL \d+ \| WARN"
        r"|=== TEST EXECUTION SUMMARY|Test Count: \d+, Passed",
        habits=Habit.UNCOUNTED,
    ),
    Tool("Maven", r"BUILD SUCCESS$|(?:-> )?\[Help 1\]$|Failed to execute goal ", r"Scanning for projects", Habit.BUILD),
    _TURBO,
    Tool("Gradle", r"BUILD (?:FAILED|SUCCESSFUL) in ", habits=Habit.BUILD),
)
_PROGRESS = (
    r"=== RUN |(?:PASS|FAIL) +\S.*\.[cm]?[jt]sx?\b|[✓✔](?<=  .) |[.FEsx][.FEsx]*+ ++\[ *\d+%\]|=+ (?:FAILURES|ERRORS) ="
    r"|> Task :|Test (?:Suite|Case) '.*' started"
)
# Each ends with the number of tests that pytest means to run.
_PYTEST_PLAN = (
    r"collect(?:ing \.\.\. collect)?ed \d+ items?(?: / \d+ \w+)*(?:(?<= item)|(?<=items)|(?<= selected))$"
    r"|\d+ workers? \[\d+ items?|Running \d+ items in this shard"
)
_NOT_RUN = "the runner says that some tests did not run"
_STOPS = {
    "the runner stopped at its limit of failures": r"!+ (?:\S+: )?stopping after \d+ failures|Testing stopped early"
    r"|Failure occurred and exit-on-failure|Test Suites: .*\b\d+ of \d+ total|Bail out!",
    "the run was interrupted": r"!+ (?:Interrupted: |KeyboardInterrupt|_pytest\.outcomes\.Exit)|INTERNALERROR>"
    r"|signal: [a-z]|Test Run (?:Aborted|Canceled)"
    r"|FAIL! - (?:Interrupted|Suite Timeout)|\++ Timeout \++$|Timed out waiting \d+s for",
    _NOT_RUN: r"\d+ (?:did not run|interrupted)$|[@/]\S+ ++NO STATUS$"
    r"|# bats warning: Executed \d+ instead"
    r"|# Looks like you planned|Parse errors: |warning: \d+/\d+ tests? w(?:as|ere) not run",
    "Maven skipped modules": r"(?<=\[INFO\] ).*+(?<=[ .]SKIPPED)",
    "Jenkins skipped stages": r"Stage \".*\" skipped due to earlier failure",
    "the monorepo's runner stopped at the first package that failed": r"ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL"
    r"|lerna ERR! .* exited \d+ in |Tasks not run because",
    "the step was killed": r"(?:Process completed with|ERROR: Job failed:|(?:ERROR: )?script returned) exit code"
    r" (?:124|13[024679]|143)\b",
    "the job was cancelled": r"The operation was canceled",
}
_OUTSIDE_THE_TESTS = (
    r"Errors  +\d+ errors?$|\d+ errors? (?:was|were) not a part of any test|> Process '.*' finished with non-zero"
    r"|> Task \S*:(?![^:\s]*(?i:test|e2e|spec))[^:\s]+ FAILED|- exit code: [1-9]"
    r"|Failed tasks:\n+(?:\s*- .*\n){0,50}?\s*- (?!\S*:(?:test|e2e))"
)
# Most lines start in lower case or with a slash, and few rules do. This turns those lines away at once.
_MAY_START = r"(?:(?=[^a-z/\n]|ok\s|test r|running|coll|no t|sig|ler|warning: \d|//|script|[sx][.FEsx])|(?<=\[INFO\] ))"
_COUNTED_AS = {
    word: meaning
    for meaning, words in {
        "failed": "fail fails failed failing failure failures error errors timed cancelled invalid successes",
        "passed": "pass passes passed passing succeeded success",
        "skipped": "skips skipped pending incomplete",
        "total": "run runs test tests example examples spec specs doctest doctests",
    }.items()
    for word in words.split()
}
_NAME_FIRST = re.compile(r"(?:failures|errors|failed|passed|skipped|assertions)(?:[:=]|  \]) *\d|^[#ℹ]")
_NAME_AND_NUMBER = re.compile(r"(?<!\bexpected )\b(?P<name>[a-z]+)\W+(?P<number>\d{1,9})")
_NUMBER_AND_NAME = re.compile(r"(?P<number>\d{1,9}) (?:tests? (?=pass|fail))?(?P<name>[a-z]+)")
_NOT_AN_OUTCOME = re.compile(r"\d+ (?:warning|deselected|rerun)| in [\d.]+ ?s.*")
_PLANNED = re.compile(r"\((\d{1,9})\)$")
_FIRST_TAP_RESULT = re.compile(r"\n(?:#.*\n)*+(?:not )?ok 1\b")
# These tools count no passes, and print a line for each. The first text is a quick test for the second.
_PASSES = (
    ("--- PASS: ", r"\n *+--- PASS: "),
    ("> Task :", r"\n(?!> )\S.{0,300}? > .* PASSED(?=\n)"),
    ("Test project /", r"Test +#\d+: .* Passed  "),
)


class Meaning(Enum):
    START = auto()
    PROGRESS = auto()
    TALLY = auto()
    STOP = auto()
    OTHER_ERROR = auto()
    COMMAND = auto()
    PLAN = auto()


class Remark(NamedTuple):
    meaning: Meaning
    tool: Tool = Tool("", "")
    clause: str = ""
    failed: int = 0
    passed: int | None = None


_RULES = (
    *((pattern, Remark(Meaning.STOP, clause=clause)) for clause, pattern in _STOPS.items()),
    (_OUTSIDE_THE_TESTS, Remark(Meaning.OTHER_ERROR, clause="the runner reports an error outside the tests")),
    *((tool.tally, Remark(Meaning.TALLY, tool)) for tool in TOOLS),
    *((tool.start, Remark(Meaning.START, tool)) for tool in TOOLS if tool.start),
    (_PYTEST_PLAN, Remark(Meaning.PLAN)),
    (_PROGRESS, Remark(Meaning.PROGRESS)),
    (r"[$+](?<=\n.) ", Remark(Meaning.COMMAND)),
)


@cache
def _any_rule() -> tuple[re.Pattern[str], dict[int | None, Remark]]:
    """One pattern for all the rules, and the remark of each by the empty group that ends it.

    `re` passes over an alternative at once only if it starts with a plain character, so each is listed alone.
    """
    ways = [
        (re.sub(r"^(\\d|[=!])\+", r"\1\1*", way), remark)
        for pattern, remark in _RULES
        for way in _alternatives(pattern)
    ]
    body = "|".join(f"{way}(?P<way{number}>)" for number, (way, _) in enumerate(ways))
    pattern = re.compile(rf"\n(?:\[(?:INFO|ERROR|WARNING|info|error)\])?+[ \t]*+{_MAY_START}(?:{body})", re.MULTILINE)
    return pattern, {pattern.groupindex[f"way{number}"]: remark for number, (_, remark) in enumerate(ways)}


def _alternatives(pattern: str) -> Iterator[str]:
    depth = start = 0
    for token in re.finditer(r"\\.|\[.*?\]|[()|]|$", pattern):
        depth += (token[0] == "(") - (token[0] == ")")
        if token[0] in ("|", "") and not depth:
            yield pattern[start : token.start()]
            start = token.end()


def find_remarks(text: str) -> list[tuple[int, Remark]]:
    """Each remark in a `joined` text, with the index of its line."""
    pattern, remarks = _any_rule()
    found: list[tuple[int, Remark]] = []
    planned = 0
    for index, match in numbered_matches(pattern.finditer(text)):
        remark = remarks[match.lastindex]
        if remark.meaning is Meaning.PLAN:
            planned = _numbers(match[0])[-1]
        elif remark.meaning is not Meaning.TALLY:
            found.append((index, remark))
        elif remark.tool is _TAP and _FIRST_TAP_RESULT.match(text, match.end()):
            # A plan that comes first is closed by the last result that it announced.
            found.append((index, remark._replace(meaning=Meaning.START)))
            next_plan = text.find("\n1..", match.end())
            if last := re.compile(rf"ok {match[0][4:]}\b").search(text, match.end(), next_plan % (len(text) + 1)):
                found.append((index + text.count("\n", match.end(), last.start()), remark))
        else:
            found.append((index, _with_counts(remark, match[0].strip().lower())))
            if _falls_short(remark.tool, match[0], planned):
                found.append((index, Remark(Meaning.STOP, clause=_NOT_RUN)))
            planned = 0
    return sorted(found, key=lambda pair: pair[0])


def _falls_short(tool: Tool, tally: str, planned: int) -> bool:
    """Whether a tally counts fewer tests than the runner meant to run."""
    if tool is _TURBO:
        successful, total = _numbers(tally)[:2]
        return successful + tally.count("#") < total
    if tool.name == "pytest":
        return sum(_numbers(_NOT_AN_OUTCOME.sub("", tally))) < planned
    # Vitest ends its tally with that number.
    return _PLANNED.search(tally) is not None and sum(_numbers(tally)[:-1]) < _numbers(tally)[-1]


def _numbers(text: str) -> list[int]:
    return list(map(int, re.findall(r"\d{1,9}", text)))


def _with_counts(tally: Remark, text: str) -> Remark:
    if tally.tool.habits & (Habit.UNCOUNTED | Habit.BUILD):
        return tally
    counts = dict.fromkeys(_COUNTED_AS.values(), 0)
    named = _NAME_FIRST.search(text)
    for count in _NAME_AND_NUMBER.finditer(text) if named else _NUMBER_AND_NAME.finditer(text.rpartition("\n")[2]):
        if count["name"] in _COUNTED_AS:
            counts[_COUNTED_AS[count["name"]]] += int(count["number"])
    if Habit.BY_TOTAL in tally.tool.habits:
        counts["passed"] = counts["total"] - counts["failed"] - counts["skipped"]
    return tally._replace(
        failed=counts["failed"], passed=None if Habit.OUTER in tally.tool.habits else counts["passed"]
    )


def count_passing_lines(text: str) -> int:
    return sum(len(re.findall(pattern, text)) for hint, pattern in _PASSES if hint in text)
