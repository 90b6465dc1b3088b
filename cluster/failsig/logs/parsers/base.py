"""What a parser is."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from failsig.logs.findings import Finding
from failsig.support.lazy_patterns import regex

Lines = Sequence[str]
Head = re.Match[str]
Findings = Iterator[Finding]
Reader = Callable[[Lines, int, Head], Findings]

BLANK = regex("$")
REACH = 400
"""How far a parser looks from its first line. This keeps time linear."""
LONG_REACH = 5000
"""How far it looks for the other end of a test's or a suite's output."""


@dataclass(frozen=True, eq=False)
class Parser:
    hints: tuple[bytes, ...]
    head: re.Pattern[str]
    read: Reader


def parser(hints: str, head: str) -> Callable[[Reader], Parser]:
    """Call the function for each line that holds one of the words `hints` and starts with `head`."""
    return lambda read: Parser(tuple(hints.encode().split()), regex(head), read)


def until(lines: Lines, start: int, stop: re.Pattern[str], reach: int = REACH) -> int:
    """The first line from `start` on that matches `stop`, else the limit of the search."""
    limit = min(start + reach, len(lines))
    return next((index for index in range(start, limit) if stop.match(lines[index])), limit)


def before(lines: Lines, start: int, wanted: re.Pattern[str], reach: int = REACH) -> Head | None:
    """The nearest match above `start`."""
    return next(filter(None, map(wanted.match, reversed(lines[max(start - reach, 0) : start]))), None)


def last_before(lines: Lines, start: int, wanted: re.Pattern[str], reach: int = REACH, *bounds: re.Pattern[str]) -> int:
    """The nearest line above `start` that matches. -1 if there is none, or if a line of `bounds` is nearer."""
    for index in range(start - 1, max(start - reach, 0) - 1, -1):
        if wanted.match(lines[index]):
            return index
        if any(bound.match(lines[index]) for bound in bounds):
            break
    return -1


def indentation(line: str) -> int:
    return len(line) - len(line.lstrip())


def end_of_block(lines: Lines, index: int, reach: int = REACH) -> int:
    """The end of the lines that are indented under `lines[index]`."""
    depth, end = indentation(lines[index]), index + 1
    for position in range(end, min(end + reach, len(lines))):
        if lines[position]:
            if indentation(lines[position]) <= depth:
                break
            end = position + 1
    return end


def line_at(lines: Lines, index: int) -> str:
    return lines[index] if 0 <= index < len(lines) else ""
