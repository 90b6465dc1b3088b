"""Lists what may be a failure in one window: what the parsers read, and other lines that look like trouble."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import compress

from failsig.logs.cues import TROUBLE_WORDS, says_outright, spell
from failsig.logs.failures import LINES_AFTER, LINES_BEFORE, LONGEST_TRACE
from failsig.logs.findings import Excerpt, Finding, Kind, Step
from failsig.logs.frames import FRAME
from failsig.logs.generic import is_wrapper
from failsig.logs.merging import merge_test_reports, open_suites
from failsig.logs.messages import bare, first_sentence
from failsig.logs.outright import is_outright, states_an_error
from failsig.logs.parsers import HINTS, parse_at
from failsig.logs.prefixes import unwrap
from failsig.logs.routine import line_hash
from failsig.logs.steps import Layout, find_layout
from failsig.logs.streaming import Window
from failsig.logs.tallies import Meaning, Remark, find_remarks
from failsig.settings import Patterns

MAX_LINES_PER_STEP = 100
MAY_BE_ROUTINE = frozenset(Kind) - {Kind.TEST, Kind.SUITE, Kind.RECOVERED, Kind.RUNNER, Kind.PICKED}
_NEARBY = 60
_WRAPPER_LINES = 10
_LAST_WORDS = 3
_CLEAN_EXIT = re.compile(r"xit(?:ed)?(?: with)?(?: code| status)?:? 0\b")
_EXIT = re.compile(r"(?i).{0,200}\bexit(?:ed with)?(?: code| status)?:? [1-9]")
_INTERESTING = TROUBLE_WORDS | HINTS
_NEVER_A_CAUSE = re.compile(
    r"\s*+(?:\$ |\++ |\[command\]|\[Pipeline\]|##\[(?:(?:end)?group\]|warning\]|debug\]|notice\]|\w+-action ))"
)


@dataclass
class Scan:
    window: Window
    layout: Layout
    lines: list[str]
    """Without the prefixes that wrappers add, and with a step's echoed script left blank."""
    spelled: list[bytes]
    troubled: list[int] = field(default_factory=list)
    """The lines with a word of trouble, in order."""
    generic: list[int] = field(default_factory=list)
    repeats: Counter[bytes] = field(default_factory=Counter)
    harmless: set[bytes] = field(default_factory=set)
    """The words of lines that a passed step printed."""
    findings: list[Finding] = field(default_factory=list)
    remarks: list[tuple[int, Remark]] = field(default_factory=list)
    """By line number."""
    origins: list[int] | None = None
    """Where each line was before those of interleaved wrappers were sorted apart."""

    def step_of(self, index: int) -> Step | None:
        return self.layout.step_at(self.window.offset + index + 1)

    def origin(self, index: int) -> int:
        return self.origins[index] if self.origins else index

    def locate(self, finding: Finding) -> Finding:
        finding.line_number = self.window.offset + finding.index + 1
        finding.source_line = self.window.offset + self.origin(finding.index) + 1
        finding.step = self.step_of(finding.index)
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
        return Excerpt(self.lines[start:stop], range(own.start - start, own.stop - start), focus - start)


def scan_window(window: Window, patterns: Patterns, routine: Container[int] = ()) -> Scan:
    lines, origins = unwrap(window.lines)
    if origins:
        window = replace(window, lines=[window.lines[origin] for origin in origins])
    layout = find_layout(window)
    for index in layout.echoed:
        lines[index] = ""
    scan = Scan(window, layout, lines, spell(lines), origins=origins)
    claimed = bytearray(len(lines))
    parsed = _parse(scan, claimed)
    _find_remarks(scan, claimed)
    findings = [*_picked(scan, patterns), *parsed, *_plain_lines(scan, claimed)]
    ignored = [re.compile(pattern) for pattern in patterns.ignore]
    if routine:
        findings = [
            f for f in findings if f.kind not in MAY_BE_ROUTINE or f.stops or line_hash(f.message) not in routine
        ]
    for finding in findings:
        scan.locate(finding)
        finding.fatal = finding.kind is Kind.EXCEPTION and _ended_a_subprocess(scan, finding)
        finding.outright = is_outright(finding, lines, finding.index in layout.annotated)
    open_suites(findings)
    own = [f for f in findings if scan.origin(f.index) in window.own and f.kind is not Kind.NOISE]
    scan.findings = [
        finding
        for finding in merge_test_reports(sorted(own, key=lambda finding: finding.index))
        if not any(rule.search(text) for rule in ignored for text in (window.lines[finding.index], finding.message))
    ]
    return scan


def _parse(scan: Scan, claimed: bytearray) -> list[Finding]:
    """Marks a report's first line in `claimed` with 1, and the rest of it with 2."""
    parsed: list[Finding] = []
    resume = 0
    # Without their numbers, most lines of a log are repeats.
    cues = {line: own for line in set(scan.spelled) if (own := _INTERESTING.intersection(line.split()))}
    for index in compress(range(len(claimed)), map(cues.__contains__, scan.spelled)):
        words = cues[scan.spelled[index]]
        if not TROUBLE_WORDS.isdisjoint(words):
            scan.troubled.append(index)
        if index >= resume and (found := parse_at(scan.lines, index, words)):
            resume = min(max(index + 1, *(finding.end for finding in found)), len(claimed))
            claimed[index:resume] = b"\1".ljust(resume - index, b"\2")
            parsed += (finding for finding in found if finding.kind is not Kind.NOISE)
    return parsed


def _find_remarks(scan: Scan, claimed: bytearray) -> None:
    """A tally inside a test's report is that of a runner which the test itself ran."""
    previous = None
    for index, remark in find_remarks("\n" + "\n".join(scan.lines) + "\n"):
        if claimed[index] == 2 and remark.meaning is not Meaning.STOP:
            continue
        if remark.passed and not remark.failed:
            claimed[index] = 1
        if scan.origin(index) in scan.window.own and (remark != previous or remark.meaning is not Meaning.PROGRESS):
            scan.remarks.append((scan.window.offset + index + 1, previous := remark))


def _ended_a_subprocess(scan: Scan, finding: Finding) -> bool:
    """An exit code follows, and the step goes on. One at the step's end is the wrapper of what failed before."""
    step_end = finding.step.end - scan.window.offset if finding.step else len(scan.lines)
    return step_end - finding.end > _WRAPPER_LINES and any(map(_EXIT.match, scan.lines[finding.end : finding.end + 2]))


def _picked(scan: Scan, patterns: Patterns) -> list[Finding]:
    rules = [re.compile(pattern) for pattern in patterns.pick]
    return [
        Finding(Kind.PICKED, index, index + 1, bare(line))
        for index, line in enumerate(scan.window.lines if rules else ())
        if index not in scan.layout.echoed and any(rule.search(line) for rule in rules) and bare(line)
    ]


def _plain_lines(scan: Scan, claimed: bytearray) -> list[Finding]:
    """One finding for each distinct line of trouble in, or just before, a step that failed."""
    offset, size = scan.window.offset, len(scan.lines)
    failed = [step for step in scan.layout.steps if step.failed]
    spans = [(step.start - offset - 1, step.end - offset) for step in failed]
    if not failed or not scan.window.last:
        spans.append((spans[-1][1] if spans else 0, size))
    troubled = sorted(scan.layout.annotated.union(scan.troubled))
    findings: list[Finding] = []
    done = 0
    for start, end in spans:
        start = max(min(start, end - _NEARBY), done)
        scan.harmless.update(scan.spelled[index] for index in _within(troubled, done, start))
        done = end
        free = [index for index in _within(troubled, start, end) if not claimed[index]]
        scan.repeats.update(scan.spelled[index] for index in free)
        distinct = sorted({scan.spelled[index]: index for index in reversed(free)}.values())
        findings += line_findings(scan, _likeliest(scan, distinct))
    return findings


def _within(indices: list[int], start: int, end: int) -> list[int]:
    return indices[bisect_left(indices, start) : bisect_left(indices, end)]


def line_findings(scan: Scan, indices: Iterable[int]) -> Iterator[Finding]:
    """Those of the lines that may name a cause. The wrappers among them are noted in `scan.generic`."""
    for index in indices:
        line = scan.lines[index]
        if _CLEAN_EXIT.search(line):
            continue
        if is_wrapper(text := bare(line)):
            scan.generic.append(index)
        elif text and not FRAME.match(line) and not _NEVER_A_CAUSE.match(line):
            # The step's own last line, with the exit code, is no part of what a colon announces.
            following = (
                [own for own in scan.lines[index : index + 5] if not is_wrapper(bare(own))] if text[-1] == ":" else ()
            )
            yield Finding(Kind.LINE, index, index + 1, first_sentence(following) or text)


def _likeliest(scan: Scan, indices: list[int]) -> list[int]:
    """The last lines of a noisy step, and as many earlier ones that say outright that something failed."""
    earlier = indices[:-MAX_LINES_PER_STEP]
    outright = [index for index in earlier if says_outright(scan.spelled[index])][-MAX_LINES_PER_STEP:]
    first = [index for index in earlier[:MAX_LINES_PER_STEP] if states_an_error(scan.lines[index])]
    return sorted({*first, *outright}) + indices[-MAX_LINES_PER_STEP:]
