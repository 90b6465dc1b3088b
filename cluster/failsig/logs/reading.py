"""Reads a whole log: its failures and its account, or the routine lines of one that passed."""

from collections.abc import Container, Iterable
from dataclasses import replace
from pathlib import Path

from failsig.logs.picker import Picked, Picker
from failsig.logs.plain_lines import line_findings
from failsig.logs.ranker import shipped_weights
from failsig.logs.redaction import NO_PATTERNS
from failsig.logs.routine import MAY_BE_ROUTINE, line_hash
from failsig.logs.scanning import scan_window
from failsig.logs.streaming import naming_errors, read_windows, text_of_log
from failsig.records import Failure
from failsig.settings import Patterns

MAX_ROUTINE_LINES = 2000


def read_log(
    text: Iterable[str], patterns: Patterns = NO_PATTERNS, *, failed: bool = False, routine: Container[int] = ()
) -> Picked:
    """Each distinct failure of a log, or a generic line if that is all there is, and what the log says of its run.

    `text` may be cut anywhere. `failed` says that the job is known to have failed, whatever the log's last line says.
    `routine` holds the `routine_lines` of the job's passing runs, which are no cause.
    """
    picker = Picker(shipped_weights(), patterns, failed=failed)
    for window in read_windows(text):
        picker.add(scan_window(window, patterns, routine))
    return picker.picked()


def read_log_file(
    path: str | Path, patterns: Patterns = NO_PATTERNS, *, failed: bool = False, routine: Container[int] = ()
) -> Picked:
    """As `read_log`, for a plain or gzipped file, or `-` for standard input."""
    with naming_errors(path):
        return read_log(text_of_log(path), patterns, failed=failed, routine=routine)


def read_log_text(
    text: str, patterns: Patterns = NO_PATTERNS, *, failed: bool = False, routine: Container[int] = ()
) -> Picked:
    return read_log([text.encode(errors="replace").decode()], patterns, failed=failed, routine=routine)


def pick_from_text(text: str, patterns: Patterns = NO_PATTERNS) -> tuple[Failure, ...]:
    """For an excerpt, which has no account to give. Tests that passed on retry are left out."""
    return tuple(failure for failure in read_log_text(text, patterns).failures if not failure.passed_on_retry)


def read_passing_log(text: Iterable[str], patterns: Patterns = NO_PATTERNS) -> Picked:
    """Of a job that is known to have passed. Its only failures are the tests that passed on retry."""
    picker = Picker(shipped_weights(), patterns)
    hashes: list[int] = []
    for window in read_windows(text):
        picker.add(scan := scan_window(window, patterns))
        distinct = sorted({scan.spelled[index]: index for index in scan.troubled}.values())[-MAX_ROUTINE_LINES:]
        found = [*line_findings(scan, distinct), *(f for f in scan.findings if f.kind in MAY_BE_ROUTINE)]
        hashes = list(dict.fromkeys([*hashes, *(line_hash(finding.message) for finding in found)]))[-MAX_ROUTINE_LINES:]
    picked = picker.picked()
    retried = tuple(failure for failure in picked.failures if failure.passed_on_retry)
    account = replace(picked.account, unfinished="", left_over=())
    return replace(picked, failures=retried, account=account, routine_lines=tuple(sorted(hashes)))
