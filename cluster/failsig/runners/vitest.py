"""Vitest."""

import os
from collections.abc import Sequence
from pathlib import Path

from failsig.logs.findings import Finding, Kind
from failsig.logs.parsers.base import (
    Findings,
    Head,
    Lines,
    parser,
    until,
)
from failsig.logs.parsers.traces import read_error
from failsig.runners.base import TestName, has_flag, scopes, text_of
from failsig.runners.console import Console, numbers_in
from failsig.runners.jest import Jest
from failsig.support.lazy_patterns import regex

CONSOLE = Console(
    "Vitest",
    tally=r"Tests  +(?:no tests|\d+ \w+.*\(\d+\))",
    start=r"RUN  v\d",
    # The tally ends with the number of tests that it meant to run.
    falls_short=lambda tally, _: tally.endswith(")") and sum(numbers_in(tally)[:-1]) < numbers_in(tally)[-1],
    other_error=r"Errors  +\d+ errors?$",
    retry=("(retry x", r"\(retry x\d"),
)

_VITEST_HEAD = regex(r"\s*+FAIL ++(?:\|?([^\s|]++)\|? ++(?!>|\[))?(\S+\.\w+(?: > .*| \[ .* \]))$")
_NOT_VITEST_HEAD = regex(r"(?!\s*FAIL )")
_VITEST_END = regex(r"\s*(?:⎯{3}|FAIL |Test Files )")


@parser("fail", _VITEST_HEAD.pattern)
def vitest_test(lines: Lines, index: int, head: Head) -> Findings:
    """Tests that failed alike are listed together, above one error."""
    start = until(lines, index + 1, _NOT_VITEST_HEAD)
    end = until(lines, start, _VITEST_END, reach=100)
    error = read_error(lines, start, end)
    for position in range(index, start):
        if test := _VITEST_HEAD.match(lines[position]):
            yield Finding(
                Kind.TEST, position, end, error.message, test[2].partition(" [ ")[0], focus=start, scope=test[1] or ""
            )


class Vitest(Jest):
    program = r"vitest(?:\.mjs)?"
    joints = (" > ", " > ")

    def _has_own_report(self) -> bool:
        """A reporter on the command line takes the place of those in the configuration."""
        configured = any("reporters" in text_of(file) for file in Path().glob("vite*.config.*"))
        flags = r"--reporter|--outputFile.*|-c|--config|-r|--root|--version|-v|--|list|bench|init"
        return configured or has_flag(self.arguments, flags)

    def _report(self, out: Path) -> list[str]:
        usual = ["default", *["github-actions"] * bool(os.environ.get("GITHUB_ACTIONS"))]
        return [*(f"--reporter={name}" for name in (*usual, "json")), f"--outputFile.json={out / 'report.json'}"]

    def _narrowing(self, tests: Sequence[TestName]) -> list[str]:
        return ["--bail=0", "--coverage.enabled=false", *scopes(tests)]
