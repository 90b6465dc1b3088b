"""`dotnet test`."""

import re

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
from failsig.runners.console import INTERRUPTED, Console

CONSOLE = Console(
    "dotnet test",
    tally=r"(?:Passed|Failed|Skipped)! +- Failed: .*|Total tests: \d.*(?:\n +(?:Passed|Failed|Skipped): \d+)*"
    r"|Test summary: total: .*|No test (?:is available|matches)",
    start=r"Starting test execution",
    stops=((INTERRUPTED, r"Test Run (?:Aborted|Canceled)"),),
)

_DOTNET_END = re.compile(r"\s*(?:Stack Trace:|Failed[ !]|Passed[ !]|Skipped |Total tests)")
_NOT_A_DOTNET_FRAME = re.compile(r"(?!\s*(?:at |--- ?End of|-----))")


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
