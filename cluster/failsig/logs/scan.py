"""One window of a log, with all that has been found out about it."""

from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from operator import itemgetter

from failsig.logs.cues import TROUBLE_WORDS
from failsig.logs.findings import LINES_AFTER, LINES_BEFORE, LONGEST_TRACE, Excerpt, Finding, Kind, Step
from failsig.logs.results import Result
from failsig.logs.steps import Layout
from failsig.logs.streaming import Window
from failsig.logs.tails import past_thread_dump
from failsig.logs.tallies import Remark


@dataclass
class Scan:
    window: Window
    layout: Layout
    lines: list[str]
    """Without the prefixes that wrappers add, and with a step's echoed script left blank."""
    text: str
    """The same lines `joined`, with those that need no search left blank."""
    spelled: list[bytes]
    troubled: list[int] = field(default_factory=list)
    """The lines with a word of trouble, in order."""
    generic: list[int] = field(default_factory=list)
    repeats: Counter[bytes] = field(default_factory=Counter)
    harmless: set[bytes] = field(default_factory=set)
    """The words of lines that a passed step printed."""
    headings: dict[int, int] = field(default_factory=dict)
    """For a line, the short line of trouble that it stands under."""
    results: list[Result] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    complaints: list[Finding] = field(default_factory=list)
    remarks: list[tuple[int, Remark]] = field(default_factory=list)
    """By line number."""
    origins: list[int] | None = None
    """Where each line was before those of interleaved wrappers were sorted apart."""

    @cached_property
    def result_lines(self) -> list[int]:
        return sorted(result.line for result in self.results)

    def is_troubled(self, index: int) -> bool:
        return not TROUBLE_WORDS.isdisjoint(self.spelled[index].split())

    def step_of(self, index: int) -> Step | None:
        return self.layout.step_at(self.window.offset + index + 1)

    def echoed_at(self, index: int) -> list[str]:
        """The script and the settings that the CI printed under the line that opens a step."""
        echoed = takewhile(self.layout.echoed.__contains__, range(index + 1, len(self.lines)))
        return [self.window.lines[own] for own in echoed]

    def remarks_between(self, first: int, last: int) -> list[tuple[int, Remark]]:
        """By line numbers, with both ends."""
        start, stop = (bisect_left(self.remarks, line, key=itemgetter(0)) for line in (first, last + 1))
        return self.remarks[start:stop]

    def origin(self, index: int) -> int:
        return self.origins[index] if self.origins else index

    def locate(self, finding: Finding) -> Finding:
        finding.line_number = self.window.offset + finding.index + 1
        finding.source_line = self.window.offset + self.origin(finding.index) + 1
        finding.step = self.step_of(finding.index)
        finding.message = finding.message or ("" if finding.test else self.lines[finding.index].strip())
        finding.excerpt = self._excerpt(finding)
        return finding

    def _excerpt(self, finding: Finding) -> Excerpt:
        focus = finding.index if finding.focus is None else min(finding.focus, len(self.lines) - 1)
        body = finding.body or range(min(finding.index, focus), finding.end)
        own = range(
            max(min(body.start, focus), focus - LONGEST_TRACE), min(max(body.stop, focus + 1), focus + LONGEST_TRACE)
        )
        start = max(min(own.start, focus - LINES_BEFORE), 0)
        stop = own.stop if finding.kind is not Kind.LINE and own.stop > focus + 1 else focus + LINES_AFTER
        if finding.step:
            stop = min(stop, max(finding.step.end - self.window.offset, focus + 1))
        excerpt = Excerpt(self.lines[start:stop], range(own.start - start, own.stop - start), focus - start)
        return past_thread_dump(excerpt, self.lines, focus)
