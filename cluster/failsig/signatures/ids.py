"""Applies a reviewer's merges and splits to the clusters, and gives each result its lasting id."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from failsig.fingerprints import digest
from failsig.signatures.corrections import Correction, CorrectionKind
from failsig.signatures.members import Member

ID_LENGTH = 10


class Lineage(NamedTuple):
    """An id that was once given. It follows its founder, so that it always resolves."""

    id: str
    founder: str
    merged_into: str | None = None
    split_from: str | None = None


def assign_ids(
    members: Sequence[Member], lineages: Sequence[Lineage], corrections: Sequence[Correction]
) -> tuple[dict[str, str], list[Lineage]]:
    """The signature of each clustered fingerprint, and every id. Both arguments come oldest first."""
    active = [correction for correction in corrections if not correction.undone_at]
    group_of = _corrected_groups([member for member in members if member.cluster], active)
    chosen = {c.subject: c.number for c in active if c.kind == CorrectionKind.MERGE}
    first_split = {c.subject: c.number for c in reversed(corrections) if c.kind == CorrectionKind.SPLIT}
    ids: dict[str, str] = {}
    # Where several ids meet, the one that a reviewer merged into wins, else the one that was split, else the oldest.
    # After an export, age alone would not tell the whole from its part.
    for lineage in sorted(lineages, key=lambda own: (-chosen.get(own.id, 0), first_split.get(own.id, math.inf))):
        if lineage.founder in group_of:
            ids.setdefault(group_of[lineage.founder], lineage.id)
    today = {lineage.id: ids[group_of[lineage.founder]] for lineage in lineages if lineage.founder in group_of}
    result = []
    for lineage in lineages:
        # An id from an export can lack its founder. It then follows the id that it was merged into.
        last_known = lineage.merged_into or lineage.id
        winner = today.get(lineage.id) or today.get(last_known, last_known)
        result.append(lineage._replace(merged_into=None if winner == lineage.id else winner))
    taken = {lineage.id for lineage in lineages}
    for member in members:
        if member.id in group_of and group_of[member.id] not in ids:
            candidate = member.id
            while candidate[:ID_LENGTH] in taken:
                candidate = digest(candidate)
            ids[group_of[member.id]] = new = candidate[:ID_LENGTH]
            taken.add(new)
            result.append(Lineage(new, member.id, split_from=member.signature))
    return {fingerprint: ids[group] for fingerprint, group in group_of.items()}, result


def _corrected_groups(members: Sequence[Member], corrections: Sequence[Correction]) -> dict[str, str]:
    group_of = {member.id: str(member.cluster) for member in members}
    groups = defaultdict(set)
    for fingerprint, group in group_of.items():
        groups[group].add(fingerprint)
    # An older export names a failure by its line alone.
    heirs = defaultdict(list)
    for member in members if corrections else ():
        heirs[member.line_id].append(member.id)
    for correction in corrections:
        keys = correction.details.get("fingerprints", ())
        named = {heir for key in keys for heir in ([key] if key in group_of else heirs[key])}
        if correction.kind == CorrectionKind.MERGE:
            moving = {fingerprint for key in named for fingerprint in groups[group_of[key]]}
        elif correction.kind == CorrectionKind.SPLIT:
            moving = named | _later_arrivals(members, named) if correction.details.get("whole_causes") else named
        else:
            continue
        for fingerprint in moving:
            groups[group_of[fingerprint]].discard(fingerprint)
            group_of[fingerprint] = f"correction {correction.number}"
        groups[f"correction {correction.number}"] = moving
    return group_of


def _later_arrivals(members: Sequence[Member], named: set[str]) -> set[str]:
    """An error that was split off in all its tests stays split off when it turns up in another."""
    causes = {member.cause for member in members if member.id in named}
    return {member.id for member in members if member.cause in causes}
