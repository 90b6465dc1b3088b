"""Lists what may be a failure in one window: what the parsers read, and other lines that look like trouble."""

import re
import zlib
from collections.abc import Container
from dataclasses import replace
from functools import lru_cache
from itertools import compress, count

from failsig.logs.any_runner import name_hung_test, other_tallies, retried_tests, unknown_failures
from failsig.logs.complaints import complaints
from failsig.logs.cues import TROUBLE_WORDS, spell
from failsig.logs.findings import Finding, Kind
from failsig.logs.messages import bare
from failsig.logs.parsers import HINTS, parse_at
from failsig.logs.plain_lines import is_outright, plain_lines
from failsig.logs.prefixes import missed_prefix, unwrap
from failsig.logs.results import RESULT_WORDS, Status, find_results
from failsig.logs.scan import Scan
from failsig.logs.selection import merge_test_reports, open_suites
from failsig.logs.steps import find_layout
from failsig.logs.streaming import Window, joined
from failsig.logs.tallies import Meaning, any_tallies, find_remarks
from failsig.runners.console import Habit
from failsig.settings import Patterns
from failsig.support.lazy_patterns import regex

_WRAPPER_LINES = 10
_EXIT = regex(r"(?i).{0,200}\bexit(?:ed with)?(?: code| status)?:? [1-9]")
# The JVM's frames and Maven's downloads are half of many logs. No report starts on one, and its words mean nothing.
_SAYS_NOTHING = regex(
    r"\n(?:(?:\[ERROR\] )?+[ \t]++at [\w$./<>]++\(|(?:\[INFO\] )?+Download(?:ing|ed)(?: from|: http)).*", re.ASCII
)
_INTERESTING = TROUBLE_WORDS | HINTS | RESULT_WORDS
_OPENS_A_REPORT, _IN_A_REPORT = 1, 2


def scan_window(window: Window, patterns: Patterns, routine: Container[int] = ()) -> Scan:
    parsed, claimed = _parse(scan := _prepare(window))
    if prefix := missed_prefix(scan.lines, (index for index in scan.troubled if not claimed[index])):
        parsed, claimed = _parse(scan := _prepare(window, prefix))
    _find_remarks(scan, claimed)
    scan.remarks = sorted([*scan.remarks, *other_tallies(scan, claimed, parsed)], key=lambda pair: pair[0])
    tests = sorted(f.index for f in parsed if f.kind is Kind.TEST and not f.passed_on_retry)
    _claim_passes(scan, claimed)
    parsed += list(unknown_failures(scan, claimed, parsed))
    parsed += list(retried_tests(scan, parsed))
    findings = [*_picked(scan, patterns), *parsed, *plain_lines(scan, claimed, tests)]
    failed = {scan.step_of(f.index): f for f in reversed(parsed) if f.kind is Kind.TEST and not f.passed_on_retry}
    said = (line for test in failed.values() for line in complaints(scan, claimed, test, routine))
    scan.complaints = [
        scan.locate(line)
        for line in said
        if line_hash(line.message) not in routine and not any(re.search(own, line.message) for own in patterns.ignore)
    ]
    scan.generic.sort()
    name_hung_test(scan, findings)
    if routine:
        findings = [
            f for f in findings if f.kind not in MAY_BE_ROUTINE or f.stops or line_hash(f.message) not in routine
        ]
    for finding in findings:
        scan.locate(finding)
        finding.fatal = finding.kind is Kind.EXCEPTION and _ended_a_subprocess(scan, finding)
        finding.outright = is_outright(finding, scan.lines, finding.index in scan.layout.annotated)
    open_suites(findings)
    own = [f for f in findings if scan.origin(f.index) in window.own and f.kind is not Kind.NOISE]
    ignored = [re.compile(pattern) for pattern in patterns.ignore]
    scan.findings = [
        finding
        for finding in merge_test_reports(sorted(own, key=lambda finding: finding.index))
        if not any(
            rule.search(text) for rule in ignored for text in (scan.window.lines[finding.index], finding.message)
        )
    ]
    return scan


def _prepare(window: Window, prefix: re.Pattern[str] | None = None) -> Scan:
    given = joined(window.lines)
    lines, text, origins = unwrap(window.lines, given, prefix)
    if origins:
        window = replace(window, lines=[window.lines[origin] for origin in origins])
    layout = find_layout(window, joined(window.lines) if origins else given)
    for index in layout.echoed:
        lines[index] = ""
    text = _SAYS_NOTHING.sub("\n", joined(lines) if layout.echoed else text)
    return Scan(window, layout, lines, text, spell(text), origins=origins)


# Without their numbers, most lines are repeats: within a log, and among the logs of a project.
@lru_cache(maxsize=30_000)
def _cues_in(spelled: bytes) -> frozenset[bytes]:
    return _INTERESTING.intersection(spelled.split())


def _parse(scan: Scan) -> tuple[list[Finding], bytearray]:
    """What the parsers read, and for each line whether one of them accounts for it."""
    parsed: list[Finding] = []
    claimed, resume = bytearray(len(scan.lines)), 0
    cues = list(map(_cues_in, scan.spelled))
    cued = list(compress(count(), cues))
    scan.troubled = [index for index in cued if not TROUBLE_WORDS.isdisjoint(cues[index])]
    scan.results = list(find_results(scan.lines, [n for n in cued if not RESULT_WORDS.isdisjoint(cues[n])]))
    for index in cued:
        if index >= resume and (found := parse_at(scan.lines, index, cues[index])):
            resume = min(max(index + 1, *(finding.end for finding in found)), len(claimed))
            claimed[index:resume] = bytes([_OPENS_A_REPORT] + [_IN_A_REPORT] * (resume - index - 1))
            parsed += (finding for finding in found if finding.kind is not Kind.NOISE)
    return parsed, claimed


def _claim_passes(scan: Scan, claimed: bytearray) -> None:
    """A test that passed is no failure, whatever words its name has, and nor is what it printed."""
    for previous, result in zip([None, *scan.results], scan.results, strict=False):
        if result.status not in (Status.FAILED, Status.FLAKY):
            ran = previous and previous.status is Status.STARTED and previous.name == result.name
            start = previous.line if previous and ran and result.status is Status.PASSED else result.line
            claimed[start : result.line + 1] = bytes([_OPENS_A_REPORT]) * (result.line + 1 - start)


def _find_remarks(scan: Scan, claimed: bytearray) -> None:
    previous = None
    remarks = find_remarks(scan.text)
    if not any(remark.meaning is Meaning.TALLY and Habit.BUILD not in remark.tool.habits for _, remark in remarks):
        remarks = sorted([*remarks, *any_tallies(scan.lines, scan.troubled)], key=lambda pair: pair[0])
    for index, remark in remarks:
        # A tally inside a test's report is that of a runner which the test itself ran.
        if claimed[index] == _IN_A_REPORT and not remark.clause:
            continue
        if remark.passed and not remark.failed:
            claimed[index] = _OPENS_A_REPORT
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


MAY_BE_ROUTINE = frozenset(Kind) - {Kind.TEST, Kind.SUITE, Kind.RECOVERED, Kind.RUNNER, Kind.PICKED}
# A count of zero is kept, since "0 errors" in a passing run says nothing for "3 errors".
_VARIES = regex(r"\b(?!0\b|[45]\d\d\b(?![.,]\d| ?m?s\b))[A-Za-z_]*+\d\w*+(?:\.\d++)*+|(?<=0)\.\d++")


def line_hash(message: str) -> int:
    """The same for two messages that differ only in their numbers, times and ids. It fits 32 bits."""
    return zlib.crc32(" ".join(_VARIES.sub("1", message[:300]).split()).encode(errors="replace"))
