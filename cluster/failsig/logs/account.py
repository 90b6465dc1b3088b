"""Holds what a log says of its own run against its failures, so that a flaky test cannot excuse what else failed."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, takewhile
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick, MatchKind

from failsig.logs.cleaning import abridge
from failsig.logs.complaints import MAY_HAVE_FAILED
from failsig.logs.findings import Finding, Kind, Role, Step
from failsig.logs.generic import is_consequence
from failsig.logs.messages import bare
from failsig.logs.results import Status
from failsig.logs.scan import Scan
from failsig.logs.scripts import left_out_of_shown, left_out_of_step
from failsig.logs.selection import identity
from failsig.logs.steps import COLLECTS_RESULTS
from failsig.logs.streaming import joined
from failsig.logs.tallies import Meaning, Remark, Remarks, Sessions
from failsig.records import Account
from failsig.runners.cargo import cargo_stop
from failsig.runners.console import Habit
from failsig.runners.known import CONSOLES
from failsig.support.lazy_patterns import regex

_STEP_START, _CLEAN_UP = "##[group]Run ", "Post job cleanup"
_ONLY_PASSES_IT_ON = regex(r"(?:echo .*(?:&&|;) *)?(?:exit \d+|false)$|echo [^|&;>]*$")
_ACTION = regex(r"[\w.-]+/[\w./-]+@\S+$")
# Compose stops the other containers with a signal when the tests' container ends.
_COMMAND_FAILED = regex(
    r"(?!\S+ exited with code 1[34][37]$).*?(?:\*\*\* .*Error \d|[eE]xit(?:ed with)?(?: code| status)?:? [1-9]"
    r"|\bFAILED\W*$|^Failed in branch|Session \S+ failed)"
)
# What is left of a wrapper's line without the names in it.
_WRAPPERS_WORDS = regex(
    r"(?i)^\S*make(?:\[\d+\])?:|\b(?:exit|exited|code|status|failed|command|session|process|script|returned|completed|branch)\b"
)
_RUN_BROKE_OFF = regex(
    r"(?i)(?:the )?(?:\w+ )?(?:tests?|instrumentation) run(?:ner)? (?:has |was )?"
    r"(?:failed to complete|did not (?:complete|finish)|crashed|aborted|exited (?:early|unexpectedly))"
)
_SUMS_UP = Habit.OUTER | Habit.BUILD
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
    tests = [own for own in scan.findings if own.kind is Kind.TEST and not own.passed_on_retry]
    first_failures = {test.step: test.line_number for test in reversed(tests)}
    for step in (step for step in scan.layout.steps if step.failed):
        start, end = step.start - offset - 1, step.end - offset
        script = scan.echoed_at(start) if scan.window.lines[start].startswith(_STEP_START) else []
        test_runs = _test_runs(scan, step, first_failures.get(step, step.end))
        if clause := left_out_of_step(script, scan.lines[start:end], test_runs):
            return clause
    if test := next(iter(tests), None):
        start, end = (test.step.start - offset - 1, test.step.end - offset) if test.step else (0, len(scan.lines))
        if clause := left_out_of_shown(joined(scan.lines[start : test.index]), scan.lines[test.index : end]):
            return clause
    for index in scan.troubled:
        line = scan.lines[index].lower()
        if (" run " in line or " runner " in line) and (crash := _RUN_BROKE_OFF.match(bare(scan.lines[index]))):
            return f"the log says `{crash[0]}`"
    return ""


def _test_runs(scan: Scan, step: Step, failure: int) -> int:
    """Up to the first that failed. One run may print several tallies, so where that is in doubt they count once."""
    runs, last = 0, None
    for line, tally in scan.remarks_between(step.start + 1, step.end):
        if tally.meaning is Meaning.TALLY and not tally.tool.habits & _SUMS_UP:
            runs += tally.tool is not last or Habit.PIECEWISE not in tally.tool.habits
            if tally.failed or line > failure:
                return runs
            last = tally.tool
    return runs + (failure < step.end)


def _script(scan: Scan, start: int) -> list[str]:
    script = map(str.strip, takewhile(lambda line: not line.startswith("shell: "), scan.echoed_at(start)))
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


def unexplained_complaint(complaints: Iterable[Finding], chosen: Sequence[Finding], sessions: Sessions) -> list[str]:
    """A clause for the first line that is neither a failure itself nor the output of a test."""
    listed, with_tests = {own.line_number for own in chosen}, {own.step for own in chosen if own.kind is Kind.TEST}
    for complaint in complaints:
        if complaint.step in with_tests and not (
            complaint.line_number in listed or sessions.hold(complaint.line_number)
        ):
            return [f"the log says `{abridge(complaint.message, _QUOTED_CHARS)}` before the tests, {MAY_HAVE_FAILED}"]
    return []


_STOP_OPTIONS = [tool.stop_option for tool in CONSOLES if tool.stop_option]
_RETRY_MARKS = [
    *(tool.retry for tool in CONSOLES if tool.retry),
    # Plugins, which print no report of the attempts before the last.
    ("RSpec::Retry: ", r"RSpec::Retry: 2nd try"),
    (" runs remaining ", r"failed \(\d+ runs remaining out of"),
]
_HINTS = AhoCorasick([hint for hint, _ in (*_STOP_OPTIONS, *_RETRY_MARKS)], MatchKind.LeftmostFirst)
_LATE_LINES = 5
# Enough for any real job; the limit keeps a log of nothing but tallies in bounded memory.
_MOST_KEPT = 100_000


class Bookkeeper:
    """Collects the remarks and the steps of each window."""

    def __init__(self) -> None:
        self._remarks: list[tuple[int, Remark]] = []
        self._steps: dict[int, Step] = {}
        self._failed_steps: dict[int, FailedStep] = {}
        self._failed_commands: list[Finding] = []
        self._complaints: list[Finding] = []
        self._passing_lines = 0
        self._stop_option = self._cargo_stop = ""
        self._is_cut = self._tests_retried = False
        self.attempts = 0
        """Of each test that failed for good, where only the runner's closing counts tell."""

    def add(self, scan: Scan) -> None:
        self._remarks += scan.remarks[: _MOST_KEPT - len(self._remarks)]
        self._failed_commands += list(failed_commands(scan))[: _MOST_KEPT - len(self._failed_commands)]
        self._complaints += scan.complaints[: _MOST_KEPT - len(self._complaints)]
        # Windows overlap, and the first to see a step's end is likelier to have seen its start.
        self._steps = {step.end: step for step in scan.layout.steps[:_MOST_KEPT]} | self._steps
        self._failed_steps = {step.end: step for step in failed_steps(scan)} | self._failed_steps
        self._is_cut = self._is_cut if scan.layout.running is None else scan.layout.running
        own = scan.window.own
        text = scan.text if len(own) == len(scan.lines) else joined(scan.lines[own.start : own.stop])
        if not any(remark.passed for _, remark in scan.remarks):
            passes = (result for result in scan.results if result.status is Status.PASSED and result.line in own)
            self._passing_lines += sum(result.is_plain or result.layout == "last" for result in passes)
        if not scan.window.last or any(finding.kind is Kind.TEST for finding in scan.findings):
            self._note_options(text, joined([scan.window.lines[index] for index in scan.layout.echoed]))

    def _note_options(self, output: str, scripts: str) -> None:
        hints = set(_HINTS.find_matches_as_strings(text := output + scripts))
        marks = (re.search(mark, output) for hint, mark in _RETRY_MARKS if hint in hints)
        self._tests_retried = self._tests_retried or any(marks)
        counts = (tool.attempts(output) for tool in CONSOLES if tool.attempts and tool.retry and tool.retry[0] in hints)
        self.attempts = max([self.attempts, *counts])
        options = (re.search(pattern, text) for hint, pattern in _STOP_OPTIONS if hint in hints)
        self._stop_option = self._stop_option or next((option[1] for option in options if option), "")
        self._cargo_stop = cargo_stop(text, self._cargo_stop)

    def sessions(self, findings: Sequence[Finding]) -> Sessions:
        tests = (finding for finding in findings if finding.kind is Kind.TEST)
        return Sessions(self._remarks, tests, (self._steps[end] for end in sorted(self._steps)))

    def account(self, findings: Sequence[Finding], chosen: Sequence[Finding], sessions: Sessions) -> Account:
        """`findings` are all that the log holds, in its order; `chosen` are its failures."""
        tallies = [
            (line, r) for line, r in self._remarks if r.meaning is Meaning.TALLY and Habit.BUILD not in r.tool.habits
        ]
        counted = [tally for _, tally in tallies if Habit.UNCOUNTED not in tally.tool.habits]
        failed, picked = _count_failed_tests(tallies, findings)
        passes = [tally.passed for tally in counted if tally.passed is not None]
        steps = [self._failed_steps[end] for end in sorted(self._failed_steps)]
        left_over = [
            *(self._clauses(Meaning.OTHER_ERROR) if any(finding.test for finding in chosen) else ()),
            *unexplained_steps(steps, findings, chosen),
            *unexplained_commands(
                [c for c in self._failed_commands if not sessions.hold(c.line_number)], findings, chosen
            ),
            *["the log is too long to be accounted for"] * (len(self._remarks) == _MOST_KEPT),
        ]
        return Account(
            failed_tests=failed if counted else None,
            picked_tests=picked if counted else sum(finding.kind is Kind.TEST for finding in chosen),
            unfinished=next(filter(None, self._stops(findings, chosen, sessions)), ""),
            tests_ran=bool(tallies),
            failed_steps=tuple(step.title for step in steps),
            left_over=tuple(dict.fromkeys(left_over or unexplained_complaint(self._complaints, chosen, sessions))),
            passed_tests=max(sum(passes), 0) + self._passing_lines if passes or self._passing_lines else None,
            tests_retried=self._tests_retried,
        )

    def _clauses(self, meaning: Meaning) -> Iterator[str]:
        return (remark.clause for _, remark in self._remarks if remark.meaning is meaning)

    def _stops(self, findings: Sequence[Finding], chosen: Sequence[Finding], sessions: Sessions) -> Iterator[str]:
        yield from (finding.stops for finding in chosen)
        # One that names no cause is not listed, as where the compiler's errors were cut off.
        yield from (finding.stops for finding in findings if chosen and finding.kind is Kind.FAULT)
        yield from self._clauses(Meaning.STOP)
        if self._stop_option and any(finding.kind is Kind.TEST for finding in chosen):
            yield f"the tests were run with {self._stop_option}"
        yield self._cargo_stop
        yield sessions.unfinished
        yield "the log ends before the job does" * self._is_cut


def _count_failed_tests(tallies: Remarks, findings: Sequence[Finding]) -> tuple[int, int]:
    """The runners' count, and how many of those were found. One tally cannot borrow the tests of another."""
    failing = [(line, tally) for line, tally in tallies if tally.failed]
    inner = [(line, tally) for line, tally in failing if Habit.OUTER not in tally.tool.habits]
    outer = [(line, tally) for line, tally in failing if Habit.OUTER in tally.tool.habits]
    lines = [finding.line_number for finding in findings]
    failed = picked = 0
    for level in (inner, outer):
        ends = [0, *(line for line, _ in level), 2**62]
        for (previous, line), following, (_, tally) in zip(pairwise(ends), ends[2:], level, strict=False):
            habits = tally.tool.habits
            start, stop = (line, following) if Habit.REPORTS_FOLLOW in habits else (previous, line)
            stop = min(stop + _LATE_LINES, following) if Habit.TWO_STREAMS in habits else stop
            found, retried = _tests_among(findings[bisect_right(lines, start) : bisect_right(lines, stop)], habits)
            counted = max(tally.failed - retried, min(found, tally.failed))
            # An outer tally repeats the failures that the tallies inside it have counted.
            repeated = min(found, counted) if level is outer and any(start < own <= stop + 1 for own, _ in inner) else 0
            failed, picked = failed + counted - repeated, picked + min(found, counted) - repeated
    return failed, picked


def _tests_among(findings: Sequence[Finding], habits: Habit) -> tuple[int, int]:
    """How many tests failed for good, and how many more the tally counts though they passed on retry."""
    kinds = (Kind.TEST, Kind.SUITE) if Habit.COUNTS_SUITES in habits else (Kind.TEST,)
    tests = [finding for finding in findings if finding.kind in kinds]
    retried = [test for test in tests if test.passed_on_retry and test.tallied]
    standing = [test for test in tests if not test.passed_on_retry]
    found = {(test.line_number, test.test) for test in standing}
    # A test that the summary names again has a second error, as in its teardown. Without a message, that is not read.
    summaries = [test for test in standing if test.role is Role.SUMMARY]
    named, told = Counter(test.test for test in summaries), Counter(test.test for test in summaries if test.message)
    unread = sum(count - max(told[test], 1) for test, count in named.items())
    return len(found) - unread, len(retried) if Habit.COUNTS_ATTEMPTS in habits else 0
