"""The records that clustering works on."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

_CLASSIFIED_CHARACTERS = 300
"""The classifier reads the lines nearest to the failure."""


class Member(NamedTuple):
    """A stored fingerprint. `test`, `message` and `tail_summary` are masked; `example` is a line as it was seen."""

    id: str
    cause: str
    traits: str
    test: str
    message: str
    tail_summary: str
    example_rank: str
    example: str
    first_seen: float
    generic: bool
    cluster: str | None
    signature: str | None
    error_type: str = ""
    subject: str = ""
    place: str = ""
    line_id: str = ""
    steady_numbers: str = ""
    """Those that were the same in every job, with spaces between them."""
    example_message: str = ""
    """Given only with `steady_numbers`."""
    parameters: str = ""
    learned_generic: bool = False
    """Generic by this project's history, not by the shipped list."""
    kind: int = 0


class Cause(NamedTuple):
    """The fingerprints that differ only in their test, if their error is distinctive. Each cause has one vector."""

    key: str
    traits: str
    line: str
    tail_summary: str


def cause_of(key: str, traits: str, test: str, message: str, tail_summary: str) -> Cause:
    return Cause(key, traits, message or test, tail_summary[:_CLASSIFIED_CHARACTERS])


def examples_of(members: Iterable[Member]) -> list[Member]:
    """For each cause, in the order of `members`, the fingerprint that has the earliest tail."""
    best: dict[str, Member] = {}
    for member in members:
        if member.cause not in best or member.example_rank < best[member.cause].example_rank:
            best[member.cause] = member
    return list(best.values())


def causes_of(members: Iterable[Member]) -> list[Cause]:
    return [cause_of(m.cause, m.traits, m.test, m.message, m.tail_summary) for m in examples_of(members)]
