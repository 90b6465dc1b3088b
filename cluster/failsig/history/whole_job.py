"""A whole job is what its passing runs do. This finds what a failed run left undone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from failsig.records import Account

RUNS_COMPARED = 10
# A change may delete some tests. Where only failed runs were counted, the usual number is less sure.
_SHARE_DELETED = 0.1
_TESTS_IN_DOUBT = 5


class Extent(NamedTuple):
    """How far one run of a shard got. Model files hold these fields, in this order."""

    time: float
    passed: bool
    tests: int
    """Those that passed or failed. 0 where they were not counted."""
    commands: Sequence[str]


def extent_of(time: float, passed: bool, account: Account) -> Extent:
    counted = account.passed_tests is not None and not account.unfinished
    tests = (account.passed_tests or 0) + (account.failed_tests or 0)
    return Extent(time, passed, tests * counted, account.commands if passed else ())


def left_undone(account: Account, earlier: Sequence[Extent]) -> str:
    """As a clause, or an empty string. `earlier` comes oldest first."""
    counted = [own for own in earlier if own.tests]
    passed = [own for own in counted if own.passed]
    tests, usual = extent_of(0, False, account).tests, _usual_tests(passed or counted)
    if tests and usual - tests > max(_SHARE_DELETED * usual, 0 if passed else _TESTS_IN_DOUBT):
        return f"it ran {tests:,} of the {usual:,} tests that this job usually runs"
    passing = [own.commands for own in earlier if own.commands][-RUNS_COMPARED:]
    always = [command for command in passing[-1] if all(command in own for own in passing)] if passing else []
    # The tail of a log lacks the commands before it.
    start = next((at for at, command in enumerate(always) if command in account.commands), len(always))
    missing = [command for command in always[start:] if command not in account.commands]
    return f"it never got to `{missing[0]}`, as every passing run does" if missing else ""


def _usual_tests(earlier: Sequence[Extent]) -> int:
    """Low among the latest counts, since some jobs choose their tests by the change."""
    counts = sorted(own.tests for own in earlier[-RUNS_COMPARED:])
    return counts[len(counts) // 4] if counts else 0
