"""Gives new fingerprints their signatures, and clusters all of them again when the history has doubled."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from failsig.history.together import together
from failsig.settings import Settings
from failsig.signatures.clustering import Point, grow, join_companions
from failsig.signatures.generic_lines import learn_generic
from failsig.signatures.helpers import by_caller, learn_helpers
from failsig.signatures.members import Member, causes_of, examples_of
from failsig.signatures.placing import place_newcomers
from failsig.signatures.vectors import embed_causes, embed_wordings
from failsig.signatures.words import Rarity, wording_of
from failsig.store import Store, fingerprints as stored, vectors
from failsig.store.corrections import add_followers, load_corrections
from failsig.store.database import set_meta
from failsig.store.known import KnownFailures
from failsig.store.signatures import load_lineages, load_reviews, regroup
from failsig.verdicts.overrides import read_overrides

_GROWTH = 2
"""Rarity changes little until the causes have doubled, and so all the full runs together cost twice the last."""


@dataclass(frozen=True)
class Clustered:
    fingerprints: int
    signatures: int
    new: int
    merged: int
    """Ids that now resolve to another."""
    embedded: int
    """Causes that had no vector yet."""


def needs_clustering(db: sqlite3.Connection, settings: Settings) -> bool:
    return stored.has_unclustered(db) or not vectors.has_vectors_of(db, settings)


def cluster(store: Store, settings: Settings) -> Clustered:
    everyone = _prepared_members(store, settings)
    members = [member for member in everyone if not member.generic]
    examples = examples_of(members)
    with store.read() as db:
        comparable = vectors.has_vectors_of(db, settings)
        rarity, embedded = (vectors.load_rarity(db), vectors.embedded_keys(db)) if comparable else (Rarity(), set())
        new = [example for example in examples if example.cause not in embedded]
        # With the rarity that the model file has, so that each goes where `score` put it.
        vector_of = _embed(new, rarity, settings)[0] if embedded else {}
        placed, followers = place_newcomers(members, vector_of, KnownFailures(db), load_corrections(db))
        afresh = not embedded or len(examples) >= _GROWTH * rarity.causes
        fixed = _reviewed_clusters(db, members, settings)
        embedding = examples if afresh else new
        recurring = stored.recurring_causes(db, [example.cause for example in embedding])
    if afresh:
        vector_of, rarity = _embed(examples, None, settings)
    # Between full runs, only what found no place is clustered. What did find one has no reach of its own, or a
    # signature could creep from neighbour to neighbour.
    loose = {member.cause for member in members if afresh or member.id not in placed}
    points = {e.cause: Point(e.traits, vector_of[e.cause], e.cause in recurring) for e in embedding if e.cause in loose}
    clusters, reach_of = grow(members, placed, points, fixed)
    clusters = join_companions(members, clusters, _companions(store, clusters), fixed)
    clusters |= {member.id: f"generic {member.id}" for member in everyone if member.generic}
    causes = causes_of(embedding)
    rows = [
        vectors.Embedded(cause.key, cause.traits, vector_of[cause.key], reach_of.get(cause.key, 0.0), text_vector)
        for cause, text_vector in zip(causes, embed_causes(causes, settings), strict=True)
    ]
    with store.write() as db:
        if afresh:
            vectors.start_afresh(db, settings, rarity)
        vectors.save_causes(db, rows)
        before = _standing_ids(db)
        stored.set_clusters(db, {m.id: clusters[m.id] for m in everyone if clusters[m.id] != m.cluster})
        add_followers(db, followers)
        regroup(db)
        after = _standing_ids(db)
    return Clustered(len(everyone), len(after), len(after - before), len(before - after), len(new))


def _prepared_members(store: Store, settings: Settings) -> list[Member]:
    with store.write() as db:
        members = stored.load_members(db)
        changed = stored.set_learned_generic(db, learn_generic(members, stored.picked_together(db)))
        changed |= _tell_callers_apart(db, members, settings)
        return stored.load_members(db) if changed else members


def _tell_callers_apart(db: sqlite3.Connection, members: Sequence[Member], settings: Settings) -> bool:
    """Returns whether that changed any. What was grouped before its frame was known for a helper is grouped again."""
    helpers = learn_helpers(members)
    set_meta(db, "helpers", sorted(helpers))
    moved = [new for own in members if (new := by_caller(own, helpers)) != own] if helpers else []
    kept = {None, *_reviewed_clusters(db, members, settings)} if moved else set()
    stored.set_causes(db, (own if own.cluster in kept else own._replace(cluster=None, signature=None) for own in moved))
    return bool(moved)


def _companions(store: Store, clusters: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    with store.read() as db:
        wanted = {clusters.get(fingerprint) for fingerprint in stored.in_company(db)}
        jobs = stored.jobs_with(db, [fingerprint for fingerprint, cluster in clusters.items() if cluster in wanted])
        return together((change, [clusters[fingerprint] for fingerprint in own]) for change, own in jobs)


def _embed(examples: Sequence[Member], rarity: Rarity | None, settings: Settings) -> tuple[dict[str, bytes], Rarity]:
    """By cause. Without `rarity`, it is learned from these."""
    wordings = [wording_of(example, example.tail_summary) for example in examples]
    rarity = rarity or Rarity.learn(wordings)
    packed = embed_wordings(wordings, rarity, settings)
    return {example.cause: vector for example, vector in zip(examples, packed, strict=True)}, rarity


def _reviewed_clusters(db: sqlite3.Connection, members: Sequence[Member], settings: Settings) -> set[str]:
    """What people have corrected or given a verdict is merged only by people."""
    reviews = load_reviews(db)
    standing = [own for own in reviews.corrections if not own.undone_at]
    keys = {*read_overrides(Path(settings.overrides)), *(own.subject for own in standing)}
    signatures = {reviews.aliases.get(key, key) for key in keys}
    return {member.cluster for member in members if member.cluster and member.signature in signatures}


def _standing_ids(db: sqlite3.Connection) -> set[str]:
    return {lineage.id for lineage in load_lineages(db) if not lineage.merged_into}
