"""Playwright. It numbers its reports, as those in `numbered` do."""

import re

from failsig.logs.findings import Finding, Kind
from failsig.logs.parsers.base import (
    Findings,
    Head,
    Lines,
    end_of_block,
    parser,
)
from failsig.runners.console import INTERRUPTED, LIMIT_REACHED, NOT_RUN, Console

CONSOLE = Console(
    "Playwright",
    tally=r"\d(?<=  .)\d* (?:failed|flaky|passed|skipped)(?= \(|$)",
    start=r"Running \d+ tests? using \d+ worker",
    stops=(
        (LIMIT_REACHED, r"Testing stopped early"),
        (INTERRUPTED, r"Timed out waiting \d+s for"),
        (NOT_RUN, r"\d+ (?:did not run|interrupted)$"),
    ),
    other_error=r"\d+ errors? (?:was|were) not a part of any test",
    retry=("Retry #1 ", r"Retry #1 ─"),
)

_PLAYWRIGHT_POSITION = re.compile(r":\d+:\d+(?= ›)")


def playwright_name(title: str) -> str:
    """Without the test's line and column, which any edit above it changes."""
    return _PLAYWRIGHT_POSITION.sub("", title.strip(" ─="))


@parser("flaky", r"\s++\d+ flaky$")
def playwright_flakes(lines: Lines, index: int, head: Head) -> Findings:
    end = end_of_block(lines, index)
    for position in range(index + 1, end):
        yield Finding(Kind.RECOVERED, position, end, test=playwright_name(lines[position]))
