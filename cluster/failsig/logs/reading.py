"""Reads a whole log: its failures and its account, or the routine lines of one that passed.

The picker is imported on first use. Its modules would slow a `score` that is given no log.
"""

from collections.abc import Container, Iterable
from pathlib import Path

from failsig.logs.failures import Picked
from failsig.logs.streaming import naming_errors, text_of_log
from failsig.records import Failure
from failsig.settings import NO_PATTERNS, Patterns


def read_log(
    text: Iterable[str], patterns: Patterns = NO_PATTERNS, *, failed: bool = False, routine: Container[int] = ()
) -> Picked:
    """Each distinct failure of a log, or a generic line if that is all there is, and what the log says of its run.

    `text` may be cut anywhere. `failed` says that the job is known to have failed, whatever the log's last line says.
    `routine` holds the `routine_lines` of the job's passing runs, which are no cause.
    """
    from failsig.logs.picker import pick

    return pick(text, patterns, failed, routine)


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
    from failsig.logs.picker import pick_passing

    return pick_passing(text, patterns)
