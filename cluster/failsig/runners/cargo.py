"""`cargo test` and nextest, which runs the same programs; panics, and Cargo's own errors."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path

from failsig.logs.findings import SCOPE_MARK, Finding, Kind, Role
from failsig.logs.generic import is_wrapper
from failsig.logs.messages import first_sentence
from failsig.logs.parsers.base import (
    LONG_REACH,
    Findings,
    Head,
    Lines,
    end_of_block,
    line_at,
    parser,
    until,
)
from failsig.runners.base import (
    CannotSelect,
    Invocation,
    Runner,
    TestName,
    files_with,
    has_flag,
    split_at,
    text_of,
    without,
)
from failsig.runners.console import NOT_RUN, Console, Habit
from failsig.support.lazy_patterns import regex

CONSOLE = Console("cargo test", tally=r"test result: .*", start=r"running \d+ tests?$", habits=Habit.COUNTS_ATTEMPTS)
NEXTEST = Console(
    "nextest",
    tally=r"Summary \[ *[\d.]+s\] [\d/]+ tests? run: .*",
    start=r"Starting \d+ tests? across ",
    stops=((NOT_RUN, r"warning: \d+/\d+ tests? w(?:as|ere) not run"),),
    retry=("TRY 2 ", r"TRY 2 [A-Z]"),
)

PANIC = regex(r"\s*+thread '([^']*)'(?: \(\d+\))? panicked at (?:'(.*?)(?:', \S+:\d+:\d+)?$|\S+$)")
_OUTPUT_END = regex(r"\s*(?:---- .* stdout ----|failures:)$")
_NEXTEST_NAME = r"\[ *[\d.>]+s\] (?:\([ \d/─]+\) )?(\S+) +(\S+)$"
_NEXTEST_OUTPUT = regex(r"\s*(?:(?:stdout|stderr|output) ───|(?:---|────) (?:TRY \d+ )?STD(?:OUT|ERR):)")
_NEXTEST_STATUS = regex(r"\s*(?:TRY \d+ )?[A-Z][A-Za-z]+ \[[ >]*[\d.]+s\]")
_LONG_COMMAND = regex(r"`(\S++) [^`]{80,}+`?")
_KEEP_GOING = "--no-fail-fast"
_FILTERSETS = "-E|--filterset|--filter-expr"


def panic_message(lines: Lines, index: int, head: Head) -> str:
    return first_sentence([head[2] or "", *lines[index + 1 : index + 5]])


@parser("stdout", r"\s*+---- (.+) stdout ----$")
def cargo_test_output(lines: Lines, index: int, head: Head) -> Findings:
    end = until(lines, index + 1, _OUTPUT_END, LONG_REACH)
    focus = until(lines, index + 1, PANIC, reach=end - index - 1)
    if panic := PANIC.match(line_at(lines, focus)):
        yield Finding(Kind.TEST, index, end, panic_message(lines, focus, panic), head[1], head[1], focus=focus)
    else:
        yield Finding(Kind.TEST, index, end, first_sentence(lines[index + 1 : end]), head[1], head[1])


@parser("panicked", PANIC.pattern)
def rust_panic(lines: Lines, index: int, head: Head) -> Findings:
    """It is a test's failure only if that test is reported as failed: tests may expect a panic."""
    yield Finding(Kind.EXCEPTION, index, index + (1 if head[2] else 2), panic_message(lines, index, head), key=head[1])


@parser("overflowed", r"thread '([^']*)'(?: \(\d+\))? (has overflowed its stack)")
def rust_stack_overflow(lines: Lines, index: int, head: Head) -> Findings:
    """A test's thread has the test's name."""
    test = "" if head[1] in ("main", "<unknown>") else head[1]
    yield Finding(Kind.FAULT, index, index + 2, f"The thread {head[2]}", test, stops="the tests' process crashed")


@parser("failed", r"\s*+test (\S.*) \.\.\. FAILED$")
def cargo_test_progress(lines: Lines, index: int, head: Head) -> Findings:
    yield Finding(Kind.TEST, index, index + 1, "", head[1], head[1], Role.MENTION)


@parser(
    "fail timeout sigsegv sigabrt sigkill flky",
    rf"\s*+(?:TRY \d+ )?(FAIL|TIMEOUT|SIG[A-Z]+|FLKY-FL \d+/\d+) {_NEXTEST_NAME}",
)
def nextest_result(lines: Lines, index: int, head: Head) -> Findings:
    signal = "" if head[1].startswith("F") else head[1]
    if not _NEXTEST_OUTPUT.match(line_at(lines, index + 1) or line_at(lines, index + 2)):
        yield Finding(Kind.TEST, index, index + 1, signal, head[3], head[3], Role.MENTION, scope=head[2])
        return
    end = until(lines, index + 1, _NEXTEST_STATUS, LONG_REACH)
    focus = until(lines, index + 1, PANIC, reach=end - index - 1)
    if panic := PANIC.match(line_at(lines, focus)):
        yield Finding(
            Kind.TEST, index, end, panic_message(lines, focus, panic), head[3], head[3], focus=focus, scope=head[2]
        )
    else:
        yield Finding(Kind.TEST, index, end, signal, head[3], head[3], scope=head[2])


@parser("try flaky", rf"\s*+(?:TRY \d+ PASS|FLAKY \d+/\d+) {_NEXTEST_NAME}")
def nextest_retry(lines: Lines, index: int, head: Head) -> Findings:
    yield Finding(Kind.RECOVERED, index, index + 1, test=head[2], scope=head[1])


@parser("error", r"[eE]rror: .*")
def error_chain(lines: Lines, index: int, head: Head) -> Findings:
    """Cargo and anyhow list the causes under the error, the root last."""
    position, root = index + 2, ""
    end = index
    while line_at(lines, position) == "Caused by:" and position < index + 100:
        end = end_of_block(lines, position)
        causes = [line.strip() for line in lines[position + 1 : end] if line]
        named = [
            cause for cause in causes if re.search(r"(?i)error|panicked|not found", cause) and "cargo:" not in cause
        ]
        root = next(iter(named or causes), root)
        position = end + 1
    root = _LONG_COMMAND.sub(r"`\1`", root)
    if root and not is_wrapper(root):
        yield Finding(Kind.BUILD, index, end, f"{head[0]}: {root}")


def cargo_stop(text: str, so_far: str) -> str:
    """Whether it left targets out shows only at its end, which may lie in a later part of the log."""
    if re.search(r"\nerror: \d+ targets? failed", text):
        return ""
    stopped = "\nerror: test failed, to rerun pass" in text
    return "cargo test stops at the first target that fails, unless it is given --no-fail-fast" if stopped else so_far


class CargoTest(Runner):
    program = r"cargo(?: \+\S+)? test"
    # A documentation test does not fit, since rustdoc would split its name at the spaces.
    names = rf"(?:(?P<scope>\w[\w:/-]*){SCOPE_MARK})?(?P<titles>\w+(?:::\w+)*)(?: - should panic)?"
    separator = "::"
    sources = r"\.rs|Cargo\.(?:toml|lock)"
    definition = r"\s*(?:#\[\S+\] )?(?:pub )?(?:async )?fn (\w+)"

    def only(self, tests: Sequence[TestName]) -> list[str]:
        return ["--", "--exact", *map(_path, tests)]

    def skip(self, tests: Sequence[TestName]) -> list[str]:
        return ["--", "--exact", *(word for test in tests for word in ("--skip", _path(test)))]

    def cannot_skip(self, test: TestName) -> str:
        files = files_with(r"\.rs", [f"fn {test.titles[-1]}(", "test]"])
        own = [file for file in files if all(title in f"{file} {text_of(file)}" for title in test.titles)]
        return "another crate may have a test of the same path" * (len(own) > 1)

    def whole(self, out: Path, skipped: Sequence[TestName]) -> Invocation:
        own, for_tests = split_at(self.arguments, "--")
        # Without --exact, which would also apply to the user's own filter. The tests that then ran are counted.
        skips = [word for test in skipped for word in ("--skip", _path(test))]
        return Invocation([*self.launcher, *own, *(["--", *for_tests, *skips] if for_tests or skips else [])])

    def alone(self, out: Path, tests: Sequence[TestName], times: int) -> Invocation:
        own, for_tests = split_at(without(self.arguments, f"{_KEEP_GOING}|--exact|-q|--quiet"), "--")
        return Invocation([*self.launcher, _KEEP_GOING, *own, *self.only(tests), *for_tests])

    def defined(self, file: Path, title: str, passed: Collection[str], log: Path) -> list[TestName]:
        """Its names have modules, and no file."""
        return [name for text in passed if title in text and (name := self.name(text)) and name.titles[-1] == title]

    def variables_in(self, copy: Path, changed: Sequence[str]) -> dict[str, str]:
        return {"CARGO_TARGET_DIR": str(copy / "target")}


class Nextest(CargoTest):
    program = r"cargo(?: \+\S+)? nextest (?:run|r)"

    def only(self, tests: Sequence[TestName]) -> list[str]:
        return ["-E", _filterset(tests)]

    def skip(self, tests: Sequence[TestName]) -> list[str]:
        return ["-E", f"not ({_filterset(tests)})"]

    def cannot_skip(self, test: TestName) -> str:
        return "" if test.scope else super().cannot_skip(test)

    def whole(self, out: Path, skipped: Sequence[TestName]) -> Invocation:
        if skipped and has_flag(self.arguments, _FILTERSETS):
            raise CannotSelect("filtersets add up, and the command has its own")
        return Invocation([*self.launcher, *(self.skip(skipped) if skipped else ()), *self.arguments])

    def alone(self, out: Path, tests: Sequence[TestName], times: int) -> Invocation:
        options = f"{_FILTERSETS}|--partition|--max-fail|--retries|--status-level"
        arguments = without(self.arguments, "--(?:no-)?fail-fast|--n?ff", options)
        return Invocation(
            [*self.launcher, _KEEP_GOING, "--retries=0", "--status-level=pass", *self.only(tests), *arguments]
        )

    def doubt(self, copy: Path, changed: Sequence[str], loaded: Sequence[str]) -> str:
        return "an earlier step built the tests" * has_flag(self.arguments, "--archive-file|--binaries-metadata")


def _path(test: TestName) -> str:
    return "::".join(test.titles)


def _filterset(tests: Sequence[TestName]) -> str:
    return " | ".join(f"binary_id(={own.scope}) & " * bool(own.scope) + f"test(={_path(own)})" for own in tests)
