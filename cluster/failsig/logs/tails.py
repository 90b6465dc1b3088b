"""Chooses the lines that are kept with a failure: those around its error, its chain of causes, and its own frames."""

from collections.abc import Sequence
from itertools import groupby

from failsig.logs.findings import LINES_AFTER, LINES_BEFORE, LONGEST_TRACE, Excerpt
from failsig.logs.frames import FRAME, THREAD_STATE, Frame
from failsig.logs.redaction import redact
from failsig.settings import Patterns
from failsig.support.lazy_patterns import regex

MAX_TAIL_CHARS = 1500
_LINE_CHARS = 300
_FRAMES_IN_A_ROW = 5
_LONGEST_CHAIN = 4
_LINES_BEFORE_A_DUMP = 8
_LINK = regex(
    r"(?:\[(?:ERROR|error|info)\]|E )?\s*+(?:Caused by: |\[cause\]: |---> |(?:Exception in thread \S.*? )?"
    r"(?:\w++[.$])*+\w{0,80}(?:Error|Exception)(?::|$))"
)
_INNERMOST_FIRST = regex(r"(?:\[\w+\])?\s*+(?:at |\.\.\. \d)")
_WORD = regex(r"\w+")


def chain_of(tail: str) -> list[str]:
    """The lines that each state an exception, in the order in which they were printed."""
    return [line.strip() for line in tail.split("\n") if _LINK.match(line)]


def past_thread_dump(excerpt: Excerpt, lines: Sequence[str], focus: int) -> Excerpt:
    """An error's message may list thousands of threads before its own frames. `focus` is its place in all `lines`."""
    near = range(focus + 2, min(focus + _LINES_BEFORE_A_DUMP, len(lines)))
    first = next((index - 1 for index in near if THREAD_STATE in lines[index]), None)
    if first is None or not lines[first].startswith('"') or any(map(FRAME.match, lines[focus:first])):
        return excerpt
    start = first
    while start < len(lines) and (lines[start][:1] in ' \t"' or THREAD_STATE in lines[start]):
        if not lines[start - 1] and FRAME.match(lines[start]):
            limit = min(start + LONGEST_TRACE, len(lines))
            stop = next((n for n in range(start, limit) if not (FRAME.match(lines[n]) or _LINK.match(lines[n]))), limit)
            kept = [*excerpt.lines[: excerpt.focus], *lines[focus:first], *lines[start:stop]]
            return Excerpt(kept, range(excerpt.own.start, len(kept)), excerpt.focus)
        start += 1
    return excerpt


def tail_of(excerpt: Excerpt, frames: Sequence[Frame], test: str, patterns: Patterns) -> str:
    """The lines that explain it are kept however far from the error they are. Those around it get the room left."""
    lines, room = excerpt.lines, MAX_TAIL_CHARS
    needed: dict[int, str] = {}
    for index in _explaining(excerpt, frames, test) if lines else ():
        if index not in needed and len(line := redact(lines[index], patterns)[:_LINE_CHARS]) < room:
            needed[index], room = line, room - len(line) - 1
    kept: list[str] = []
    for is_needed, run in groupby(sorted({*needed, *_surrounding(excerpt)}), needed.__contains__):
        if is_needed:
            kept += map(needed.__getitem__, run)
            continue
        # A secret may span lines, and half of one would no longer be recognised.
        whole = redact("\n".join(lines[index] for index in run), patterns)
        text = "\n".join(line[:_LINE_CHARS] for line in whole.split("\n"))
        kept.append(text if len(text) < room else text[: max(room, 0)].rpartition("\n")[0])
        room -= len(text) + 1
    return "\n".join(filter(None, kept))


def _explaining(excerpt: Excerpt, frames: Sequence[Frame], test: str) -> list[int]:
    """The most needed first."""
    lines, own, focus = excerpt
    names = set(_WORD.findall(test))
    in_test = [frame for frame in frames if frame.function.rpartition(".")[2] in names]
    places = [own.start + frame.position for frame in (*frames[:1], *in_test[-1:], *frames[1:2])]
    chain = [index for index in own if index < len(lines) and _LINK.match(lines[index])]
    return [*places[:1], *[focus] * (focus in chain), *chain[:1], *places[1:], *chain[1 - _LONGEST_CHAIN :]]


def _surrounding(excerpt: Excerpt) -> list[int]:
    lines, own, focus = excerpt
    start = max(focus - LINES_BEFORE, 0) if own.start > 0 or focus > LINES_AFTER else 0
    # Frames above the error are the end of another exception's stack.
    while start < min(focus, len(lines)) and _INNERMOST_FIRST.match(lines[start]):
        start += 1
    kept, in_a_row, previous = [], 0, ""
    for index in range(start, min(focus + LINES_AFTER, len(lines))):
        in_a_row = in_a_row + 1 if FRAME.match(lines[index]) else 0
        if in_a_row <= _FRAMES_IN_A_ROW and lines[index].strip("-=_ ") and lines[index] != previous:
            kept.append(index)
            previous = lines[index]
    return kept
