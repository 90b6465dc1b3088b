"""Finds what failed beside a log's main failure, so that a flaky test cannot excuse it."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from failsig.logs.findings import Finding, Kind, Step
from failsig.logs.generic import is_consequence, is_wrapper
from failsig.logs.messages import bare
from failsig.logs.scanning import Scan

ANOTHER_STEP = "Another step failed"

_TALLY = re.compile(
    r"[= ]*+\d+ (?:failed|passed|errors?)\b.* in [\d.]+ ?s|FAILED \((?:failures|errors)=|OK(?: \(|$)"
    r"|Tests run: \d+, Failures|\d+ tests? completed, |test result: |Summary \["
    r"|(?:FAIL|ok)\s+\S+\s+(?:[\d.]+s|\(cached)"
    r"|Tests:? +\d+ (?:failed|passed)|\d+ (?:examples|tests|runs|specs), |\d+% tests passed|\d+ FAILED TESTS?$"
)
_NEXT_COMMAND = ("+ ", "$ ")
_SIGNALS = r"Segmentation fault|Bus error|Illegal instruction|Floating point exception|Aborted"
_SHELL_SAW_A_CRASH = re.compile(rf"\S+: line \d+: +\d+ (?:{_SIGNALS})")
_CRASH = re.compile(rf"(?:\S+: line \d+: +\d+ )?(?:{_SIGNALS}|Killed)(?:$|:? +[\d(./]|  )")
_COVERAGE_GATE = re.compile(
    r"(?i)coverage failure: |required test coverage .{0,30}not reached|coverage .{0,80}(?:not me+t|below).{0,40}"
    r"(?:threshold|minimum)|coverage threshold .{0,60}not met|coverage checks have not been met"
)
_ONLY_LOGGED = re.compile(r"Exception ignored |--- Logging error|Exception in thread |Error in atexit")
_ABOUT_THE_TESTS = re.compile(r"(?i)\btests?\b|\bspecs?\b|test(?:s|ing)?:|pytest|surefire|failsafe")
_STATES_AN_ERROR = re.compile(r"(?i)(?:\S+ )?(?:error|fatal): ")
_LAST_WORDS = 5

_STEP_START, _CLEAN_UP = "##[group]Run ", "Post job cleanup"
_COLLECTS_RESULTS = re.compile(
    r"(?i)upload-artifact|codecov|coveralls|(?:junit|test|allure)[\w-]{0,12}(?:report|result|summary)"
    r"|\b(?:publish|upload|archive|collect|print|dump)[\w ./-]{0,30}(?:report|result|artifact|coverage|logs?\b|stats)"
)
_ONLY_PASSES_IT_ON = re.compile(r"(?:echo .*(?:&&|;) *)?(?:exit \d+|false)$|echo [^|&;>]*$")
_TAIL_LINES = 10


class FailedStep(NamedTuple):
    doubt: Finding
    """What to list if nothing else of the step is."""
    follows_up: bool
    """Its script collects results or restates an outcome, so an earlier failure explains it."""


def mark_separate(scan: Scan) -> None:
    """Marks the findings of a step with failed tests that cannot be the output of those tests."""
    last_tests = {finding.step: finding for finding in scan.findings if finding.kind is Kind.TEST}
    stops = {step: step.end - scan.window.offset if step else len(scan.lines) for step in last_tests}
    ends = {step: _end_of_tests(scan, test, stops[step]) for step, test in last_tests.items()}
    for finding in scan.findings:
        if finding.kind is Kind.TEST:
            continue
        # pytest-cov gives its verdict before the summary, and a shell reports a crash wherever it happens.
        finding.separate = bool(_COVERAGE_GATE.search(finding.message) or _SHELL_SAW_A_CRASH.match(finding.message))
        if finding.index > (end := ends.get(finding.step, len(scan.lines))):
            finding.separate |= _is_a_new_failure(scan, finding, end, stops[finding.step])


def _end_of_tests(scan: Scan, last_test: Finding, stop: int) -> int:
    """The runner's last tally, else the next command. `stop` if the tests may have run to the step's end."""
    if last_test.step is None and not scan.window.last:
        return stop
    after = range(last_test.index + 1, min(stop, len(scan.lines)))
    commands = (index for index in after if scan.lines[index].startswith(_NEXT_COMMAND))
    tally = next((index for index in reversed(after) if _TALLY.match(bare(scan.lines[index]))), None)
    return next(commands, stop) if tally is None else tally


def _is_a_new_failure(scan: Scan, finding: Finding, end_of_tests: int, stop: int) -> bool:
    if _CRASH.match(finding.message):
        return True
    if finding.index in scan.layout.annotated:
        # Reporters for GitHub repeat each test's error as an annotation.
        return False
    if finding.kind is Kind.EXCEPTION:
        # Interpreters print harmless traces as they shut down. A trace's heading is above its frames.
        above = range(finding.index - 1, max(finding.index - 200, -1), -1)
        heading = next((index for index in above if not scan.lines[index].startswith((" ", "Traceback"))), None)
        return heading is None or not _ONLY_LOGGED.match(scan.lines[heading])
    if stop - finding.end > _LAST_WORDS or _ABOUT_THE_TESTS.search(finding.message):
        return False
    # A plain line here is mostly a wrapper's own word for the failed tests, as in "Nightly build FAILED".
    commanded = any(line.startswith(_NEXT_COMMAND) for line in scan.lines[end_of_tests : finding.index])
    return finding.kind is not Kind.LINE or commanded or _STATES_AN_ERROR.match(finding.message) is not None


def failed_steps(scan: Scan) -> Iterator[FailedStep]:
    """Those of GitHub and Travis, without the clean-up. Other services may report one failure several times."""
    offset = scan.window.offset
    for step in scan.layout.steps:
        start, end = step.start - offset - 1, step.end - offset - 1
        on_github = end in scan.layout.annotated and not scan.lines[start].startswith(_CLEAN_UP)
        on_travis = scan.lines[start].startswith("$ ") and scan.lines[end].startswith('The command "')
        if not step.failed or not (on_github or on_travis):
            continue
        tail = [scan.lines[i] for i in range(max(end - _TAIL_LINES, start), end + 1) if i not in scan.layout.echoed]
        if any(is_consequence(bare(line)) for line in tail[-3:]):
            continue
        last = bare(scan.lines[end])
        message = last if is_wrapper(last) else ANOTHER_STEP
        doubt = Finding(Kind.LINE, end, end + 1, message, line_number=step.end, tail=tail, step=step)
        yield FailedStep(doubt, _follows_up(scan, step))


def _follows_up(scan: Scan, step: Step) -> bool:
    start = step.start - scan.window.offset - 1
    title = scan.window.lines[start].removeprefix(_STEP_START).removeprefix("$ ")
    if _COLLECTS_RESULTS.search(title[:300]):
        return True
    script = _script(scan, start)
    return bool(script) and all(_ONLY_PASSES_IT_ON.match(line) for line in script)


def _script(scan: Scan, start: int) -> Sequence[str]:
    script: list[str] = []
    index = start + 1
    while index in scan.layout.echoed and not scan.window.lines[index].startswith("shell: "):
        script.append(scan.window.lines[index].strip())
        index += 1
    return [line for line in script if line and not line.startswith("#")]
