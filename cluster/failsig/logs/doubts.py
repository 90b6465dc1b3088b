"""Finds what failed beside a log's main failure, so that a flaky test cannot excuse it."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from failsig.logs.cleaning import abridge
from failsig.logs.commands import COLLECTS_RESULTS, not_reached
from failsig.logs.findings import Finding, Kind, Step
from failsig.logs.generic import is_consequence
from failsig.logs.messages import bare
from failsig.logs.scan import Scan
from failsig.logs.selection import identity
from failsig.logs.tallies import Meaning

_STEP_START, _CLEAN_UP = "##[group]Run ", "Post job cleanup"
_ONLY_PASSES_IT_ON = re.compile(r"(?:echo .*(?:&&|;) *)?(?:exit \d+|false)$|echo [^|&;>]*$")
_ACTION = re.compile(r"[\w.-]+/[\w./-]+@\S+$")
# Compose stops the other containers with a signal when the tests' container ends.
_COMMAND_FAILED = re.compile(
    r"(?!\S+ exited with code 1[34][37]$).*?(?:\*\*\* .*Error \d|[eE]xit(?:ed with)?(?: code| status)?:? [1-9]"
    r"|\bFAILED\W*$|^Failed in branch|Session \S+ failed)"
)
# What is left of a wrapper's line without the names in it.
_WRAPPERS_WORDS = re.compile(
    r"(?i)^\S*make(?:\[\d+\])?:|\b(?:exit|exited|code|status|failed|command|session|process|script|returned|completed|branch)\b"
)
_RUN_BROKE_OFF = re.compile(
    r"(?i)(?:the )?(?:\w+ )?(?:tests?|instrumentation) run(?:ner)? (?:has |was )?"
    r"(?:failed to complete|did not (?:complete|finish)|crashed|aborted|exited (?:early|unexpectedly))"
)
_QUOTED_CHARS = 120
_SAID_TWICE_WITHIN = 3


class FailedStep(NamedTuple):
    start: int
    end: int
    title: str
    follows_up: bool
    """It collects results or restates an outcome, so an earlier failure explains it."""


def failed_steps(scan: Scan) -> Iterator[FailedStep]:
    """Those of GitHub, Travis and CircleCI, without the clean-up. Other services may report a failure twice."""
    offset, lines = scan.window.offset, scan.window.lines
    for step in scan.layout.steps:
        start, end = step.start - offset - 1, step.end - offset - 1
        on_github = end in scan.layout.annotated and not lines[start].startswith(_CLEAN_UP)
        on_travis = start in scan.layout.commands and lines[start].startswith("$ ")
        if step.failed and (on_github or on_travis or lines[end].startswith("Exited with code")):
            named = start in scan.layout.commands
            title = lines[start].removeprefix(_STEP_START).removeprefix("$ ") if named else f"line {step.end}"
            script = _script(scan, start)
            yield FailedStep(step.start, step.end, title, _follows_up(title, script, scan.lines[start + 1 : end + 1]))


def why_unfinished(scan: Scan) -> str:
    """What shows in the output of any tool that work was left undone, as a clause."""
    offset = scan.window.offset
    for step in (step for step in scan.layout.steps if step.failed):
        start, end = step.start - offset - 1, step.end - offset
        echoed = list(takewhile(scan.layout.echoed.__contains__, range(start + 1, end)))
        tallies = sum(step.start < line <= step.end and own.meaning is Meaning.TALLY for line, own in scan.remarks)
        if clause := not_reached([scan.window.lines[n] for n in echoed], scan.lines[start:end], tallies):
            return clause
    for index in scan.troubled:
        if " run" in scan.lines[index].lower() and (crash := _RUN_BROKE_OFF.match(bare(scan.lines[index]))):
            return f"the log says `{crash[0]}`"
    return ""


def _script(scan: Scan, start: int) -> list[str]:
    script: list[str] = []
    while (start := start + 1) in scan.layout.echoed and not scan.window.lines[start].startswith("shell: "):
        script.append(scan.window.lines[start].strip())
    return [line for line in script if line and not line.startswith("#")]


def _follows_up(title: str, script: list[str], output: list[str]) -> bool:
    """A script that only sounds as if it collects results may be a check, if it has something of its own to say."""
    is_silent = not any(line and not line.startswith("##[") for line in output[:-1])
    if COLLECTS_RESULTS.search(title[:300]) and (_ACTION.match(title) or is_silent):
        return True
    passes_it_on = bool(script) and all(map(_ONLY_PASSES_IT_ON.match, script))
    return passes_it_on or any(is_consequence(bare(line)) for line in output[-3:])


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
        if index in scan.window.own and not retried and _COMMAND_FAILED.match(text := bare(scan.lines[index])):
            yield scan.locate(Finding(Kind.LINE, index, index + 1, text))


def unexplained_commands(
    commands: Iterable[Finding], findings: Sequence[Finding], chosen: Sequence[Finding]
) -> Iterator[str]:
    """Beside failed tests, a clause for each failed command that has no failure of its own.

    After a failure come the wrappers around it, each in other words. One wrapper that speaks twice ran two commands.
    """
    listed = {identity(finding) for finding in chosen}
    failures = sorted(finding.line_number for finding in findings if identity(finding) in listed)
    with_tests = {finding.step for finding in chosen if finding.kind is Kind.TEST}
    latest: dict[tuple[Step | None, str], Finding] = {}
    for command in commands:
        wrapper = command.step, " ".join(_WRAPPERS_WORDS.findall(command.message))
        earlier, latest[wrapper] = latest.get(wrapper), command
        since = earlier.line_number if earlier else command.step.start if command.step else 0
        is_repeat = earlier is not None and earlier.message == command.message
        # TeamCity ends every step in the same words.
        if command.message.startswith("Process exited") and command.line_number - since > _SAID_TWICE_WITHIN:
            is_repeat = False
        explained = bisect_left(failures, since) < bisect_left(failures, command.line_number)
        if command.step in with_tests and not is_repeat and not explained:
            yield f"the log also says `{abridge(command.message, _QUOTED_CHARS)}`, with no cause that could be read"
