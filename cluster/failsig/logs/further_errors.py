"""The errors of a test beyond its first. Each needs evidence of its own, so that a flaky check excuses no other."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from failsig.logs.cues import TROUBLE
from failsig.logs.findings import Excerpt, Finding, Kind
from failsig.logs.frames import IN_A_GROUP
from failsig.logs.parsers.base import until
from failsig.logs.parsers.traces import read_error
from failsig.runners.go import go_message
from failsig.runners.gtest import GTEST_FAILURE, gtest_check
from failsig.support.lazy_patterns import regex

MOST_FURTHER_ERRORS = 5

# Go prints a failed check and a line of logging alike, so only the words tell them apart.
_GO_CHECK = regex(
    r"\s++\S+_test\.go:\d+: ?(?!.*\b(?:retry|ignoring|attempt))"
    rf"(?:$|.*?(?:\b(?:want(?:ed)?|lost|{'|'.join(TROUBLE.values()).replace(' ', '|')})\b|n't|!=))",
    re.IGNORECASE,
)
_RSPEC_PART = regex(r"\s++\d+\.\d+\) (?=Failure/Error:)")
_RSPEC_END = regex(r"\s*+# \S+:\d+")
_JVM_PART = regex(r"\s++Suppressed: (?=[\w.]*Assertion\w*Error\b)")
_SCRIPT_ERROR = regex(r" {0,4}\w*Error: ")
_POSITION = regex(r"\.[a-z]{1,4}:\d+")
_NUMBER = regex(r"\d+")


def _rspec(part: Sequence[str]) -> str:
    """The failed statement comes first, and may take several lines."""
    lines = part[: until(part, 0, _RSPEC_END, len(part))]
    start = lines.index("") if part[0].endswith("Error:") and "" in lines else 1
    return read_error(lines, start, len(lines)).message


def _jvm(part: Sequence[str]) -> str:
    return _trace([_JVM_PART.sub("", part[0]), *part[1:]])


def _trace(part: Sequence[str]) -> str:
    return read_error(part, 0, len(part)).message


_KINDS: tuple[tuple[str, re.Pattern[str], Callable[[Sequence[str]], str]], ...] = (
    ("_test.go:", _GO_CHECK, lambda part: go_message(part)[0]),
    ("Failure/Error:", _RSPEC_PART, _rspec),
    ("Suppressed: ", _JVM_PART, _jvm),
    ("Exception Group", IN_A_GROUP, lambda part: part[0].lstrip(" |")),
    # Playwright shows the source under each soft assertion that failed.
    ("^\n", _SCRIPT_ERROR, _trace),
    (": Failure\n", GTEST_FAILURE, gtest_check),
)
"""A text that the test's report must hold, the line that opens an error, and how its message is read."""


def further_errors(first: str, excerpt: Excerpt) -> list[Finding]:
    """One check that fails several times, with other numbers, is one error.

    A subject keeps one from passing for an earlier check, or from hiding the errors that are not listed.
    """
    positions: dict[str, set[str]] = defaultdict(set)
    found = []
    for message, own in sorted(_errors_in(excerpt), key=lambda error: excerpt.focus not in error[1]):
        is_first = excerpt.focus in own or (not positions and message == first)
        seen = positions[_NUMBER.sub("", first if is_first else message)]
        position = _POSITION.search("\n".join(excerpt.lines[own.start : own.stop]))
        if message and (at := position[0] if position else "") not in seen:
            seen.add(at)
            subject = f"check {len(seen)} with this wording" if len(seen) > 1 else ""
            error = Finding(Kind.TEST, own.start, own.stop, message, subject=subject)
            found += [] if is_first else [replace(error, excerpt=Excerpt(excerpt.lines, own, own.start))]
    if len(found) > MOST_FURTHER_ERRORS:
        found[MOST_FURTHER_ERRORS - 1] = replace(found[-1], subject=f"the last of {len(found) + 1} errors")
    return found[:MOST_FURTHER_ERRORS]


def _errors_in(excerpt: Excerpt) -> Iterator[tuple[str, range]]:
    lines, own = excerpt.lines, range(excerpt.own.start, min(excerpt.own.stop, len(excerpt.lines)))
    text = "\n".join(lines[own.start : own.stop])
    for hint, opening, read in _KINDS:
        starts = [index for index in own if opening.match(lines[index])] if hint in text else []
        for start, stop in pairwise([*starts, own.stop]):
            yield read(lines[start:stop]), range(start, stop)
