"""Puts a night's new fingerprints into the clusters that `score` gave them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from failsig.signatures.corrections import REGROUPINGS, Correction, CorrectionKind, lessons_of
from failsig.signatures.members import Member
from failsig.signatures.placing import Known, exact_anchor
from failsig.signatures.scope import error_of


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
