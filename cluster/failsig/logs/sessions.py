"""Follows the test runners of a log from their start to their tally."""

import heapq
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence

from failsig.logs.findings import Finding, Role, Step
from failsig.logs.tallies import Meaning, Remark
from failsig.runners.console import Console, Habit

Remarks = Sequence[tuple[int, Remark]]


class Sessions:
    """The stretches of a log in which tests ran. What is printed in one is taken for the tests' own output."""

    def __init__(self, remarks: Remarks, tests: Iterable[Finding], steps: Iterable[Step]) -> None:
        self.unfinished = ""
        """Why one of them has no end, as a clause."""
        self._spans: list[range] = []
        self._commands: list[int] = []
        self._started: Counter[Console] = Counter()
        self._reported: set[str] = set()
        self._tally: tuple[int, Console] | None = None
        self._awaits_tally = self._is_open = False
        events: Iterable[tuple[int, Remark | Finding | Step]] = heapq.merge(
            ((test.line_number, test) for test in tests), remarks, ((step.end, step) for step in steps), key=_line
        )
        for line, event in events:
            if isinstance(event, Finding):
                self._see_test(line, event)
            elif isinstance(event, Step):
                self._end_step(line, event.failed)
            else:
                self._see_remark(line, event)
        if self._awaits_tally and not any(self._started.values()):
            self.unfinished = self.unfinished or "the log ends before the runner's closing tally"
        self._end_step(2**62, failed=True)

    def hold(self, line: int) -> bool:
        earlier = bisect_right(self._spans, line, key=lambda span: span.start)
        return earlier > 0 and line in self._spans[earlier - 1]

    def lie_before_a_new_command(self, line: int) -> bool:
        """Whether a command was echoed between the last tests above `line` and `line` itself."""
        command, span = bisect_right(self._commands, line), bisect_right(self._spans, line, key=lambda own: own.start)
        return command > 0 and span > 0 and self._commands[command - 1] >= self._spans[span - 1].stop

    def _extend(self, start: int, stop: int) -> None:
        while self._spans and (self._is_open or start < self._spans[-1].stop):
            last, self._is_open = self._spans.pop(), False
            start, stop = min(start, last.start), max(stop, last.stop)
        self._spans.append(range(start, stop))
        self._is_open = True

    def _see_test(self, line: int, test: Finding) -> None:
        follows = self._tally is not None and (
            Habit.REPORTS_FOLLOW in self._tally[1].habits or test.role is Role.MENTION
        )
        if not follows and test.test not in self._reported:
            self._extend(line, line + test.end - test.index)
            self._awaits_tally |= test.tallied and test.role is not Role.SUMMARY
        self._reported.add(test.test)

    def _see_remark(self, line: int, remark: Remark) -> None:
        if remark.meaning is Meaning.COMMAND:
            self._commands.append(line)
            self._is_open = any(self._started.values())
        elif remark.meaning is Meaning.TALLY:
            goes_on = self._tally and self._tally[1] is remark.tool and Habit.PIECEWISE in remark.tool.habits
            self._extend(self._tally[0] if self._tally and goes_on else line, line + 1)
            self._started[remark.tool] = max(self._started[remark.tool] - 1, 0)
            self._tally, self._awaits_tally = (line, remark.tool), False
            self._is_open = any(self._started.values())
        elif remark.meaning in (Meaning.START, Meaning.PROGRESS):
            self._extend(line, line + 1)
            self._started[remark.tool] += remark.meaning is Meaning.START
            self._awaits_tally = True

    def _end_step(self, line: int, failed: bool) -> None:
        for tool in +self._started:
            self._extend(line, line)
            self.unfinished = self.unfinished or f"the log shows no end of the run of {tool.name}" * failed
        self._started.clear()
        self._tally, self._awaits_tally, self._is_open = None, False, False


def _line(event: tuple[int, object]) -> int:
    return event[0]
