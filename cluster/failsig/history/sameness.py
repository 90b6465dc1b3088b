"""When an earlier failure is the same as this one: in every part that stayed the same among its sightings.

Signatures play no part in it, since one cause to fix can hold failures that must not excuse each other.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from functools import lru_cache, reduce
from operator import and_
from typing import NamedTuple

from failsig.fingerprints.wording import words
from failsig.history.jobs import FailureSummary
from failsig.history.kinds import Kind, kind_of
from failsig.history.labels import Label, standing
from failsig.history.runs import code_of

_WORD_BITS = 63
_NAMES_TO_VARY = 3
# A duration, an address, a long fraction, or a long number that is not round.
_MEASURED = re.compile(r".*s|0x.{7,}|-?\d+\.\d{3,}|\d{4,}(?<!00)")


class Parts(NamedTuple):
    """What is kept of a failure to know it again. The whole numbers are codes, and 0 where a part is empty."""

    line: str
    """Of its test and its masked message."""
    error: int = 0
    subject: int = 0
    place: int = 0
    words: int = 0
    """A bit for each word of its message."""
    parameters: int = 0
    numbers: tuple[str, ...] | None = None
    """None where they are not known."""


class Sighting(NamedTuple):
    """One failure in one job. Model files hold these fields in this order, and for a tally only the first three."""

    time: float
    change: str
    labels: Sequence[Label]
    parts: Parts = Parts("")
    trunk: bool = False
    voice: str = ""
    commit: int = 0
    base: int = 0
    job: str = ""
    attempts: int = 1
    at_base: bool = False
    """A trial saw it come and go at the change's base, so in merged code."""
    signature: str | None = None
    url: str = ""


def parts_of(failure: FailureSummary) -> Parts:
    # An outside fault is the same wherever the code ran into it.
    place = "" if failure.place and kind_of(failure) is Kind.OUTSIDE else failure.place
    bits = sum({1 << code_of(word) % _WORD_BITS for word in words(failure.message)}) if place else 0
    codes = code_of(failure.error_type), code_of(failure.subject), code_of(place)
    return Parts(failure.line_id, *codes, bits, code_of(failure.parameters), failure.numbers)


def same_as(own: Parts, sightings: Sequence[Sighting], change: str, line_alone: bool) -> list[Sighting]:
    """Those of a test's or a line's sightings that are this failure. Its own change does not show what varies.

    With `line_alone`, no trace came with the failure, so a part that it lacks is unknown rather than different.
    """
    alike = [s for s in sightings if s.parts.line == own.line and _in_the_same_place(own, s.parts, line_alone)]
    if own.words:
        beside = [s for s in sightings if s.parts[1:4] == own[1:4]]
        if _keeps_the_steady_words(own, [s for s in beside if s.change != change]):
            alike = beside
    if len({s.parts.parameters for s in alike if s.change != change} - {0}) < 2:
        alike = [s for s in alike if s.parts.parameters in (0, own.parameters)]
    return with_same_numbers(own, alike, change)


def in_any_test(own: Parts, sightings: Sequence[Sighting], change: str) -> list[Sighting]:
    """Of one outside fault's sightings. They are none unless it has hit another test nearly every time."""
    alike = with_same_numbers(own, [s for s in sightings if s.parts.subject == own.subject], change)
    return alike if _varies({s.change: s.parts.line for s in alike if s.change != change}.values()) else []


def with_same_numbers(own: Parts, sightings: list[Sighting], change: str) -> list[Sighting]:
    """A real failure's numbers must not free those of a flake, so where flakes are known, they set the pattern."""
    if all(s.parts.numbers is None or s.parts.numbers == own.numbers for s in sightings):
        return sightings
    others = [s for s in sightings if s.change != change and s.parts.numbers is not None]
    flakes = [s for s in others if (label := standing(s.labels)) and label.flaky]
    pattern = [s.parts.numbers or () for s in (flakes if len(flakes) > 1 else others)]
    for detail in (own.numbers or ())[len(numbers := _without_details(own.numbers)) :]:
        name = detail[: detail.index("=") + 1]
        usual = {value for values in pattern for value in values if value.startswith(name)}
        if len(usual) == 1 and detail not in usual:
            sightings = [s for s in sightings if detail in (s.parts.numbers or ())]
    examples = list(map(_without_details, pattern))
    if len(set(map(len, examples))) > 1:
        # An id may hold numbers or not, so their places say nothing. One that every sighting had still counts.
        shared = {number for number in set(examples[0]).intersection(*examples) if not _MEASURED.fullmatch(number)}
        return [s for s in sightings if shared <= {*numbers} or _without_details(s.parts.numbers) == numbers]
    steady = {
        at: values[0]
        for at, values in enumerate(zip(*examples, strict=True))
        # One sighting cannot show what varies, so there a number's looks decide.
        if len(set(values)) == 1 and (len(values) > 1 or not _MEASURED.fullmatch(values[0]))
    }

    def fits(seen: Sequence[str]) -> bool:
        return all(at < len(seen) and seen[at] == value for at, value in steady.items())

    free = fits(numbers)
    return [
        s
        for s in sightings
        if s.parts.numbers is None or (seen := _without_details(s.parts.numbers)) == numbers or (free and fits(seen))
    ]


@lru_cache(maxsize=10_000)
def _without_details(numbers: tuple[str, ...] | None) -> tuple[str, ...]:
    return tuple(number for number in numbers or () if "=" not in number)


def _in_the_same_place(own: Parts, seen: Parts, line_alone: bool) -> bool:
    # A sighting from a bare line has neither part.
    if not (seen.subject or seen.place):
        return True
    same_subject = seen.subject == own.subject or (line_alone and not own.subject)
    return same_subject and (seen.place in (0, own.place) or (line_alone and not own.place))


def _keeps_the_steady_words(own: Parts, sightings: Sequence[Sighting]) -> bool:
    """Whether this error in this place is worded anew on most changes, around words that are most of its own."""
    by_change = {s.change: s.parts for s in sightings}.values()
    if not _varies([parts.line for parts in by_change]):
        return False
    shared = reduce(and_, (parts.words for parts in by_change))
    # What each sighting has of its own shows how many words a new one may bring.
    most_new = max((parts.words & ~shared).bit_count() for parts in by_change)
    return shared & own.words == shared and (own.words & ~shared).bit_count() <= most_new + 1


def _varies(names: Collection[str]) -> bool:
    """A few names that recur are a few flakes. A part is free only if it is new nearly every time."""
    distinct = len(set(names))
    return distinct >= _NAMES_TO_VARY and 2 * distinct > len(names)
