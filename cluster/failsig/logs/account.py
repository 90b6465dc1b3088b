"""Holds what a log says of its own run against the failures that were picked from it."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise

from ahocorasick_rs import AhoCorasick

from failsig.logs.doubts import FailedStep, failed_commands, failed_steps, unexplained_commands, unexplained_steps
from failsig.logs.findings import Finding, Kind, Step
from failsig.logs.results import Status
from failsig.logs.scan import Scan
from failsig.logs.sessions import Remarks, Sessions
from failsig.logs.streaming import joined
from failsig.logs.tallies import Meaning, Remark
from failsig.records import Account
from failsig.runners.cargo import cargo_stop
from failsig.runners.console import Habit
from failsig.runners.known import CONSOLES

_STOP_OPTIONS = [tool.stop_option for tool in CONSOLES if tool.stop_option]
_RETRY_MARKS = [tool.retry for tool in CONSOLES if tool.retry]
_find_hints = AhoCorasick([hint for hint, _ in (*_STOP_OPTIONS, *_RETRY_MARKS)]).find_matches_as_strings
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
        self._passing_lines = 0
        self._stop_option = self._cargo_stop = ""
        self._is_cut = self._tests_retried = False

    def add(self, scan: Scan) -> None:
        self._remarks += scan.remarks[: _MOST_KEPT - len(self._remarks)]
        self._failed_commands += list(failed_commands(scan))[: _MOST_KEPT - len(self._failed_commands)]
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
        hints = set(_find_hints(text := output + scripts, True))
        marks = (re.search(mark, output) for hint, mark in _RETRY_MARKS if hint in hints)
        self._tests_retried = self._tests_retried or any(marks)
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
            unfinished=next(filter(None, self._stops(chosen, sessions)), ""),
            tests_ran=bool(tallies),
            failed_steps=tuple(step.title for step in steps),
            left_over=tuple(dict.fromkeys(left_over)),
            passed_tests=max(sum(passes), 0) + self._passing_lines if passes or self._passing_lines else None,
            tests_retried=self._tests_retried,
        )

    def _clauses(self, meaning: Meaning) -> Iterator[str]:
        return (remark.clause for _, remark in self._remarks if remark.meaning is meaning)

    def _stops(self, chosen: Sequence[Finding], sessions: Sessions) -> Iterator[str]:
        yield from (finding.stops for finding in chosen)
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
    found = {(test.line_number, test.test) for test in tests if not test.passed_on_retry}
    return len(found), len(retried) if Habit.COUNTS_ATTEMPTS in habits else 0
