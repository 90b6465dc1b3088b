"""Finds the objects in JSON text of any size, and those that are still whole where it is cut off or damaged."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from failsig.errors import InputError
from failsig.inputs.sources import NOT_TEXT, has_undecoded
from failsig.support.lazy_patterns import regex
from failsig.support.opening import MEGABYTE

MAX_OBJECT_MEGABYTES = 100
# Python's parser gives up at about twice this depth.
TOO_DEEP = "the JSON is nested deeper than the limit of 500 levels"
_LONGEST_MARK = 200
# A failed try costs time in proportion to its place in the buffer, so tries are paid for in characters.
_SALVAGE_BUDGET, _COST_OF_A_TRY = 1_000_000_000, 100_000

_OBJECT_OR_BUCKET = regex(r'\{(?=\s{0,100}+["}])|"([A-Z][A-Z_0-9]{1,40})"\s{0,40}:\s{0,40}\[')
_NOT_BETWEEN_OBJECTS = regex(r"[^\s\ufeff,\[\]]")
_NOT_A_CUT = ("[", "{", "```", "// ")
_ESCAPED_SURROGATE = regex(r"\\u[dD][89a-fA-F]")
_decode = json.JSONDecoder(parse_constant=lambda _: None).raw_decode


class Found(NamedTuple):
    value: dict[str, Any]
    line: int
    salvaged: bool = False
    """Found after damage, so it may be any part of a larger object."""
    in_list: bool = False
    bucket: str = ""
    """The key of the list that a salvaged object is in, if nothing but whole objects lies between the two."""


class WholeLines(NamedTuple):
    """Objects that each fill a line, as nearly all do in a large file."""

    values: list[dict[str, Any]]
    line: int


class Fault(NamedTuple):
    cause: str
    line: int


class Scanner:
    """Yields each object at the top level or in a top-level array, holding only one of them at a time."""

    def __init__(self, text: Iterable[str]) -> None:
        self.cut_at_start = self.cut_at_end = self.damaged = False
        self.buckets: set[str] = set()
        self._chunks, self._line = iter(text), 1
        self._text, self._at, self._ended = "", 0, False
        self._open_arrays = self._spent = 0
        self._started = self._in_list = self._at_line_start = self._may_be_whole_lines = False
        self._bucket = ""
        self._last_fault: Fault | None = None

    def __iter__(self) -> Iterator[Found | WholeLines | Fault]:
        while True:
            match = _OBJECT_OR_BUCKET.search(self._text, self._at)
            if match is None and not self._ended:
                yield from self._pass_gap(max(len(self._text) - _LONGEST_MARK, self._at), last=False)
                self._read_more()
            elif match is None:
                yield from self._pass_gap(len(self._text), last=True)
                self.cut_at_end |= self._open_arrays > 0 and not self.damaged
                return
            elif match[1]:
                yield from self._pass_gap(match.end(), last=False)
                self._bucket = match[1]
                self.buckets.add(match[1])
            else:
                yield from self._pass_gap(match.start(), last=False)
                yield from self._whole_lines() or self._object()

    def _read_more(self) -> None:
        pieces = [self._text[self._at :]]
        size, limit = len(pieces[0]), MAX_OBJECT_MEGABYTES * MEGABYTE
        if size >= limit:
            raise InputError(f"an object is over the limit of {MAX_OBJECT_MEGABYTES} MB; write a job on each line")
        # An object is parsed anew after each read, so each read doubles what there is of it.
        for chunk in self._chunks:
            pieces.append(chunk)
            if (size := size + len(chunk)) > min(2 * len(pieces[0]), limit):
                break
        self._text, self._at, self._ended = "".join(pieces), 0, size == len(pieces[0])
        self._may_be_whole_lines = not (_ESCAPED_SURROGATE.search(self._text) or has_undecoded(self._text))

    def _move_to(self, end: int) -> None:
        self._line += self._text.count("\n", self._at, end)
        self._at = end

    def _pass_gap(self, end: int, *, last: bool) -> Iterator[Fault]:
        gap, line = self._text[self._at : end], self._line
        self._move_to(end)
        self._at_line_start = gap[-1] in "\r\n" if gap else self._at_line_start
        if not (marks := gap.strip()):
            return
        self._in_list = marks[-1] in ",["
        if marks != ",":
            self._bucket = ""
        if self.damaged:
            return
        self._open_arrays += gap.count("[") - gap.count("]")
        stray = _NOT_BETWEEN_OBJECTS.search(gap)
        if stray is None and self._open_arrays >= (marks == ","):
            self._started |= "[" in marks
            return
        self.damaged = True
        if last and marks.endswith("{"):
            self.cut_at_end = True
        elif self._open_arrays < 0 or (not self._started and not last and not marks.startswith(_NOT_A_CUT)):
            self.cut_at_start = True
        else:
            at = stray.start() if stray else gap.index(",")
            found = gap[at : at + 30].splitlines()[0]
            yield Fault(f"expected a JSON object, found {found!r}", line + gap.count("\n", 0, at))

    def _whole_lines(self) -> list[WholeLines]:
        """Reads on for as long as there is nothing to keep track of but the line."""
        if self.damaged or not self._may_be_whole_lines:
            return []
        text, at, values = self._text, self._at, []
        with suppress(ValueError, RecursionError):
            while text.startswith("{", at):
                value, end = _decode(text, at)
                line_end = text.find("\n", at, end + 2)
                if line_end != end and not (line_end > end and text[end] == "\r"):
                    break
                values.append(value)
                at = line_end + 1
        found = WholeLines(values, self._line)
        self._at, self._line, self._started = at, self._line + len(values), True
        # Other JSON would be parsed twice if this were tried on each of its objects.
        self._may_be_whole_lines = bool(values)
        return [found] if values else []

    def _object(self) -> Iterator[Found | Fault]:
        self._started = True
        while True:
            try:
                value, end = _decode(self._text, self._at)
                break
            except json.JSONDecodeError as error:
                unfinished = error.msg.startswith("Unterminated") or _is_last_token(self._text, error.pos)
                if not unfinished or self._ended:
                    yield from self._step_inside(error, unfinished)
                    return
                self._read_more()
            except (RecursionError, ValueError) as error:
                cause = TOO_DEEP if isinstance(error, RecursionError) else "the JSON holds too long a number"
                yield Fault(cause, self._line)
                self.damaged = True
                self._at += len(self._text[self._at :].partition("\n")[0])
                return
        text, line = self._text[self._at : end], self._line
        if self.damaged and not self._bucket and self._at_line_start and self._text[end : end + 1] in "\r\n":
            # In JSON Lines, damage ends with its line.
            self.damaged, self._spent = False, self._spent // 2
        self._move_to(end)
        if has_undecoded(text):
            yield Fault(NOT_TEXT, line)
            return
        if _ESCAPED_SURROGATE.search(text):
            # A line that was shortened in the middle of an emoji holds half of a pair, which no database takes.
            value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
        yield Found(value, line, self.damaged, self._in_list or not self.damaged, self._bucket)

    def _step_inside(self, error: json.JSONDecodeError, unfinished: bool) -> Iterator[Fault]:
        self._spent += error.pos + _COST_OF_A_TRY
        if self._spent > _SALVAGE_BUDGET:
            raise InputError(f"the JSON is too damaged to read past line {self._line}")
        line = self._line + self._text.count("\n", self._at, error.pos)
        fault = Fault(f"not valid JSON: {error.msg.removesuffix(' at').lower()}", line)
        if unfinished:
            self.cut_at_end = True
        elif fault != self._last_fault:
            self._last_fault = fault
            yield fault
        self.damaged, self._bucket = True, ""
        self._at += 1


def _is_last_token(text: str, position: int) -> bool:
    """Whether only the start of a number, an escape or a word such as `null` is left."""
    return len(text) - position < 12 and re.fullmatch(r"[\w\\.+-]*\s*", text[position:]) is not None
