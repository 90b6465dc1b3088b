"""Embeds what is new and clusters every fingerprint again."""

from __future__ import annotations

from dataclasses import dataclass

from failsig.embedding.vectors import unpack
from failsig.settings import Settings
from failsig.signatures.clustering import cluster_causes
from failsig.signatures.generic_lines import learn_generic
from failsig.signatures.members import causes_of
from failsig.store import Store, fingerprints as stored
from failsig.store.rederivation import bring_fingerprints_up_to_date
from failsig.store.signatures import load_lineages, regroup
from failsig.store.vectors import vectors_for
from failsig.support.parallel import Workers


@dataclass(frozen=True)
class Clustered:
    fingerprints: int
    signatures: int
    new: int
    merged: int
    """Ids that now resolve to another."""
    embedded: int
    """Texts that had no vector yet."""


def cluster(store: Store, settings: Settings, workers: Workers) -> Clustered:
    with store.write() as db:
        bring_fingerprints_up_to_date(db)
        members = stored.load_members(db)
        if stored.set_learned_generic(db, learn_generic(members, stored.picked_together(db))):
            members = stored.load_members(db)
    causes = causes_of(member for member in members if not member.generic)
    vectors, embedded = vectors_for(causes, store, settings, workers)
    founders = cluster_causes(causes, unpack(vectors))
    cluster_of = {cause.key: causes[founder].key for cause, founder in zip(causes, founders, strict=True)}
    clusters = {m.id: m.id if m.generic else cluster_of[m.cause] for m in members}
    with store.write() as db:
        before = {lineage.id for lineage in load_lineages(db) if not lineage.merged_into}
        stored.set_clusters(db, {m.id: clusters[m.id] for m in members if clusters[m.id] != m.cluster})
        regroup(db)
        after = {lineage.id for lineage in load_lineages(db) if not lineage.merged_into}
    return Clustered(len(members), len(after), len(after - before), len(before - after), embedded)
