"""GoogleTest."""

import mmap
from collections.abc import Sequence
from pathlib import Path

from failsig.logs.findings import SCOPE_MARK, Finding, Kind, Role
from failsig.logs.parsers.base import (
    Findings,
    Head,
    Lines,
    line_at,
    parser,
    until,
)
from failsig.runners.base import Invocation, Runner, TestName
from failsig.runners.console import Console, Habit
from failsig.support.lazy_patterns import regex

CONSOLE = Console(
    "GoogleTest",
    tally=r"\[  (?:PASSED|FAILED)  \] \d+ tests?\b",
    start=r"\[=+\] Running \d+ tests? from",
    habits=Habit.COUNTS_ATTEMPTS,
)

_GTEST_RESULT = regex(r"(?:\d+: )?\[ +(?:FAILED|OK|SKIPPED|RUN) +\]")
GTEST_FAILURE = regex(r"(?:\d+: )?(?:\S+[:(]\d+\)?|unknown file): (?:Failure$|error: (.*))")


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


class GoogleTest(Runner):
    """An earlier step builds its program, so it has no `sources`, and no control."""

    names = rf"(?:\S+{SCOPE_MARK})?(?P<titles>(?:\w+/)?\w+(?:/\w+)?\.\w+(?:/\w+)?)"
    separator = r"\."
    definition = r"\s*(?:TYPED_)?TEST(?:_[FP])?\(\s*\w+,\s*(\w+)"

    def only(self, tests: Sequence[TestName]) -> list[str]:
        return [f"--gtest_filter={':'.join('.'.join(test.titles) for test in tests)}"]

    def skip(self, tests: Sequence[TestName]) -> list[str]:
        own = next((word for word in self.arguments if word.startswith("--gtest_filter=")), "--gtest_filter=")
        return [own + (":" if "-" in own.partition("=")[2] else "-") + self.only(tests)[0].partition("=")[2]]

    def alone(self, out: Path, tests: Sequence[TestName], times: int) -> Invocation:
        extra = ["--gtest_fail_fast=0", "--gtest_brief=0", "--gtest_repeat=1", "--gtest_output="]
        unsharded = {"GTEST_TOTAL_SHARDS": "1", "GTEST_SHARD_INDEX": "0"}
        return Invocation([*self.launcher, *self.arguments, *extra, *self.only(tests)], unsharded)


def is_gtest_program(word: str) -> bool:
    """Each such program holds the names of its flags, or of the library that does."""
    try:
        with Path(word).open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return content[:2] != b"#!" and b"\0" in content[:1024] and content.find(b"InitGoogleTest") >= 0
    except (OSError, ValueError):
        return False
