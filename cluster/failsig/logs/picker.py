"""Picks the failures of one log: scan each window, score its findings, then choose among the best of them."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate
from pathlib import Path

from failsig.logs.cues import says_outright
from failsig.logs.doubts import FailedStep, failed_steps, mark_separate
from failsig.logs.failures import make_failure
from failsig.logs.features import Describer
from failsig.logs.findings import Finding, Kind
from failsig.logs.generic import is_wrapper
from failsig.logs.merging import merge_test_reports
from failsig.logs.messages import bare
from failsig.logs.ranker import Weights, score, shipped_weights
from failsig.logs.redaction import NO_PATTERNS
from failsig.logs.scanning import Scan, scan_window
from failsig.logs.selection import is_guess, select, unexplained
from failsig.logs.streaming import MAX_LOG_BYTES, naming_errors, read_windows, refuse_if_too_large
from failsig.records import Failure
from failsig.settings import Patterns
from failsig.support.opening import decoded, file_chunks

MAX_FAILURES = 20
OVERFLOW = "More failures than are listed"
_BEST_GZIP_RATIO = 1032
_KEPT_PER_KIND = 500
_WEAK_KINDS = (Kind.LINE, Kind.EXCEPTION, Kind.LINT)
_LINES_BEFORE, _LINES_AFTER = 3, 14


def pick_failures(
    text: Iterable[str], patterns: Patterns = NO_PATTERNS, *, failed: bool = False
) -> tuple[Failure, ...]:
    """Each distinct failure of a log, likeliest cause first; a generic line if that is all there is.

    If `MAX_FAILURES` leaves a failure out, or a failed step has none, the last one is generic, so that the job cannot
    be excused. `failed` overrules a log that ends in success.
    """
    if hasattr(text, "read"):
        text = decoded(iter(lambda read=text.read: read(1 << 18), b""))  # type: ignore
    picker = Picker(shipped_weights(), patterns)
    for window in read_windows(text):
        picker.add(scan_window(window, patterns))
    return picker.failures(failed=failed)


def pick_from_file(path: str | Path, patterns: Patterns = NO_PATTERNS, *, failed: bool = False) -> tuple[Failure, ...]:
    """As `pick_failures`, for a plain or gzipped file, or `-` for standard input."""
    with naming_errors(path):
        if Path(path).is_file() and Path(path).stat().st_size * _BEST_GZIP_RATIO > MAX_LOG_BYTES:
            # Unpacking is far quicker than picking, so a log past the limit is refused before any is done.
            for size in accumulate(map(len, file_chunks(path))):
                refuse_if_too_large(size)
        return pick_failures(decoded(file_chunks(path)), patterns, failed=failed)


def pick_from_text(text: str, patterns: Patterns = NO_PATTERNS) -> tuple[Failure, ...]:
    return pick_failures([text.encode(errors="replace").decode()], patterns)


class Picker:
    """Holds the best findings of the windows seen so far."""

    def __init__(self, weights: Weights, patterns: Patterns = NO_PATTERNS) -> None:
        self._weights, self._patterns = weights, patterns
        self._findings: list[Finding] = []
        self._generic: Finding | None = None
        self._failed_steps: dict[int, FailedStep] = {}
        self._succeeded = self._any_failed = False

    def add(self, scan: Scan) -> None:
        for finding in self._findings:
            finding.step = finding.step or scan.layout.step_at(finding.line_number)
        describer = Describer(scan)
        for finding in scan.findings:
            finding.score = score(describer.describe(finding), self._weights)
        mark_separate(scan)
        for step in failed_steps(scan):
            # Windows overlap, and the first to see a step's end is likelier to have seen its start.
            if len(self._failed_steps) < _KEPT_PER_KIND and not self._ignores(step.doubt.tail[-1]):
                self._failed_steps.setdefault(step.doubt.line_number, step)
        fresh = _best_of_each_kind(scan.findings)
        for finding in fresh:
            finding.tail = _lines_around(scan, finding)
        self._findings = _best_of_each_kind(merge_test_reports(self._findings + fresh)) if self._findings else fresh
        self._generic = self._generic_line(scan) or self._generic
        self._succeeded = scan.layout.succeeded
        self._any_failed = self._any_failed or any(step.failed for step in scan.layout.steps)
        if scan.layout.complete and not self._any_failed and not scan.layout.annotated:
            # No step failed. A failed test still counts: its step may have been told to go on.
            self._findings = [finding for finding in self._findings if finding.kind not in _WEAK_KINDS]

    def failures(self, *, failed: bool = False) -> tuple[Failure, ...]:
        if self._succeeded and not failed:
            return ()
        chosen = select(self._findings)
        if all(map(is_guess, chosen)):
            if self._generic:
                # Beside a guess, it keeps the job from being excused on that guess.
                chosen.append(self._generic)
            elif not self._any_failed:
                chosen = [finding for finding in chosen if says_outright(finding.message.lower().encode())]
        else:
            chosen += unexplained(self._failed_steps.values(), self._findings, chosen)
        return tuple(make_failure(f.message, f.test, self._patterns, f.line_number, f.tail) for f in _capped(chosen))

    def _ignores(self, line: str) -> bool:
        return any(re.search(pattern, line) for pattern in self._patterns.ignore)

    def _generic_line(self, scan: Scan) -> Finding | None:
        """The line that ends the first failed step, else the last generic one."""
        offset = scan.window.offset
        ends = [step.end - offset - 1 for step in scan.layout.steps if step.failed]
        parsed = [finding.index for finding in scan.findings if finding.kind is not Kind.LINE and not finding.test]
        for index in [*ends, *sorted(scan.generic + parsed, reverse=True)]:
            line = scan.lines[index]
            if is_wrapper(bare(line)) and not self._ignores(line):
                tail = [scan.lines[i] for i in range(max(index - 10, 0), index + 1) if i not in scan.layout.echoed]
                return Finding(Kind.LINE, index, index + 1, bare(line), line_number=offset + index + 1, tail=tail)
        return None


def _capped(chosen: list[Finding]) -> list[Finding]:
    if len(chosen) <= MAX_FAILURES:
        return chosen
    overflow = Finding(Kind.LINE, 0, 0, OVERFLOW, line_number=chosen[MAX_FAILURES - 1].line_number)
    return [*chosen[: MAX_FAILURES - 1], overflow]


def _best_of_each_kind(findings: list[Finding]) -> list[Finding]:
    if len(findings) <= _KEPT_PER_KIND:
        return findings
    kept: list[Finding] = []
    for kind in Kind:
        # Repeats of one error must not crowd out another.
        distinct = {(f.test, f.message, f.role): f for f in sorted(findings, key=_rising) if f.kind is kind}
        kept += sorted(distinct.values(), key=_rising)[-_KEPT_PER_KIND:]
    return sorted(kept, key=lambda finding: finding.line_number)


def _rising(finding: Finding) -> tuple[float, int]:
    return finding.score, -finding.line_number


def _lines_around(scan: Scan, finding: Finding) -> Sequence[str]:
    focus = finding.index if finding.focus is None else finding.focus
    stop = focus + _LINES_AFTER
    if finding.kind is not Kind.LINE and finding.end > focus + 1:
        stop = min(stop, finding.end)
    if finding.step:
        stop = min(stop, max(finding.step.end - scan.window.offset, focus + 1))
    indices = range(max(focus - _LINES_BEFORE, 0), min(stop, len(scan.lines)))
    return [scan.lines[index] for index in indices if index not in scan.layout.echoed]
