"""Playwright. It numbers its reports, as those in `numbered` do."""

import re
from collections.abc import Sequence
from pathlib import Path

from failsig.logs.findings import Finding, Kind
from failsig.logs.parsers.base import (
    Findings,
    Head,
    Lines,
    end_of_block,
    parser,
)
from failsig.runners.base import EVENTS, HOOKS, Invocation, Runner, TestName, escaped, without
from failsig.runners.console import INTERRUPTED, LIMIT_REACHED, NOT_RUN, Console
from failsig.runners.jest import JS_DEFINITION, JS_FILE
from failsig.support.lazy_patterns import regex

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

_PLAYWRIGHT_POSITION = regex(r":\d+:\d+(?= ›)")


def playwright_name(title: str) -> str:
    """Without the test's line and column, which any edit above it changes."""
    return _PLAYWRIGHT_POSITION.sub("", title.strip(" ─="))


@parser("flaky", r"\s++\d+ flaky$")
def playwright_flakes(lines: Lines, index: int, head: Head) -> Findings:
    end = end_of_block(lines, index)
    for position in range(index + 1, end):
        yield Finding(Kind.RECOVERED, position, end, test=playwright_name(lines[position]))


class Playwright(Runner):
    """Its tests drive a server that an earlier step may have built, so it has no `sources`, and no control."""

    program = r"playwright test"
    names = rf"(?:\[[^\]]*\] › )?(?P<scope>{JS_FILE})(?: › (?P<titles>.+))?"
    separator = " › "
    definition = JS_DEFINITION

    def only(self, tests: Sequence[TestName]) -> list[str]:
        return [f"--grep={_pattern(tests)}"]

    def skip(self, tests: Sequence[TestName]) -> list[str]:
        return [f"--grep-invert={_pattern(tests)}"]

    def whole(self, out: Path, skipped: Sequence[TestName]) -> Invocation:
        return Invocation(super().whole(out, skipped).words, _listening(out))

    def alone(self, out: Path, tests: Sequence[TestName], times: int) -> Invocation:
        arguments = without(self.arguments, "-x|--last-failed", "-g|--grep|--shard|--reporter|--output")
        extra = ["--retries=0", "--max-failures=0", "--reporter=list", f"--output={out / 'traces'}"]
        return Invocation([*self.launcher, *arguments, *extra, *self.only(tests)], _listening(out))


def _listening(out: Path) -> dict[str, str]:
    return {"PW_TEST_REPORTER": str(HOOKS / "playwright.cjs"), "FAILSIG_EVENTS": str(out / EVENTS)}


def _pattern(tests: Sequence[TestName]) -> str:
    """Playwright matches the project, the file from its folder of tests, the titles and the tags, joined by spaces."""

    def one(test: TestName) -> str:
        project = re.match(r"\[(.*?)\] › ", test.text)
        titles = r"(?: @\S+)* ".join(escaped(re.sub(r"(?: @\S+)+$", "", title)) for title in test.titles)
        return rf"^ *{escaped(project[1]) + ' ' if project else ''}(?:\S*/)?{escaped(Path(test.scope).name)} {titles}"

    return rf"(?:{'|'.join(dict.fromkeys(map(one, tests)))})(?: @\S+)*$"
