"""The signatures' ids, and which fingerprints they hold."""

from __future__ import annotations

import sqlite3
from dataclasses import dataclass

from failsig.signatures.corrections import Correction, Review, job_reviews, lessons_of, signature_reviews
from failsig.signatures.ids import Lineage, assign_ids
from failsig.store.corrections import load_corrections
from failsig.store.database import get_meta, set_meta
from failsig.store.fingerprints import load_members


@dataclass(frozen=True)
class Reviews:
    corrections: list[Correction]
    signatures: dict[str, Review]
    """By today's id."""
    jobs: dict[int, Review]
    aliases: dict[str, str]
    """Today's id for each signature that was merged away, and for each fingerprint that an upgrade renamed."""


def load_lineages(db: sqlite3.Connection) -> list[Lineage]:
    query = "SELECT id, founder, merged_into, split_from FROM signatures ORDER BY number"
    return list(map(Lineage._make, db.execute(query)))


def load_reviews(db: sqlite3.Connection) -> Reviews:
    corrections = load_corrections(db)
    aliases = dict(db.execute("SELECT id, merged_into FROM signatures WHERE merged_into NOTNULL"))
    aliases |= get_meta(db, "renamed_fingerprints", {})
    by_signature = signature_reviews(corrections, lambda signature: aliases.get(signature, signature))
    return Reviews(corrections, by_signature, job_reviews(corrections), aliases)


def load_lessons(db: sqlite3.Connection) -> dict[str, str]:
    """Today's signature for each error that a merge has taught."""
    return {error: resolve(db, own.subject) or own.subject for error, own in lessons_of(load_corrections(db)).items()}


def resolve(db: sqlite3.Connection, signature: str) -> str | None:
    """Today's id for any id that was ever given."""
    row = db.execute("SELECT coalesce(merged_into, id) FROM signatures WHERE id = ?", (signature,)).fetchone()
    return row[0] if row else None


def regroup(db: sqlite3.Connection) -> None:
    """Bring the signatures in line with the clusters and the corrections."""
    members, before = load_members(db), load_lineages(db)
    signature_of, lineages = assign_ids(members, before, load_corrections(db))
    unchanged = set(before)
    db.executemany(
        """INSERT INTO signatures (id, founder, merged_into, split_from) VALUES (?, ?, ?, ?)
        ON CONFLICT (id) DO UPDATE SET merged_into = excluded.merged_into""",
        (lineage for lineage in lineages if lineage not in unchanged),
    )
    moved = ((signature_of[m.id], m.id) for m in members if signature_of.get(m.id, m.signature) != m.signature)
    db.executemany("UPDATE fingerprints SET signature = ? WHERE id = ?", moved)
    set_meta(db, "regroupings", get_meta(db, "regroupings", 0) + 1)


def set_founder(db: sqlite3.Connection, signature: str, fingerprint: str) -> None:
    db.execute("UPDATE signatures SET founder = ? WHERE id = ?", (fingerprint, signature))


def adopt_id(db: sqlite3.Connection, signature: str, fingerprint: str) -> None:
    """Take over an id from another store's export. If the fingerprint has one here, it resolves to that."""
    for heir in _heirs(db, fingerprint):
        db.execute("UPDATE fingerprints SET signature = ? WHERE id = ? AND signature ISNULL", (signature, heir))
        db.execute(
            """INSERT OR IGNORE INTO signatures (id, founder, merged_into)
            SELECT :id, id, nullif(signature, :id) FROM fingerprints WHERE id = :founder""",
            {"id": signature, "founder": heir},
        )


def adopt_lineage(db: sqlite3.Connection, lineage: Lineage) -> None:
    """Take over an id that no exported job has, or the true founder of one that `adopt_id` has just brought."""
    lineage = lineage._replace(founder=min(_heirs(db, lineage.founder), default=lineage.founder))
    db.execute("INSERT OR IGNORE INTO signatures (id, founder, merged_into) VALUES (?, ?, ?)", lineage[:3])
    if db.execute(
        "SELECT 1 FROM fingerprints WHERE signature = ? AND id = ? AND cluster ISNULL", lineage[:2]
    ).fetchone():
        set_founder(db, lineage.id, lineage.founder)


def _heirs(db: sqlite3.Connection, fingerprint: str) -> list[str]:
    """An older export names a failure by its line alone, and here it may have gained a subject or a place."""
    found = [key for (key,) in db.execute("SELECT id FROM fingerprints WHERE id = ?1 OR line_id = ?1", (fingerprint,))]
    return [fingerprint] if fingerprint in found else sorted(found)
