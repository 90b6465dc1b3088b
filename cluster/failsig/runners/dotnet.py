"""`dotnet test`."""

from collections.abc import Sequence
from pathlib import Path

from failsig.logs.findings import Finding, Kind
from failsig.logs.messages import first_sentence
from failsig.logs.parsers.base import (
    Findings,
    Head,
    Lines,
    line_at,
    parser,
    until,
)
from failsig.runners.base import CannotSelect, Invocation, Runner, TestName, has_flag, without
from failsig.runners.console import INTERRUPTED, Console
from failsig.support.lazy_patterns import regex

CONSOLE = Console(
    "dotnet test",
    tally=r"(?:Passed|Failed|Skipped)! +- Failed: .*|Total tests: \d.*(?:\n +(?:Passed|Failed|Skipped): \d+)*"
    r"|Test summary: total: .*|No test (?:is available|matches)",
    start=r"Starting test execution",
    stops=((INTERRUPTED, r"Test Run (?:Aborted|Canceled)"),),
)

_DOTNET_END = regex(r"\s*(?:Stack Trace:|Failed[ !]|Passed[ !]|Skipped |Total tests)")
_NOT_A_DOTNET_FRAME = regex(r"(?!\s*(?:at |--- ?End of|-----))")


@parser("failed", r"\s*+Failed +(?:([\w.]+(?:\(.*\))?)|(.+)(?= \[))(?: \[[<\d].{0,12}[ms]\])?$")
def dotnet_test(lines: Lines, index: int, head: Head) -> Findings:
    if line_at(lines, index + 1).strip() == "Error Message:":
        stop, test = until(lines, index + 2, _DOTNET_END), head[1] or head[2]
        end = until(lines, stop + 1, _NOT_A_DOTNET_FRAME) if "Stack Trace:" in line_at(lines, stop) else stop
        yield Finding(
            Kind.TEST,
            index,
            end,
            first_sentence(lines[index + 2 : stop]),
            test,
            test,
            focus=index + 2 if index + 2 < stop else None,
        )


class DotnetTest(Runner):
    program = "dotnet test"
    names = r"(?P<scope>(?:[A-Z]\w*[.+])*)(?P<titles>[A-Za-z]\w*(?:\(.*\))?)"
    sources = r"\.(?:[cf]s|vb)(?:proj)?|\.props"
    definition = r"\s*public (?:async )?(?:void|Task) (\w+)\("

    def only(self, tests: Sequence[TestName]) -> list[str]:
        return ["--filter", "|".join(dict.fromkeys(_condition(test, "=") for test in tests))]

    def skip(self, tests: Sequence[TestName]) -> list[str]:
        return ["--filter", "&".join(_condition(test, "!=") for test in tests)]

    def cannot_skip(self, test: TestName) -> str:
        return "a filter cannot name one case of a test" * ("(" in test.text)

    def whole(self, out: Path, skipped: Sequence[TestName]) -> Invocation:
        if skipped and has_flag(self.arguments, "--filter"):
            raise CannotSelect("the command has a filter of its own")
        return Invocation([*self.launcher, *(self.skip(skipped) if skipped else ()), *self.arguments])

    def alone(self, out: Path, tests: Sequence[TestName], times: int) -> Invocation:
        return Invocation([*self.launcher, *self.only(tests), *without(self.arguments, options="--filter|--collect")])

    def doubt(self, copy: Path, changed: Sequence[str], loaded: Sequence[str]) -> str:
        return "an earlier step built the tests" * has_flag(self.arguments, r"--no-build|.*\.dll")


def _condition(test: TestName, operator: str) -> str:
    """xUnit prints a test's full name, and NUnit and MSTest its method alone."""
    return f"{'FullyQualifiedName' if test.scope else 'Name'}{operator}{test.text.partition('(')[0]}"
