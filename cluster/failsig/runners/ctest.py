"""CTest."""

from collections.abc import Collection, Sequence
from pathlib import Path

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
from failsig.runners.base import (
    CannotSelect,
    Invocation,
    Outcome,
    Results,
    Runner,
    TestName,
    any_of,
    has_flag,
    text_of,
    without,
)
from failsig.runners.console import Console, Habit
from failsig.runners.gtest import GoogleTest
from failsig.support.lazy_patterns import regex

CONSOLE = Console(
    "CTest",
    tally=r"\d+% tests passed, \d+ tests? failed",
    start=r"Test project /",
    habits=Habit.OUTER,
)
COUNTER = Console("CTest", tally=r"(?P<all>\d+)/(?P=all) Test +#", start=r"1/\d+ Test +#", habits=Habit.BUILD)

_CTEST_RESULT = regex(r"\s*+(?:\d+/\d+ )?Test +#\d+: ")
_CTEST_NEXT = regex(rf"{_CTEST_RESULT.pattern}|\s*+Start +\d+: |\d+% tests passed")
_CTEST_COMMAND = regex(r"(?:\d+: )?Test command: ")
_OUTCOME = regex(r"Test +#\d+: (.+?) \.*+ *(?:\*\*\*)?(Not Run \(Disabled\)|\w+)")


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


class CTest(Runner):
    """An earlier step builds its tests, so it has no `sources`, and no control."""

    program = "ctest"
    names = r"(?P<titles>\w[^*]*)"
    definition = GoogleTest.definition

    def only(self, tests: Sequence[TestName]) -> list[str]:
        return ["-R", f"^{any_of(test.text for test in tests)}$"]

    def skip(self, tests: Sequence[TestName]) -> list[str]:
        if has_flag(self.arguments, "-E|--exclude-regex"):
            raise CannotSelect("the command has a pattern of its own")
        return ["-E", self.only(tests)[1]]

    def alone(self, out: Path, tests: Sequence[TestName], times: int) -> Invocation:
        options = "--output-junit|-R|--tests-regex|-I|--repeat"
        arguments = without(self.arguments, "--stop-on-failure|--rerun-failed|--progress|-Q|--quiet", options)
        return Invocation([*self.launcher, *arguments, *self.only(tests)])

    def results(self, out: Path, log: Path, folder: Path) -> Results | None:
        """By CTest's own names. The failures that are picked from its output may be those of the cases inside them."""
        last = dict(_OUTCOME.findall(text_of(log)))
        statuses = {"Passed": "passed", "Skipped": "skipped", "Not Run (Disabled)": "skipped"}
        return Results([Outcome(test, statuses.get(word, "failed")) for test, word in last.items()]) if last else None  # type: ignore[arg-type]

    def defined(self, file: Path, title: str, passed: Collection[str], log: Path) -> list[TestName]:
        return [TestName(text, "", (text,)) for text in passed if text.endswith(f".{title}")]
