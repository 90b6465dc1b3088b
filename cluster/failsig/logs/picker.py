"""Picks the failures of one log: scan each window, score its findings, then choose among the best of them."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from itertools import chain, islice

from failsig.logs.account import Bookkeeper, why_unfinished
from failsig.logs.cleaning import abridge
from failsig.logs.complaints import KNOWS_PASSING_RUNS
from failsig.logs.cues import says_outright
from failsig.logs.failures import Picked, further_failures, make_failure, test_names
from failsig.logs.findings import Excerpt, Finding, Kind
from failsig.logs.generic import is_wrapper
from failsig.logs.messages import bare
from failsig.logs.plain_lines import line_findings
from failsig.logs.ranker import Describer, Weights, score, shipped_weights
from failsig.logs.redaction import redact
from failsig.logs.results import Status, named_as_failures
from failsig.logs.scan import Scan
from failsig.logs.scanning import MAY_BE_ROUTINE, line_hash, scan_window
from failsig.logs.selection import distinct, is_guess, merge_test_reports, select
from failsig.logs.steps import MOST_COMMANDS, commands_in, lasting
from failsig.logs.streaming import joined, read_windows
from failsig.records import Failure
from failsig.settings import NO_PATTERNS, Patterns
from failsig.support.lazy_patterns import regex
from failsig.support.plurals import counted

MAX_FAILURES = 20
MAX_ROUTINE_LINES = 2000
_KEPT_PER_KIND = 500
_WEAK_KINDS = (Kind.LINE, Kind.EXCEPTION, Kind.LINT)
_LINES_BEFORE_AN_EXIT = 10
_FEW_LINES, _LAST_LINES = 12, 4
_CLAUSE_CHARS = 300
# A wrapper may print a test's report again. Any more are those of further attempts, whatever made them.
_MOST_REPORTS = 2
_FAILS_ON_FLAKES = regex(r"fail-on-flaky|failOnFlak|There (?:is|are) \d+ flakes?")


class Picker:
    """Holds the best findings of the windows seen so far. `failed` overrules a log that ends in success."""

    def __init__(self, weights: Weights, patterns: Patterns = NO_PATTERNS, *, failed: bool = False) -> None:
        self._weights, self._patterns, self._known_to_fail = weights, patterns, failed
        self._books = Bookkeeper()
        self._findings: list[Finding] = []
        self._commands: dict[str, None] = {}
        self._names: dict[Status, dict[str, None]] = {Status.PASSED: {}, Status.SKIPPED: {}}
        self._tests_retried = False
        self._unfinished = self._barred = ""
        self._generic: Finding | None = None
        self._last_resort: Finding | None = None
        self._succeeded = self._any_failed = self._fails_on_flakes = False

    def add(self, scan: Scan) -> None:
        for finding in self._findings:
            finding.step = finding.step or scan.layout.step_at(finding.line_number)
        describer = Describer(scan)
        for finding in scan.findings:
            finding.score = score(describer.describe(finding), self._weights)
        self._books.add(scan)
        self._note_commands(scan)
        for result, name in named_as_failures(scan.lines, scan.results):
            self._names[result.status][name] = None
        fresh = _best_of_each_kind(scan.findings)
        self._findings = _best_of_each_kind(merge_test_reports(self._findings + fresh)) if self._findings else fresh
        self._generic = self._generic_line(scan) or self._generic
        self._last_resort = self._last_resort or _last_resort(scan, self._known_to_fail)
        self._succeeded = scan.layout.succeeded and not self._known_to_fail
        self._any_failed = self._any_failed or any(step.failed for step in scan.layout.steps)
        if any(finding.passed_on_retry for finding in fresh):
            self._fails_on_flakes |= any(map(_FAILS_ON_FLAKES.search, scan.window.lines))
        if scan.layout.complete and not (self._any_failed or scan.layout.annotated or self._known_to_fail):
            # No step failed. A failed test still counts: its step may have been told to go on.
            self._findings = [finding for finding in self._findings if finding.kind not in _WEAK_KINDS]

    def _note_commands(self, scan: Scan) -> None:
        for pattern in self._patterns.never_excuse if not self._barred else ():
            if line := next(filter(re.compile(pattern).search, scan.window.lines), None):
                self._barred = f"its log has `{abridge(line.strip(), 200)}`, which `never_excuse` lists"
        lines = list(scan.lines) if scan.layout.commands else []
        for index in scan.layout.commands:
            lines[index] = scan.window.lines[index]
        text = joined(lines) if lines else scan.text
        began = dict.fromkeys([*self._commands, *(lasting(c, self._patterns) for c in commands_in(text))])
        self._commands = dict.fromkeys(list(began)[-MOST_COMMANDS:])
        self._unfinished = self._unfinished or why_unfinished(scan)

    def picked(self) -> Picked:
        for finding in self._findings if self._fails_on_flakes else ():
            finding.passed_on_retry = False
        retried = distinct([finding for finding in self._findings if finding.passed_on_retry])
        sessions = self._books.sessions(self._findings)
        chosen = [] if self._succeeded else select([f for f in self._findings if not f.passed_on_retry], sessions)
        account = self._books.account(self._findings, chosen, sessions)
        self._tests_retried = account.tests_retried or bool(retried)
        left_over = [*filter(None, [self._barred]), *account.left_over]
        if not self._succeeded and all(map(is_guess, chosen)):
            chosen = self._with_doubt(chosen, tests_passed=account.failed_tests == 0)
            if chosen and (chosen[-1].quiet or chosen[-1] is self._last_resort):
                left_over.append("no line of its log says what went wrong")
        failures = self._with_further_errors(chosen[:MAX_FAILURES])
        if (beyond := max(len(chosen), len(failures)) - MAX_FAILURES) > 0:
            left_over.insert(0, f"it has {counted(beyond, 'failure')} beyond the {MAX_FAILURES} that are listed")
        account = replace(
            account,
            failed_steps=self._redacted(account.failed_steps),
            left_over=self._redacted(left_over),
            unfinished=account.unfinished or redact(self._unfinished, self._patterns) * bool(chosen),
            commands=tuple(self._commands),
        )
        failed = {finding.full_test for finding in chosen}
        passed, skipped = (
            test_names((name for name in names if name not in failed), self._patterns) for names in self._names.values()
        )
        return Picked((*failures[:MAX_FAILURES], *map(self._failure, retried[:MAX_FAILURES])), account, passed, skipped)

    def _with_doubt(self, guesses: list[Finding], *, tests_passed: bool) -> list[Finding]:
        """Where no line convinces. The generic line beside a guess keeps the job from being excused on that guess."""
        if self._generic or self._any_failed or self._known_to_fail:
            doubtful = [*guesses, None if guesses else self._last_resort, self._generic]
            return [finding for finding in doubtful if finding]
        # Nothing says that this job failed at all.
        return [f for f in guesses if f.outright or (says_outright(f.message.lower().encode()) and not tests_passed)]

    def _with_further_errors(self, findings: list[Finding]) -> list[Failure]:
        firsts = list(map(self._failure, findings))
        further = (further_failures(a, b.excerpt, self._patterns) for a, b in zip(firsts, findings, strict=True))
        return list(dict.fromkeys(chain(firsts, *further)))

    def _failure(self, finding: Finding) -> Failure:
        failure = make_failure(finding.message, finding.full_test, self._patterns, finding.excerpt, finding.source_line)
        # A test that stands as failed where the runner retries has failed twice at least.
        was_retried = finding.kind is Kind.TEST and (self._tests_retried or finding.attempts > _MOST_REPORTS)
        attempts = (
            max(finding.attempts, 1 if finding.passed_on_retry else max(self._books.attempts, 2)) if was_retried else 1
        )
        subject = finding.subject or failure.subject
        return replace(failure, passed_on_retry=finding.passed_on_retry, subject=subject, attempts=attempts)

    def _redacted(self, texts: Sequence[str]) -> tuple[str, ...]:
        return tuple(redact(text, self._patterns)[:_CLAUSE_CHARS] for text in texts[:MAX_FAILURES])

    def _generic_line(self, scan: Scan) -> Finding | None:
        """The line that ends the first failed step, else the last generic one."""
        ends = [step.end - scan.window.offset - 1 for step in scan.layout.steps if step.failed]
        parsed = [finding.index for finding in scan.findings if finding.kind is not Kind.LINE and not finding.test]
        for index in [*ends, *sorted(scan.generic + parsed, reverse=True)]:
            line = scan.lines[index]
            if is_wrapper(bare(line)) and not any(re.search(pattern, line) for pattern in self._patterns.ignore):
                generic = scan.locate(Finding(Kind.LINE, index, index + 1, bare(line)))
                lines = scan.lines[max(index - _LINES_BEFORE_AN_EXIT, 0) : index + 1]
                return replace(generic, excerpt=Excerpt(lines, range(0), len(lines) - 1))
        return None


def _last_resort(scan: Scan, failed: bool) -> Finding | None:
    """The cause where no line convinces: the little that a failed step printed, or the end of a failed job's log."""
    step = next((step for step in scan.layout.steps if step.failed), None)
    found = [finding for finding in scan.findings if finding.kind is Kind.LINE and finding.step == step]
    if step:
        start, end = step.start - scan.window.offset - 1, step.end - scan.window.offset - 1
        said = (line for line in scan.lines[start + 1 : end] if line and not line.startswith(("##[", "+")))
        found = found if start in scan.layout.commands and not list(islice(said, _FEW_LINES, _FEW_LINES + 1)) else []
    else:
        found = found[-_LAST_LINES:] if failed and scan.window.last else []
    return max(found, key=lambda finding: finding.score, default=None)


def _best_of_each_kind(findings: list[Finding]) -> list[Finding]:
    if len(findings) <= _KEPT_PER_KIND:
        return findings
    kept: list[Finding] = []
    for kind in Kind:
        members = sorted((finding for finding in findings if finding.kind is kind), key=_rising)
        if len(members) > _KEPT_PER_KIND:
            # Repeats of one error must not crowd out another.
            members = sorted({(f.test, f.message, f.role): f for f in members}.values(), key=_rising)
        kept += members[-_KEPT_PER_KIND:]
    return sorted(kept, key=lambda finding: finding.line_number)


def _rising(finding: Finding) -> tuple[bool, float, int]:
    return finding.outright, finding.score, -finding.line_number


def pick(text: Iterable[str], patterns: Patterns, failed: bool, routine: Container[int]) -> Picked:
    picker = Picker(shipped_weights(), patterns, failed=failed)
    for window in read_windows(text):
        picker.add(scan_window(window, patterns, routine))
    return picker.picked()


def pick_passing(text: Iterable[str], patterns: Patterns) -> Picked:
    picker = Picker(shipped_weights(), patterns)
    hashes: list[int] = []
    for window in read_windows(text):
        picker.add(scan := scan_window(window, patterns))
        distinct = sorted({scan.spelled[index]: index for index in scan.troubled}.values())[-MAX_ROUTINE_LINES:]
        found = [*line_findings(scan, distinct), *(f for f in scan.findings if f.kind in MAY_BE_ROUTINE)]
        hashes = list(dict.fromkeys([*hashes, *(line_hash(finding.message) for finding in found)]))[-MAX_ROUTINE_LINES:]
    picked = picker.picked()
    if picked.account.tests_ran and len(hashes) < MAX_ROUTINE_LINES:
        hashes.append(KNOWS_PASSING_RUNS)
    retried = tuple(failure for failure in picked.failures if failure.passed_on_retry)
    account = replace(picked.account, unfinished="", left_over=())
    return replace(picked, failures=retried, account=account, routine_lines=tuple(sorted(hashes)))
