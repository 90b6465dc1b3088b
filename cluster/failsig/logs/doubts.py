"""Finds what failed beside a log's main failure, so that a flaky test cannot excuse it."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from failsig.logs.cleaning import abridge
from failsig.logs.findings import Finding, Kind, Step
from failsig.logs.generic import is_consequence
from failsig.logs.messages import bare
from failsig.logs.scan import Scan
from failsig.logs.selection import identity

_STEP_START, _CLEAN_UP = "##[group]Run ", "Post job cleanup"
_COLLECTS_RESULTS = re.compile(
    r"(?i)upload-artifact|codecov|coveralls|(?:junit|test|allure)[\w-]{0,12}(?:report|result|summary)"
    r"|\b(?:publish|upload|archive|collect|print|dump)[\w ./-]{0,30}(?:report|result|artifact|coverage|logs?\b|stats)"
)
_ONLY_PASSES_IT_ON = re.compile(r"(?:echo .*(?:&&|;) *)?(?:exit \d+|false)$|echo [^|&;>]*$")
_COMMAND_FAILED = re.compile(
    r"\*\*\* .*Error \d|[eE]xit(?:ed with)?(?: code| status)?:? [1-9]|\bFAILED\W*$|^Failed in branch"
)
_QUOTED_CHARS = 120


class FailedStep(NamedTuple):
    end: int
    title: str
    follows_up: bool
    """It collects results or restates an outcome, so an earlier failure explains it."""


def failed_steps(scan: Scan) -> Iterator[FailedStep]:
    """Those of GitHub and Travis, without the clean-up. Other services may report one failure several times."""
    offset, lines = scan.window.offset, scan.window.lines
    for step in scan.layout.steps:
        start, end = step.start - offset - 1, step.end - offset - 1
        on_github = end in scan.layout.annotated and not lines[start].startswith(_CLEAN_UP)
        on_travis = start in scan.layout.commands and lines[start].startswith("$ ")
        if step.failed and (on_github or on_travis):
            named = start in scan.layout.commands
            title = lines[start].removeprefix(_STEP_START).removeprefix("$ ") if named else f"line {step.end}"
            yield FailedStep(step.end, title, _follows_up(scan, step, title))


def _follows_up(scan: Scan, step: Step, title: str) -> bool:
    start, end = step.start - scan.window.offset - 1, step.end - scan.window.offset
    if _COLLECTS_RESULTS.search(title[:300]) or any(
        is_consequence(bare(line)) for line in scan.lines[max(end - 3, start) : end]
    ):
        return True
    script: list[str] = []
    while (start := start + 1) in scan.layout.echoed and not scan.window.lines[start].startswith("shell: "):
        script.append(scan.window.lines[start].strip())
    script = [line for line in script if line and not line.startswith("#")]
    return bool(script) and all(_ONLY_PASSES_IT_ON.match(line) for line in script)


def unexplained_steps(
    steps: Sequence[FailedStep], findings: Sequence[Finding], chosen: Sequence[Finding]
) -> Iterator[str]:
    """A clause for each failed step that nothing in `chosen` accounts for."""
    listed = {identity(finding) for finding in chosen}
    # A step that runs the same thing again fails with what is already listed.
    explained = {finding.step.end for finding in [*findings, *chosen] if finding.step and identity(finding) in listed}
    first = min((finding.line_number for finding in chosen), default=None)
    for step in steps:
        if first is not None and step.end not in explained and not (step.follows_up and first < step.end):
            yield f"the step `{abridge(step.title, _QUOTED_CHARS)}` failed too, with no cause that could be read"


def failed_commands(scan: Scan) -> Iterator[Finding]:
    """The lines in which a wrapper, such as make or a script, reports that what it ran has failed."""
    for index in scan.generic:
        retried = b"retry" in b" ".join(scan.spelled[index : index + 3])
        if index in scan.window.own and not retried and _COMMAND_FAILED.search(text := bare(scan.lines[index])):
            yield scan.locate(Finding(Kind.LINE, index, index + 1, text))


def unexplained_commands(commands: Iterable[Finding], chosen: Sequence[Finding]) -> Iterator[str]:
    """Beside failed tests, a clause for each failed command that has no failure of its own.

    After a failure come the wrappers around it, each in other words. One wrapper that speaks twice ran two commands.
    """
    failures = sorted(finding.line_number for finding in chosen)
    with_tests = {finding.step for finding in chosen if finding.kind is Kind.TEST}
    latest: dict[tuple[Step | None, str], Finding] = {}
    for command in commands:
        wrapper = command.step, " ".join(command.message.split()[:2])
        earlier, latest[wrapper] = latest.get(wrapper), command
        since = earlier.line_number if earlier else command.step.start if command.step else 0
        is_repeat = earlier is not None and earlier.message == command.message
        explained = bisect_left(failures, since) < bisect_left(failures, command.line_number)
        if command.step in with_tests and not is_repeat and not explained:
            yield f"the log also says `{abridge(command.message, _QUOTED_CHARS)}`, with no cause that could be read"
