"""What a runner prints about a whole run: its start, its closing tally, an early stop, a retry."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Flag, auto

LIMIT_REACHED = "the runner stopped at its limit of failures"
INTERRUPTED = "the run was interrupted"
NOT_RUN = "the runner says that some tests did not run"


class Habit(Flag):
    NONE = 0
    BY_TOTAL = auto()
    """It states how many tests ran, and not how many passed."""
    COUNTS_ATTEMPTS = auto()
    """Its tally includes the failures of tests that pass on a later attempt."""
    REPORTS_FOLLOW = auto()
    """The failed tests are reported after the tally."""
    COUNTS_SUITES = auto()
    """A test that holds failed tests is counted with them."""
    TWO_STREAMS = auto()
    """The tally and the reports go to different streams, so the last reports may land just after it."""
    OUTER = auto()
    """It counts programs, which may print tallies of their own."""
    PIECEWISE = auto()
    """One run prints a tally for each package."""
    UNCOUNTED = auto()
    """The numbers on its last line are not those of tests, or repeat earlier ones."""
    BUILD = auto()
    """It runs test runners, and reports whatever else fails in it."""


@dataclass(frozen=True, eq=False)
class Console:
    """A text is a pattern for the start of a line. In a pair, the first text is a quick test for the pattern."""

    name: str
    tally: str = ""
    start: str = ""
    """Printed once for each tally."""
    habits: Habit = Habit.NONE
    plan: str = ""
    """Ends with the number of tests that it means to run."""
    falls_short: Callable[[str, int], bool] | None = None
    """Whether this tally, after a plan of so many tests, shows that some did not run."""
    progress: str = ""
    stops: tuple[tuple[str, str], ...] = ()
    """Why it ended early, as a clause, and the pattern that says so."""
    other_error: str = ""
    """Something failed outside the tests."""
    stop_option: tuple[str, str] | None = None
    """With this option it stops at a failure without a word."""
    retry: tuple[str, str] | None = None
    attempts: Callable[[str], int] | None = None
    """How often it tried each failed test, by a log that has `retry` but no report of each attempt."""


def numbers_in(text: str) -> list[int]:
    return list(map(int, re.findall(r"\d{1,9}", text)))
