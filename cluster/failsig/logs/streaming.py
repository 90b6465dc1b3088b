"""Reads a log of any size as overlapping windows of cleaned lines, in bounded memory."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from failsig.errors import InputError
from failsig.logs.cleaning import clean_lines
from failsig.support.opening import decoded, file_chunks, measured_log, refuse_large_log

MAX_LINE_BYTES = 64 * 2**20
BLOCK_CHARS = 2**18
WINDOW_LINES = 50_000
WINDOW_CHARS = 6 * 2**20
CONTEXT_LINES = 500

_KEPT_END_CHARS = 2**17


@dataclass(frozen=True, slots=True)
class Window:
    lines: list[str]
    offset: int
    """How many lines of the log precede `lines[0]`."""
    own: range
    """The indices that this window answers for. The rest is context, which a neighbour answers for."""

    @property
    def last(self) -> bool:
        return self.own.stop == len(self.lines)


def joined(lines: list[str]) -> str:
    """Each line between line feeds. A pattern that starts with one is searched for far quicker than line by line."""
    return "\n".join(["", *lines, ""])


def numbered_matches(matches: Iterable[re.Match[str]]) -> Iterator[tuple[int, re.Match[str]]]:
    """Matches in a `joined` text, in order, each with the index of the line on which it starts."""
    index, counted = -1, 0
    for match in matches:
        index += match.string.count("\n", counted, counted := match.start() + 1)
        yield index, match


def read_windows(text: Iterable[str]) -> Iterator[Window]:
    lines: list[str] = []
    offset = start = size = 0
    for block in _whole_lines(text):
        if (len(lines) >= WINDOW_LINES or size >= WINDOW_CHARS) and len(lines) > 3 * CONTEXT_LINES:
            yield Window(lines, offset, range(start, len(lines) - CONTEXT_LINES))
            offset += len(lines) - 2 * CONTEXT_LINES
            lines, start, size = lines[-2 * CONTEXT_LINES :], CONTEXT_LINES, 0
        lines += clean_lines(block)
        size += len(block)
    yield Window(lines, offset, range(start, len(lines)))


def _whole_lines(text: Iterable[str]) -> Iterator[str]:
    """Blocks that end where a line does, without that last line feed."""
    unfinished = ""
    total = skipped = 0
    for block in _with_line_feeds(text):
        refuse_large_log(total := total + len(block))
        finished, line_feed, rest = block.replace("\0", "").rpartition("\n")
        if skipped + len(unfinished) + len(finished.partition("\n")[0] if line_feed else rest) > MAX_LINE_BYTES:
            raise InputError(f"a line is longer than {MAX_LINE_BYTES >> 20} MiB; is this a log?")
        if line_feed:
            yield unfinished + finished
            unfinished, skipped = "", 0
        unfinished += rest
        if len(unfinished) > 2 * _KEPT_END_CHARS:
            # Cleaning keeps only the two ends of a long line, so its middle need not be held.
            skipped += len(unfinished) - 2 * _KEPT_END_CHARS
            unfinished = unfinished[:_KEPT_END_CHARS] + unfinished[-_KEPT_END_CHARS:]
    if unfinished:
        yield unfinished


def _with_line_feeds(text: Iterable[str]) -> Iterator[str]:
    """Blocks of bounded size. In a log that has no other line ends, a carriage return is one."""
    blocks = (chunk[n : n + BLOCK_CHARS] for chunk in text for n in range(0, len(chunk), BLOCK_CHARS))
    start = ""
    while len(start) < BLOCK_CHARS and "\n" not in start[:-1] and (block := next(blocks, "")):
        start += block
    if "\r" in start and "\n" not in start[:BLOCK_CHARS][:-1]:
        return (block.replace("\r\n", "\n").replace("\r", "\n") for block in chain([start], blocks))
    return chain([start], blocks)


def text_of_log(file: str | Path) -> Iterator[str]:
    return decoded(measured_log(file_chunks(file), file))


@contextmanager
def naming_errors(file: str | Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"cannot read {'standard input' if file == '-' else file}: {error}") from None
