"""The signatures' ids, and which fingerprints they hold."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass

from failsig.signatures.corrections import Correction, CorrectionKind, Review, job_reviews, signature_reviews
from failsig.signatures.ids import Lineage, assign_ids
from failsig.store.corrections import load_corrections
from failsig.store.database import as_json, get_meta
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


def signatures_after_splits(db: sqlite3.Connection, corrections: Iterable[Correction]) -> dict[str, str]:
    """Today's signature of each fingerprint that was ever split off."""
    named = [key for c in corrections if c.kind == CorrectionKind.SPLIT for key in c.details["fingerprints"]]
    query = "SELECT id, signature FROM fingerprints WHERE id IN (SELECT value FROM json_each(?)) AND signature NOTNULL"
    return dict(db.execute(query, (as_json(named),)))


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


def set_founder(db: sqlite3.Connection, signature: str, fingerprint: str) -> None:
    db.execute("UPDATE signatures SET founder = ? WHERE id = ?", (fingerprint, signature))


def adopt_id(db: sqlite3.Connection, signature: str, fingerprint: str) -> None:
    """Take over an id from another store's export. If the fingerprint has one here, it resolves to that."""
    db.execute("UPDATE fingerprints SET signature = ? WHERE id = ? AND signature ISNULL", (signature, fingerprint))
    db.execute(
        """INSERT OR IGNORE INTO signatures (id, founder, merged_into)
        SELECT :id, id, nullif(signature, :id) FROM fingerprints WHERE id = :founder""",
        {"id": signature, "founder": fingerprint},
    )


def adopt_lineage(db: sqlite3.Connection, lineage: Lineage) -> None:
    """Take over an id that no exported job has, or the true founder of one that `adopt_id` has just brought."""
    db.execute("INSERT OR IGNORE INTO signatures (id, founder, merged_into) VALUES (?, ?, ?)", lineage[:3])
    if db.execute(
        "SELECT 1 FROM fingerprints WHERE signature = ? AND id = ? AND cluster ISNULL", lineage[:2]
    ).fetchone():
        set_founder(db, lineage.id, lineage.founder)
