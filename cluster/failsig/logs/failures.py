"""Builds `Failure` records: redacted, bounded, and alike whether they come from a log, a line or a test report."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache

from failsig.logs.cleaning import abridge, clean_line, clean_lines
from failsig.logs.findings import LONGEST_TRACE, Excerpt, Kind
from failsig.logs.frames import FRAME, TRACEBACK, own_frames, place_of
from failsig.logs.further_errors import further_errors
from failsig.logs.generic import is_generic, is_wrapper
from failsig.logs.messages import bare, error_type_of, first_sentence
from failsig.logs.parsers import parse_line
from failsig.logs.parsers.traces import read_python_trace, read_stack_trace
from failsig.logs.redaction import redact
from failsig.logs.results import Status, find_results
from failsig.logs.subjects import race_sides, subject_of
from failsig.logs.tails import past_thread_dump, tail_of
from failsig.records import Account, Failure
from failsig.runners.cargo import PANIC, panic_message
from failsig.runners.go import go_message
from failsig.runners.gtest import gtest_message
from failsig.runners.pytest import read_pytest_error
from failsig.settings import NO_PATTERNS, Patterns
from failsig.support.lazy_patterns import regex

MAX_MESSAGE_CHARS = 500
_BODY_CHARS = 1_000_000
_NAMES_A_TEST = regex(r"FAIL|ERROR|not ok|error: -\[")
_BARE_PLACE = regex(r"\S+\.(?:cc?|cpp|cxx|h|hpp|cu):\S+|unknown file")
_HEADING = regex(r"\s*(?:● |Traceback \(most)")
# A watchdog's trace shows wherever the test happened to be when its time ran out.
_INTERRUPTED = regex(r"(?i)TestTimedOut|ThreadTimeout|\btest (?:timed out|timeout)|\(\) timed out after|Timeout [(>]")


@dataclass(frozen=True)
class Picked:
    """All that was read from a log or a test report."""

    failures: tuple[Failure, ...]
    """Likeliest cause first. Tests that passed on retry come last."""
    account: Account
    passed: tuple[str, ...] = ()
    """The names of tests, each as its failure would spell it."""
    skipped: tuple[str, ...] = ()
    routine_lines: tuple[int, ...] = ()
    """Of a log that is known to have passed."""


def make_failure(
    message: str, test: str, patterns: Patterns, excerpt: Excerpt | None = None, line_number: int | None = None
) -> Failure:
    # Redacted before it is cut: half a token would no longer be recognised.
    message = abridge(" ".join(redact(message, patterns).split()), MAX_MESSAGE_CHARS)
    test = _test_name(test, patterns)
    text = f"{test} - {message}" if test and message else test or message
    lines, own, focus = excerpt or Excerpt()
    body = lines[own.start : own.stop]
    frames = own_frames(body, focus - own.start, test) if body else []
    subject = subject_of(message, lines[own.start : max(own.stop, focus + 2)])
    place = "" if not frames or _INTERRUPTED.search(message) or race_sides(body) else place_of(frames)
    # A compiler's error names its file itself.
    place = "" if not test and f"{place}:" in message else place
    return Failure(
        text,
        message,
        test,
        error_type_of(message),
        line_number,
        tail_of(excerpt, frames, test, patterns) if excerpt else "",
        subject=subject and redact(subject, patterns)[:MAX_MESSAGE_CHARS],
        place=place and redact(place, patterns)[:MAX_MESSAGE_CHARS],
    )


def test_names(names: Iterable[str], patterns: Patterns) -> tuple[str, ...]:
    """Each once, and spelled as the failure of that test would be."""
    return tuple(dict.fromkeys(_test_name(name, patterns) for name in names if name))


@lru_cache(maxsize=100_000)
def _test_name(name: str, patterns: Patterns) -> str:
    plain = name if name.isascii() and name.isprintable() else clean_line(name)
    return redact(plain.strip(), patterns)[:MAX_MESSAGE_CHARS]


def further_failures(first: Failure, excerpt: Excerpt, patterns: Patterns) -> list[Failure]:
    failures = []
    for error in further_errors(first.message, excerpt) if first.test and not first.passed_on_retry else ():
        failure = make_failure(error.message, first.test, patterns, error.excerpt, first.line_number)
        failures.append(replace(failure, subject=", ".join(filter(None, (failure.subject, error.subject)))))
    return failures


def failure_from_line(line: str, patterns: Patterns = NO_PATTERNS) -> Failure | None:
    """The failure in one line that a record carries. None if the line is blank or the user ignores it."""
    cleaned = clean_line(line)
    text = bare(cleaned)
    if not text or any(re.search(pattern, cleaned) for pattern in patterns.ignore):
        return None
    if _NAMES_A_TEST.search(text):
        for finding in parse_line(text):
            if finding.kind is Kind.TEST or (finding.kind is Kind.SUITE and finding.test):
                return make_failure(finding.message, finding.test, patterns)
    for result in find_results([text], [0]):
        if result.status is Status.FAILED and result.is_plain:
            test, _, message = result.name.partition(": ")
            return make_failure(message, test, patterns)
    return make_failure(text, "", patterns)


def failures_from_test(
    test: str, message: str, body: str, error_type: str = "", patterns: Patterns = NO_PATTERNS
) -> list[Failure]:
    """A test's first failure and any further ones. A report gives a short `message`, a `body` with a trace, or both."""
    lines, stated_lines = clean_lines(body[:_BODY_CHARS]), clean_lines(message[:_BODY_CHARS])
    error, focus = _traced_error(lines)
    error = error or _traced_error(stated_lines)[0] or _stated_error(stated_lines) or _stated_error(lines)
    error_type = clean_line(error_type).strip()
    if error_type.isidentifier() or "." in error_type:
        error = error if error_type_of(error) or error.startswith(error_type) else f"{error_type}: {error}".strip(": ")
    excerpt = _whole(lines, focus)
    first = make_failure(error, test, patterns, excerpt)
    if not first.error_type and not is_generic(error_type):
        first = replace(first, error_type=redact(error_type, patterns)[:MAX_MESSAGE_CHARS])
    return [first, *further_failures(first, excerpt, patterns)]


def with_subject_and_place(failure: Failure) -> Failure:
    """For a failure that was picked elsewhere, and came with its message and tail alone."""
    if failure.subject or failure.place:
        return failure
    lines = failure.tail.split("\n")
    focus = next((index for index, line in enumerate(lines) if failure.message[:40] in line), 0)
    made = make_failure(failure.message, failure.test, NO_PATTERNS, _whole(lines, focus))
    return replace(failure, subject=made.subject, place=made.place)


def _whole(lines: list[str], focus: int) -> Excerpt:
    own = range(max(focus - LONGEST_TRACE, 0), min(focus + LONGEST_TRACE, len(lines)))
    return past_thread_dump(Excerpt(lines, own, focus), lines, focus)


def _stated_error(lines: list[str]) -> str:
    stated = first_sentence(line for line in lines if not _HEADING.match(line) and not FRAME.match(line))
    return "" if is_wrapper(stated) and len(stated.split()) < 3 else stated


def _traced_error(lines: list[str]) -> tuple[str, int]:
    """The root cause and its line, where the body is in a form that failsig knows."""
    if error := read_pytest_error(lines, 0, len(lines)):
        return error.message, error.index
    for index, line in enumerate(lines):
        if panic := PANIC.match(line):
            return panic_message(lines, index, panic), index
    if _BARE_PLACE.fullmatch(lines[0]):
        return gtest_message(lines[1:]), 0
    start = next((index for index, line in enumerate(lines) if TRACEBACK.match(line)), None)
    if start is not None:
        trace = read_python_trace(lines, start)
        return (trace.message, trace.index) if trace else ("", 0)
    if error_type_of(bare(lines[0])):
        trace = read_stack_trace(lines, 0)
        return trace.message, trace.focus or 0
    return go_message(lines)
