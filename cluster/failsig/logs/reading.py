"""A log's failures, with what it says of its own run."""

from collections.abc import Container, Iterable
from pathlib import Path
from typing import NamedTuple

from failsig.logs.picker import pick_failures, pick_from_file
from failsig.logs.redaction import NO_PATTERNS
from failsig.records import Account, Failure
from failsig.settings import Patterns


class Picked(NamedTuple):
    failures: tuple[Failure, ...]
    account: Account


def read_log(
    text: Iterable[str], patterns: Patterns = NO_PATTERNS, *, failed: bool = False, routine: Container[int] = ()
) -> Picked:
    return Picked(pick_failures(text, patterns, failed=failed), Account())


def read_log_file(
    path: str | Path, patterns: Patterns = NO_PATTERNS, *, failed: bool = False, routine: Container[int] = ()
) -> Picked:
    return Picked(pick_from_file(path, patterns, failed=failed), Account())


def read_log_text(
    text: str, patterns: Patterns = NO_PATTERNS, *, failed: bool = False, routine: Container[int] = ()
) -> Picked:
    return read_log([text], patterns, failed=failed, routine=routine)


def routine_lines(text: Iterable[str]) -> tuple[int, ...]:
    return ()
