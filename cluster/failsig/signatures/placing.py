"""Where a new failure belongs among the known ones. `score` and the nightly run both ask here, so they agree."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from failsig.fingerprints import Fingerprint, digest
from failsig.fingerprints.wording import is_bland
from failsig.signatures.clustering import distance_rows
from failsig.signatures.corrections import REGROUPINGS, Correction, CorrectionKind, error_of, lessons_of
from failsig.signatures.helpers import caller_of
from failsig.signatures.members import Member
from failsig.signatures.vectors import Points


class Anchor(NamedTuple):
    """A known fingerprint, whose signature a new one shares."""

    fingerprint: str
    signature: str
    generic: bool


class Known(Protocol):
    def by_id(self, fingerprint: str) -> Anchor | None: ...

    def by_line(self, line_id: str) -> Anchor | None: ...

    def by_cause(self, cause: str) -> Anchor | None: ...

    def neighbourhood(self, traits: str) -> Neighbourhood: ...


def exact_anchor(own: Fingerprint | Member, known: Known) -> Anchor | None:
    """The same failure, known with more or less detail; else the same cause in another test."""
    if (anchor := known.by_id(own.id)) or own.generic:
        return anchor
    if caller_of(own):
        # The line alone does not say which caller's it is.
        return known.by_cause(own.cause)
    if own.id != own.line_id:
        anchor = known.by_id(own.line_id)
    elif own.test:
        anchor = known.by_line(own.line_id)
    anchor = anchor or known.by_cause(own.cause)
    # Older releases kept no subject, so their cause is that of the message alone.
    return anchor or (None if is_bland(own.message) else known.by_cause(digest("", own.message)))


class Neighbourhood:
    """The known causes that have the same traits, each with its vector and its reach."""

    def __init__(self, causes: Sequence[tuple[str, bytes, float]]) -> None:
        self._keys = [key for key, _, _ in causes]
        self._points = Points([vector for _, vector, _ in causes])
        self._reaches = np.array([reach for _, _, reach in causes], np.float32)

    def nearest(self, vectors: Sequence[bytes]) -> list[str | None]:
        """For each vector, the nearest cause that has it within reach."""
        if not self._keys:
            return [None] * len(vectors)
        found: list[str | None] = []
        for distances in distance_rows(vectors, self._points, len(self._keys)):
            within = np.flatnonzero(distances <= self._reaches)
            found.append(self._keys[within[np.argmin(distances[within])]] if len(within) else None)
        return found


class Placement(NamedTuple):
    clusters: dict[str, str]
    """By fingerprint, old ones included. One that has no place is left out."""
    followers: dict[int, list[str]]
    """By the number of a merge or a split, the newcomers that it now applies to."""


def place_newcomers(
    members: Sequence[Member], vector_of: Mapping[str, bytes], known: Known, corrections: Sequence[Correction]
) -> Placement:
    """`vector_of` has the causes that are new."""
    placed = {member.id: member.cluster for member in members if member.cluster}
    newcomers = [member for member in members if not member.cluster]
    standing = [own for own in corrections if own.kind in REGROUPINGS and not own.undone_at]
    splits = {own.number: set(own.details["fingerprints"]) for own in standing if own.kind == CorrectionKind.SPLIT}
    lessons, nearest = lessons_of(standing), _nearest_causes(newcomers, vector_of, known)
    followers = defaultdict(list)
    for member in newcomers if placed else ():
        anchor = exact_anchor(member, known)
        if not anchor and (lesson := lessons.get(error_of(member))):
            # A cluster of its own, so that it stands alone again if the merge is undone.
            placed[member.id] = member.id
            followers[lesson.number].append(member.id)
        elif (anchor := anchor or known.by_cause(nearest.get(member.cause) or "")) and anchor.fingerprint in placed:
            placed[member.id] = placed[anchor.fingerprint]
            for number in (number for number, named in splits.items() if anchor.fingerprint in named):
                followers[number].append(member.id)
    placed = _imported(newcomers, standing) | placed
    of_cause = {member.cause: placed[member.id] for member in reversed(members) if member.id in placed}
    return Placement({m.id: of_cause[m.cause] for m in newcomers if m.cause in of_cause} | placed, followers)


def _nearest_causes(newcomers: Sequence[Member], vector_of: Mapping[str, bytes], known: Known) -> dict[str, str | None]:
    blocks = defaultdict(list)
    for cause, traits in {member.cause: member.traits for member in newcomers if member.cause in vector_of}.items():
        blocks[traits].append(cause)
    nearest: dict[str, str | None] = {}
    for traits, causes in blocks.items():
        nearest |= zip(causes, known.neighbourhood(traits).nearest([vector_of[key] for key in causes]), strict=True)
    return nearest


def _imported(newcomers: Sequence[Member], regroupings: Sequence[Correction]) -> dict[str, str]:
    """An export brings its groups. Those that merges and splits made are made again, so that they can be undone."""
    named = {key for correction in regroupings for key in correction.details["fingerprints"]}
    corrected = {member.signature for member in newcomers if member.id in named or member.line_id in named}
    return {m.id: m.signature for m in newcomers if m.signature and m.signature not in corrected}
