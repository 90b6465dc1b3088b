"""One run of a command, and what its output says."""

import re
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

from failsig.errors import FailsigError
from failsig.logs import Picked, clean_line
from failsig.records import Account, Failure
from failsig.trials.process import Ending, execute

_FIRST_STATUS_OF_A_KILL = 124
"""That of `timeout`. Signals come after it. A crash on the way out may follow a tally that looks whole."""


class Interrupted(Exception):
    """failsig was told to stop, and the command has ended."""

    def __init__(self, status: int) -> None:
        self.status = status


@dataclass(frozen=True)
class Attempt:
    command: tuple[str, ...]
    ending: Ending
    started: datetime
    ended: datetime
    log: Path
    failures: tuple[Failure, ...]
    account: Account

    @property
    def passed(self) -> bool:
        return self.ending.status == 0

    @property
    def failed_tests(self) -> list[str]:
        return list(dict.fromkeys(f.test for f in self.failures if f.test and not f.passed_on_retry))

    @property
    def beyond_tests(self) -> str:
        """What went wrong besides the tests that are known by name, as a clause. No rerun of them settles it."""
        other = next((f for f in self.failures if not f.test and not f.passed_on_retry), None)
        if other or not self.failed_tests:
            return f"this is no test's failure: {other.text}" if other else "the output names no failed test"
        if (self.account.failed_tests or 0) > self.account.picked_tests:
            return "not every failed test could be read from the output"
        return next(iter(self.account.left_over), "")

    def find(self, pattern: str) -> list[str]:
        """From each line that matches, the first group, else the match: for what only one runner needs to know."""
        search = re.compile(pattern).search
        with self.log.open(encoding="utf-8", errors="replace") as lines:
            return [found[min(found.re.groups, 1)] or "" for line in lines if (found := search(clean_line(line)))]


def run_attempt(
    folder: Path, read: Callable[[Path, bool], Picked], one_stream: bool, command: Sequence[str], seconds: float | None
) -> Attempt:
    """`read` takes the log, and whether the command failed."""
    started, log = datetime.now(UTC), folder / f"{uuid.uuid4().hex}.log"
    ending = execute(command, log, seconds, one_stream)
    if ending.interrupted:
        raise Interrupted(ending.status)
    ended = datetime.now(UTC)
    try:
        failures, account = read(log, ending.status != 0)
    except FailsigError as error:
        failures, account = (), Account(left_over=(f"its output could not be read ({error})",))
    if ending.status == 0:
        failures = tuple(failure for failure in failures if failure.passed_on_retry)
    elif ending.status >= _FIRST_STATUS_OF_A_KILL:
        account = replace(account, left_over=(*account.left_over, f"the command was ended with status {ending.status}"))
    return Attempt(tuple(command), ending, started, ended, log, failures, account)
