"""What follows from tests' results in any runner's output: which failed and why, which were retried, and which hung."""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from failsig.logs.findings import Finding, Kind, Role, Step
from failsig.logs.frames import FRAME, TRACEBACK
from failsig.logs.generic import is_wrapper
from failsig.logs.messages import bare, error_type_of, first_sentence
from failsig.logs.parsers.base import REACH, end_of_block, indentation
from failsig.logs.parsers.traces import read_error
from failsig.logs.results import Result, Status, unended_name
from failsig.logs.scan import Scan
from failsig.logs.tallies import Meaning, Remark, any_tallies
from failsig.runners.console import Habit
from failsig.support.lazy_patterns import regex

_MOST_EXPLAINED = 100
_REPORT_LINES = 40
_MOST_MENTIONS = 4
_RETRYING = regex(r"(?i)\b(?:re-?(?:try|tri|run)|repeat|attempt|flak)")
_FLAKY_COUNT = regex(r"\bflaky:? +([1-9]\d{0,3})\b|\b([1-9]\d{0,3}) flaky\b")
_SOURCE_OR_PLACE = regex(
    r"\s*(?:=+\w+=+$|(?:=>|>)? *\d+ ?[:|]|[-=~^*_─ ]*$|\S+:\d+(?::\d+)?(?::? in \S+)?$|.* # \S+:\d+$)"
)
_ABOUT_TIME = regex(r"(?i)time|no output")
_BARE_START = regex(r"^\s*START|STARTED$")
_WORD = regex(r"[^\W\d]{3,}")
_NEVER_ENDED = "a test started and never ended"


def known_runs(scan: Scan, known: Sequence[Finding]) -> dict[Step | None, range]:
    """In each step with failed tests that a parser read, the lines from their runner's start to its last tally."""
    tests: dict[Step | None, list[int]] = defaultdict(list)
    for finding in known:
        if finding.kind is Kind.TEST:
            tests[scan.step_of(finding.index)].append(finding.index)
    remarks: dict[tuple[Step | None, Meaning], list[int]] = defaultdict(list)
    for line, remark in scan.remarks if tests else ():
        remarks[scan.layout.step_at(line), remark.meaning].append(line - scan.window.offset - 1)
    runs = {}
    for step, own in tests.items():
        start = min(remarks[step, Meaning.START], default=0)
        stop = max(remarks[step, Meaning.TALLY], default=len(scan.lines))
        runs[step] = range(start if start < min(own) else 0, max(stop, *own) + 1)
    return runs


def other_tallies(scan: Scan, claimed: bytearray, known: Sequence[Finding]) -> Iterator[tuple[int, Remark]]:
    """Beside a known runner's tallies, those of an unknown one that count failures and repeat none of theirs."""
    runs = known_runs(scan, known)
    tallies = [remark for _, remark in scan.remarks if remark.meaning is Meaning.TALLY]
    counts = {(own.failed, own.passed or 0) for own in tallies}
    counts.add((sum(own.failed for own in tallies), sum(own.passed or 0 for own in tallies)))
    counts.update([(failed, 0) for failed, _ in counts] * any(Habit.UNCOUNTED in own.tool.habits for own in tallies))
    failing = (n for n in scan.troubled if not claimed[n] and b"fail" in scan.spelled[n])
    outside = (n for n in failing if n not in runs.get(scan.step_of(n), (n,)))
    for index, tally in any_tallies(scan.lines, outside) if runs and tallies else ():
        if tally.failed and (tally.failed, tally.passed) not in counts and scan.origin(index) in scan.window.own:
            yield scan.window.offset + index + 1, tally


def unknown_failures(scan: Scan, claimed: bytearray, known: Sequence[Finding]) -> Iterator[Finding]:
    """The failed tests that no parser read."""
    runs = known_runs(scan, known)
    known_words = {word for f in known if f.kind in (Kind.TEST, Kind.SUITE) for word in _WORD.findall(f.full_test)}

    def is_known(index: int) -> bool:
        return bool(runs) and index in runs.get(scan.step_of(index), ())

    passes: dict[str, list[int]] = defaultdict(list)
    for result in scan.results:
        if result.status in (Status.PASSED, Status.SKIPPED) and not is_known(result.line):
            passes[result.layout].append(result.line)
    any_failed = any(step.failed for step in scan.layout.steps)
    tallies = [line - scan.window.offset - 1 for line, remark in scan.remarks if remark.failed]
    tallies = [line for line in tallies if not is_known(line)]
    is_a_tail = sum(map(bool, scan.lines[:20])) <= 3

    def is_a_test(result: Result) -> bool:
        step, line = scan.step_of(result.line), scan.lines[result.line]
        if (any_failed and not (step and step.failed)) or is_known(result.line):
            return False
        # A known runner, or a wrapper around it, may name its failed tests again in another form.
        if is_wrapper(bare(line)) or (step in runs and known_words.issuperset(_WORD.findall(result.name)[-1:])):
            return False
        # Ninja says FAILED: of a command.
        near = (passes[result.layout], [] if line.startswith("FAILED:") else tallies)
        is_among_tests = any(
            bisect_left(own, result.line - REACH) < bisect_left(own, result.line + REACH) for own in near
        )
        heads_a_report = line.lstrip().startswith("FAIL ") and end_of_block(scan.lines, result.line) > result.line + 1
        return (
            is_among_tests or heads_a_report or result.layout in ("listed", "alone") or (is_a_tail and result.is_plain)
        )

    unread = [own for own in scan.results if own.status in (Status.FAILED, Status.FLAKY) and not claimed[own.line]]
    keys = {finding.key for finding in known if finding.kind is Kind.TEST and finding.role is Role.DETAIL}
    for result in (own for own in unread if own.name in keys and own.status is Status.FAILED):
        yield Finding(Kind.TEST, result.line, result.line + 1, "", result.name, result.name, Role.MENTION)
    for number, result in enumerate(filter(is_a_test, unread)):
        name, _, said = result.name.partition(": ") if result.layout == "first" else (result.name, "", "")
        found = Finding(Kind.TEST, result.line, result.line + 1, said, name, name, Role.MENTION, tallied=False)
        found.passed_on_retry, found.by_any_runner = result.status is Status.FLAKY, True
        for lines in _reports_of(scan, result, name) if number < _MOST_EXPLAINED and not said else ():
            if error := _error_in(scan, lines):
                found.message, found.focus, found.body = error.message, error.focus, lines
                claimed[lines.start : lines.stop] = b"\1" * len(lines)
                break
        found.role = Role.DETAIL if found.message else Role.MENTION
        claimed[result.line] = 1
        yield found


def _reports_of(scan: Scan, result: Result, name: str) -> Iterator[range]:
    """Where a failed test's error may stand, likeliest first: under it, under its name elsewhere, after, before."""
    lines, marked = scan.lines, scan.result_lines

    def after(index: int) -> range:
        following = marked[bisect_right(marked, index) :][:1]
        return range(index + 1, min(*following, index + _REPORT_LINES, len(lines)))

    yield range(result.line + 1, end_of_block(lines, result.line))
    mention = re.compile(rf"(?:^|\W){re.escape(name)}(?:\W*$|  )")
    mentions = [n for n, line in enumerate(lines) if name in line and n != result.line and mention.search(line)]
    mentions = [n for n in mentions if not FRAME.match(lines[n]) and scan.step_of(n) == scan.step_of(result.line)]
    yield from (range(n + 1, end_of_block(lines, n)) for n in mentions[-_MOST_MENTIONS:])
    yield from map(after, mentions[-_MOST_MENTIONS:])
    if result.layout not in ("listed", "alone"):
        yield after(result.line)
        earlier = marked[: bisect_left(marked, result.line)][-1:]
        yield range(max(*earlier, result.line - _REPORT_LINES, -1) + 1, result.line)


def _error_in(scan: Scan, report: range) -> Finding | None:
    lines = scan.lines
    marked = set(scan.result_lines[bisect_left(scan.result_lines, report.start) :][:REACH])
    said = [
        n
        for n in report
        if not (_SOURCE_OR_PLACE.match(lines[n]) or FRAME.match(lines[n]) or is_wrapper(bare(lines[n])))
        and n not in marked
    ]
    ends = {line - scan.window.offset - 1 for line, remark in scan.remarks if remark.meaning is Meaning.TALLY}
    said = [n for n in said if ends.isdisjoint(range(report.start, n + 1))]
    if typed := [n for n in said if TRACEBACK.match(lines[n]) or error_type_of(bare(lines[n]))]:
        return read_error(lines, typed[0], report.stop)
    troubled = [n for n in said if scan.is_troubled(n)]
    if start := (troubled or said * (report.start in said))[:1]:
        message = first_sentence(lines[n] for n in said if n >= start[0])
        return Finding(Kind.LINE, start[0], report.stop, message, focus=start[0])
    return None


def retried_tests(scan: Scan, findings: Sequence[Finding]) -> Iterator[Finding]:
    """A test that fails and then passes within one run was retried.

    No runner retries a test that passed. Where a name passes twice, names are shared, or the tests ran in two settings.
    """
    failed = defaultdict(list)
    for finding in findings:
        if finding.kind in (Kind.TEST, Kind.SUITE) and finding.test:
            failed[finding.test].append(finding.index)
    passes = [result for result in scan.results if result.status is Status.PASSED] if failed else []
    if again := [result for result in passes if result.name in failed and failed[result.name][0] < result.line]:
        ends = [line - scan.window.offset - 1 for line, _ in scan.remarks]
        is_unique = len({result.name for result in passes}) == len(passes)
        # Nothing keeps two tests from having one title, as a language keeps two functions from having one name.
        says_so = [index for index, line in enumerate(scan.window.lines if is_unique else ()) if _RETRYING.search(line)]
        for result in again if is_unique else ():
            last = max(index for index in failed[result.name] if index < result.line)
            same_run = bisect_right(ends, last) >= bisect_left(ends, result.line)
            is_announced = bisect_left(says_so, last) < bisect_right(says_so, result.line)
            is_its_own = is_announced or (
                (says_so or " " not in result.name) and not _may_be_another_group(scan, last, result.line)
            )
            if same_run and scan.step_of(last) == scan.step_of(result.line) and is_its_own:
                yield Finding(Kind.RECOVERED, result.line, result.line + 1, test=result.name)
    if any(finding.by_any_runner for finding in findings):
        yield from _not_failed_again(scan, failed)


def _may_be_another_group(scan: Scan, failure: int, success: int) -> bool:
    """Two files may each have a test of one name. Between their results stands a heading, or much else."""
    if success - failure > REACH:
        return True
    first = bisect_right(scan.result_lines, failure)
    marked, depth = set(scan.result_lines[first : first + REACH]), indentation(scan.lines[success])
    # A paragraph that follows the failure is its report.
    following = scan.result_lines[first]
    between = range(next((n for n in range(failure + 1, following) if not scan.lines[n]), failure + 1), success)
    return any(
        scan.spelled[n].strip() and indentation(scan.lines[n]) <= depth and n not in marked and not scan.is_troubled(n)
        for n in between
    )


def _not_failed_again(scan: Scan, failed: dict[str, list[int]]) -> Iterator[Finding]:
    """A runner that shows no passes still counts its flaky tests: those that did not fail in its last round."""
    counts = [
        (n, found) for n, line in enumerate(scan.lines) if "flaky" in line and (found := _FLAKY_COUNT.search(line))
    ]
    tallies = [line - scan.window.offset - 1 for line, remark in scan.remarks if remark.meaning is Meaning.TALLY]
    if counts and len(tallies) > 1:
        index, count = counts[-1]
        tests = [test for test, lines in failed.items() if max(lines) < tallies[-2]]
        for test in tests if len(tests) == int(count[1] or count[2]) else ():
            yield Finding(Kind.RECOVERED, index, index + 1, test=test)


def name_hung_test(scan: Scan, findings: list[Finding]) -> None:
    """The test that started and never ended is the one that crashed or hung."""
    if not (result := _unended(scan)) or any(finding.test == result.name for finding in findings):
        return
    step = scan.step_of(result.line)
    later = [f for f in findings if f.index >= result.line and scan.step_of(f.index) == step]
    if ended := next((f for f in later if f.kind in (Kind.FAULT, Kind.RUNNER)), None):
        if not ended.test and (ended.kind is Kind.FAULT or _ABOUT_TIME.search(ended.message)):
            ended.test, ended.stops = result.name, ended.stops or _NEVER_ENDED
    elif step and step.failed and "cancel" not in scan.lines[step.end - scan.window.offset - 1]:
        said = next((f for f in later if f.kind in (Kind.EXCEPTION, Kind.LINE) and not f.quiet), None)
        index, message = (said.index, said.message) if said else (result.line, "The test never ended")
        findings.append(Finding(Kind.TEST, index, index + 1, message, result.name, stops=_NEVER_ENDED, tallied=False))


def _unended(scan: Scan) -> Result | None:
    open_runs: Counter[str] = Counter()
    for result in scan.results:
        open_runs[result.name] += 1 if result.status is Status.STARTED else -1
    started = [own for own in scan.results if own.status is Status.STARTED and open_runs[own.name] > 0]
    # A script may say START of anything. It is a test's start if the same log says of others that they ended.
    if 0 not in open_runs.values():
        started = [own for own in started if not _BARE_START.search(scan.lines[own.line])]
    # A parallel test of Go's that still waits for its turn has done nothing.
    for result in reversed(started[-_MOST_EXPLAINED:]):
        paused = f"=== PAUSE {result.name}\n" in scan.text and f"=== CONT  {result.name}\n" not in scan.text
        if not paused and (scan.window.last or scan.step_of(result.line)):
            return result
    last = scan.results[-1].line + 1 if scan.results else len(scan.lines)
    has_ended = any(own.meaning is Meaning.TALLY and line > scan.window.offset + last for line, own in scan.remarks)
    may_be_open = scan.window.last and not has_ended and last < len(scan.lines)
    if may_be_open and (name := unended_name(scan.lines[last], scan.lines[last - 1])):
        return Result(last, Status.STARTED, name, "last")
    return None
