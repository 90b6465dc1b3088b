"""Jest."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

from failsig.logs.findings import SCOPE_MARK, Finding, Kind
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
from failsig.runners.base import (
    CannotSelect,
    Invocation,
    Outcome,
    Results,
    Runner,
    TestName,
    escaped,
    files_with,
    has_flag,
    json_lines,
    scopes,
    text_of,
    without,
)
from failsig.runners.console import LIMIT_REACHED, Console, Habit
from failsig.support.lazy_patterns import regex

CONSOLE = Console(
    "Jest",
    tally=r"Tests: +(?:\d+ \w+, )*\d+ total",
    progress=r"(?:PASS|FAIL) +\S.*\.[cm]?[jt]sx?\b|[✓✔](?<=  .) ",
    stops=((LIMIT_REACHED, r"Test Suites: .*\b\d+ of \d+ total"),),
    stop_option=("--bail", r" (--bail)(?=\s|=(?!false|0))"),
    retry=(" RETRY 1", r"\n *RETRY 1\n"),
)
FILES = Console("Jest and Vitest", tally=r"Test (?:Suites:|Files ) +\d+ .*", habits=Habit.OUTER)

_JEST_FILE = regex(r"\s*FAIL +((?:\S+ +)??\S+\.[cm]?[jt]sx?)\b")
_JEST_NEXT = regex(r"\s*(?:(?:PASS|FAIL) +\S|Test Suites: | ?LOGGING RETRY)")
JS_FILE = r"[\w.][^\s]*\.[cm]?[jt]sx?"
JS_DEFINITION = r"""\s*(?:it|test)(?:\.\w+)*\(\s*(["'`])(.+?)\1"""
_SELECTING = r"-t|--testNamePattern|--test-name-pattern|--shard|--reporter|--outputFile(?:\.\w+)?"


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


class Jest(Runner):
    program = r"jest(?:\.js)?"
    # A project's name may stand before the file.
    names = (
        rf"(?:(?:\S+ (?::: )?)??(?P<scope>{JS_FILE})(?:{SCOPE_MARK}| > |$))?"
        rf"(?P<titles>(?(scope)\S.*|(?!.*{SCOPE_MARK}|\S+\.py::|\S*\*$)\w.*))?"
    )
    separator = " [>›] "
    sources = r"\.(?:[cm]?[jt]sx?|vue|svelte|s?css|snap)"
    definition = JS_DEFINITION
    joints: ClassVar[tuple[str, str]] = (SCOPE_MARK, " › ")
    """After the file, and between the titles."""

    def only(self, tests: Sequence[TestName]) -> list[str]:
        return [f"--testNamePattern=^(?:{_titles(tests)})$"]

    def skip(self, tests: Sequence[TestName]) -> list[str]:
        return [f"--testNamePattern=^(?!(?:{_titles(tests)})$)"]

    def cannot_skip(self, test: TestName) -> str:
        """The pattern takes no file."""
        files = [file.as_posix() for file in files_with(r"\.[cm]?[jt]sx?", test.titles)]
        others = [file for file in files if not file.endswith(test.scope)] if test.scope else files[1:]
        return f"{others[0]} may have a test of the same title" if others else ""

    def whole(self, out: Path, skipped: Sequence[TestName]) -> Invocation:
        if skipped and has_flag(self.arguments, "-t|--testNamePattern"):
            raise CannotSelect("the command has a pattern of its own")
        words = super().whole(out, skipped).words
        return Invocation([*words, *([] if self._has_own_report() else self._report(out))])

    def alone(self, out: Path, tests: Sequence[TestName], times: int) -> Invocation:
        # The number after --bail is optional.
        pairs = zip(["", *self.arguments], self.arguments, strict=False)
        arguments = [word for before, word in pairs if not (before == "--bail" and word.isdecimal())]
        arguments = without(arguments, r"-b|--bail|--json|--coverage(?:\.enabled)?|--collectCoverage", _SELECTING)
        return Invocation([*self.launcher, *arguments, *self._narrowing(tests), *self.only(tests), *self._report(out)])

    def results(self, out: Path, log: Path, folder: Path) -> Results | None:
        outcomes = []
        for file in (file for report in json_lines(out / "report.json") for file in report["testResults"]):
            path = Path(os.path.relpath(file["name"], folder.resolve())).as_posix()
            for test in file["assertionResults"]:
                name = (
                    path + self.joints[0] + self.joints[1].join(filter(None, [*test["ancestorTitles"], test["title"]]))
                )
                status: Any = test["status"] if test["status"] in ("passed", "failed") else "skipped"
                errors = [("", text) for text in test["failureMessages"] or ()] if status == "failed" else []
                outcomes.append(Outcome(name, status, errors))
            if file["status"] == "failed" and all(test["status"] != "failed" for test in file["assertionResults"]):
                outcomes.append(Outcome(path, "failed", [("", file["message"])]))
        return Results(outcomes) if outcomes else None

    def doubt(self, copy: Path, changed: Sequence[str], loaded: Sequence[str]) -> str:
        """The copy shares the checkout's node_modules, which links the packages of a workspace to the checkout."""
        for folder in {folder for file in changed for folder in (copy / file).parents if folder.is_relative_to(copy)}:
            name = re.search(r'"name"\s*:\s*"([^"]+)"', text_of(folder / "package.json"))
            if name and any(any(copy.glob(f"{'*/' * depth}node_modules/{name[1]}")) for depth in range(3)):
                return f"{name[1]} is also installed in node_modules"
        return ""

    def _has_own_report(self) -> bool:
        return has_flag(self.arguments, "--json|--outputFile|--listTests|--showConfig|--version|-v|--")

    def _report(self, out: Path) -> list[str]:
        return ["--json", f"--outputFile={out / 'report.json'}"]

    def _narrowing(self, tests: Sequence[TestName]) -> list[str]:
        return ["--bail=0", "--coverage=false", *map(escaped, scopes(tests))]


def _titles(tests: Sequence[TestName]) -> str:
    """Most runners join nested titles with a space, and some versions of Vitest with ">"."""
    return "|".join(dict.fromkeys(" (?:[>›] )?".join(map(escaped, test.titles)) for test in tests))
