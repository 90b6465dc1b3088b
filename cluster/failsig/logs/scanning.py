"""Lists what may be a failure in one window: what the parsers read, and other lines that look like trouble."""

import re
from collections import Counter
from dataclasses import dataclass, field

from failsig.logs.cues import TROUBLE_WORDS, says_outright, spell
from failsig.logs.findings import Finding, Kind, Step
from failsig.logs.generic import is_wrapper
from failsig.logs.merging import merge_test_reports
from failsig.logs.messages import bare, first_sentence, strip_prefixes
from failsig.logs.parsers import HINTS, parse_at
from failsig.logs.parsers.traces import FRAME
from failsig.logs.steps import Layout, find_layout
from failsig.logs.streaming import Window
from failsig.settings import Patterns

MAX_LINES_PER_STEP = 100
_NEARBY = 60
_WRAPPER_LINES = 10
_CLEAN_EXIT = re.compile(r"xit(?:ed)?(?: with)?(?: code| status)?:? 0\b")
_EXIT = re.compile(r"(?i).{0,200}\bexit(?:ed with)?(?: code| status)?:? [1-9]")
_INTERESTING = TROUBLE_WORDS | HINTS
_NEVER_A_CAUSE = re.compile(
    r"\s*+(?:\$ |\++ |\[command\]|\[Pipeline\]|##\[(?:group\]|warning\]|debug\]|notice\]|\w+-action ))"
)


@dataclass
class Scan:
    window: Window
    layout: Layout
    lines: list[str]
    """Without the prefixes that wrappers add."""
    spelled: list[bytes]
    troubled: list[int] = field(default_factory=list)
    """The lines with a word of trouble, in order."""
    generic: list[int] = field(default_factory=list)
    repeats: Counter[bytes] = field(default_factory=Counter)
    harmless: set[bytes] = field(default_factory=set)
    """The words of lines that a passed step printed."""
    findings: list[Finding] = field(default_factory=list)

    def step_of(self, index: int) -> Step | None:
        return self.layout.step_at(self.window.offset + index + 1)


def scan_window(window: Window, patterns: Patterns) -> Scan:
    lines = strip_prefixes(window.lines)
    scan = Scan(window, find_layout(window), lines, spell(lines))
    for index in scan.layout.echoed:
        scan.spelled[index] = b""
    claimed = bytearray(len(lines))
    parsed = _parse(scan, claimed)
    findings = [*_picked(scan, patterns), *parsed, *_plain_lines(scan, claimed)]
    for finding in findings:
        finding.line_number = window.offset + finding.index + 1
        finding.step = scan.step_of(finding.index)
        finding.fatal = finding.kind is Kind.EXCEPTION and _ended_a_subprocess(scan, finding)
    ignored = [re.compile(pattern) for pattern in patterns.ignore]
    scan.findings = [
        finding
        for finding in merge_test_reports([finding for finding in findings if finding.index in window.own])
        if not any(rule.search(text) for rule in ignored for text in (window.lines[finding.index], finding.message))
    ]
    return scan


def _parse(scan: Scan, claimed: bytearray) -> list[Finding]:
    parsed: list[Finding] = []
    resume = 0
    for index, words in enumerate(map(bytes.split, scan.spelled)):
        if _INTERESTING.isdisjoint(words):
            continue
        if not TROUBLE_WORDS.isdisjoint(words):
            scan.troubled.append(index)
        if index >= resume and (found := parse_at(scan.lines, index, words)):
            resume = min(max(index + 1, *(finding.end for finding in found)), len(claimed))
            claimed[index:resume] = b"\1" * (resume - index)
            parsed += (finding for finding in found if finding.kind is not Kind.NOISE)
    return parsed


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
    troubled = set(scan.troubled) | scan.layout.annotated
    findings: list[Finding] = []
    done = 0
    for start, end in spans:
        start = max(min(start, end - _NEARBY), done)
        scan.harmless.update(scan.spelled[index] for index in range(done, start) if index in troubled)
        done = end
        distinct: dict[bytes, int] = {}
        for index in range(start, end):
            if index in troubled and not claimed[index]:
                scan.repeats[scan.spelled[index]] += 1
                distinct.setdefault(scan.spelled[index], index)
        for index in _likeliest(scan, list(distinct.values())):
            line = scan.lines[index]
            if _CLEAN_EXIT.search(line):
                continue
            if is_wrapper(text := bare(line)):
                scan.generic.append(index)
            elif text and not FRAME.match(line) and not _NEVER_A_CAUSE.match(line):
                message = first_sentence(scan.lines[index : min(index + 5, end - 1)]) if text[-1] == ":" else text
                findings.append(Finding(Kind.LINE, index, index + 1, message or text))
    return findings


def _likeliest(scan: Scan, indices: list[int]) -> list[int]:
    """The last lines of a noisy step, and as many earlier ones that say outright that something failed."""
    earlier = indices[:-MAX_LINES_PER_STEP]
    outright = [index for index in earlier if says_outright(scan.spelled[index])]
    return outright[-MAX_LINES_PER_STEP:] + indices[-MAX_LINES_PER_STEP:]
