"""Gradle."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from failsig.logs.findings import Finding, Kind
from failsig.logs.generic import is_wrapper
from failsig.logs.parsers.base import (
    REACH,
    Findings,
    Head,
    Lines,
    before,
    line_at,
    parser,
    until,
)
from failsig.logs.parsers.traces import read_error
from failsig.runners.base import HOOKS, MAY_DEPLOY, Invocation, Runner, TestName, files_with, has_flag, text_of, without
from failsig.runners.console import Console, Habit
from failsig.runners.maven import JVM_DEFINITION, JVM_SOURCES
from failsig.support.lazy_patterns import regex

CONSOLE = Console(
    "Gradle",
    tally=r"\d+ tests? completed, \d+ failed",
    habits=Habit.COUNTS_ATTEMPTS | Habit.TWO_STREAMS,
    progress=r"> Task :",
    other_error=r"> Process '.*' finished with non-zero|> Task \S*:(?![^:\s]*(?i:test|e2e|spec))[^:\s]+ FAILED",
)
BUILD = Console("Gradle", tally=r"BUILD (?:FAILED|SUCCESSFUL) in ", habits=Habit.BUILD)

_UNINDENTED = regex(r"\S")
_GRADLE_END = regex(r"\* (?:Try|What went|Exception is|Get more help)|={20}|BUILD FAILED")
_GRADLE_FAILED_TEST = r"(\S.{0,300}? > .{1,400}) FAILED$"
# Gradle's progress and its failed tests, on stdout, can land inside its report, on stderr.
_GRADLE_HEADING = regex(rf"(?!> Task |{_GRADLE_FAILED_TEST})\S")
_GRADLE_TASK = regex(r"> Task (\S+)")
_GRADLE_CAUSE = regex(r"\s*> (?!Task )(.*)")
_INDENTED_ERROR = regex(r" {4}[\w.$]+(?:Error|Exception|Failure)\b")


@parser("failed", rf"(?!> Task){_GRADLE_FAILED_TEST}")
def gradle_test(lines: Lines, index: int, head: Head) -> Findings:
    start = until(lines, index + 1, _INDENTED_ERROR, reach=3)
    start = start if _INDENTED_ERROR.match(line_at(lines, start)) else index + 1
    end = until(lines, start, _UNINDENTED)
    error = read_error(lines, start, end)
    yield Finding(Kind.TEST, index, end, error.message, head[1], focus=error.focus)
    # The retry plugin runs it again within its task.
    task = before(lines, index, _GRADLE_TASK)
    for position in range(end, min(end + REACH, len(lines))):
        if lines[position] == f"{head[1]} PASSED":
            yield Finding(Kind.RECOVERED, index, end, test=head[1])
        if lines[position] == f"{head[1]} PASSED" or (
            (other := _GRADLE_TASK.match(lines[position])) and (not task or other[1] != task[1])
        ):
            break


@parser("wrong", r"\* What went wrong:")
def gradle_failure(lines: Lines, index: int, head: Head) -> Findings:
    end = until(lines, index + 1, _GRADLE_END, reach=REACH // 4)
    for position in range(index + 1, end):
        if test := gradle_test.head.match(lines[position]):
            yield from gradle_test.read(lines, position, test)
    start = until(lines, index + 1, _GRADLE_HEADING)
    if start >= end:
        return
    causes = [(n, match[1]) for n in range(start + 1, end) if (match := _GRADLE_CAUSE.match(lines[n]))]
    message = lines[start]
    if causes:
        position, cause = max(causes, key=lambda found: lines[found[0]].index(">"))
        if is_wrapper(cause):
            yield Finding(Kind.NOISE, index, end)
            return
        message = f"{message} {cause} {line_at(lines, position + 1).strip() if position + 1 < end else ''}".strip()
    yield Finding(Kind.BUILD, start, end, message)


class Gradle(Runner):
    program = r"gradlew?(?:\.bat)?"
    # As its console names a test, or as its reports do. A display name selects nothing.
    names = r"(?:\w+\.)*?(?P<scope>[A-Z][\w$]*)(?: > |\.)(?P<titles>\w+(?:\[[\w :=.-]+\])?)(?:\([\w, ]*\))?"
    sources = JVM_SOURCES + r"|\.gradle(?:\.kts)?"
    definition = JVM_DEFINITION
    needs_one_stream = True

    def only(self, tests: Sequence[TestName]) -> list[str]:
        return [word for test in tests for word in ("--tests", _filter(test))]

    def skip(self, tests: Sequence[TestName]) -> list[str]:
        return _listing("skip", tests)

    def cannot_skip(self, test: TestName) -> str:
        files = files_with(rf"^{re.escape(test.scope)}\.\w+", [test.titles[0].partition("[")[0]])
        return "several classes of its name have this test" * (len(files) > 1 and _filter(test)[0].isupper())

    def alone(self, out: Path, tests: Sequence[TestName], times: int) -> Invocation:
        flags = r"-q|--quiet|-w|--warn|--fail-fast|--continue|--rerun-tasks|[\w:-]*\bclean"
        return Invocation(
            [*self.launcher, *without(self.arguments, flags, "--tests"), "--continue", *_listing("only", tests)]
        )

    def defined(self, file: Path, title: str, passed: Collection[str], log: Path) -> list[TestName]:
        """Its console names no test that passed."""
        is_test = re.search(rf"@\w*Test\b[^{{}};]*\b{re.escape(title)}\(", text_of(file))
        chosen = has_flag(self.arguments, "--tests")
        return [TestName(f"{file.stem} > {title}", file.stem, (title,))] if is_test and not chosen else []

    def may_deploy(self, log: Path) -> bool:
        tasks = (word.rpartition(":")[2] for word in self.arguments if not word.startswith("-"))
        return any(MAY_DEPLOY.match(task) for task in tasks)


def _filter(test: TestName) -> str:
    """Gradle takes a filter that starts with a capital for a class in any package."""
    return f"{test.text.partition(test.scope)[0]}{test.scope}.{test.titles[0]}"


def _listing(use: str, tests: Sequence[TestName]) -> list[str]:
    return ["--init-script", str(HOOKS / "select.init.gradle"), f"-Pfailsig.{use}={','.join(map(_filter, tests))}"]
