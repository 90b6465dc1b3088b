"""A reviewer's corrections. None is ever deleted: undoing one marks it."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping, Sequence
from typing import Any

import orjson

from failsig.history.jobs import moment
from failsig.signatures.corrections import Correction, CorrectionKind, scope_of
from failsig.store.database import as_json
from failsig.store.fingerprints import load_members


def load_corrections(db: sqlite3.Connection) -> list[Correction]:
    """Oldest first, undone ones too."""
    return _load(db, "ORDER BY number")


def _load(db: sqlite3.Connection, order: str) -> list[Correction]:
    query = f"SELECT number, time, author, kind, subject, details, undone_at, undone_by FROM corrections {order}"
    return [
        Correction(number, moment(time), author, CorrectionKind(kind), subject, orjson.loads(details), moment(at), by)
        for number, time, author, kind, subject, details, at, by in db.execute(query)
    ]


def add_correction(
    db: sqlite3.Connection, time: float, author: str, kind: CorrectionKind, subject: str, details: Mapping[str, Any]
) -> Correction:
    """Saying the same thing twice in a row, as a double click does, records it once."""
    said = (author, kind, subject, details)
    for last in _load(db, "ORDER BY number DESC LIMIT 1"):
        if not last.undone_at and (last.author, last.kind, last.subject, last.details) == said:
            return last
    query = "INSERT INTO corrections (time, author, kind, subject, details) VALUES (?, ?, ?, ?, ?)"
    number = db.execute(query, (time, author, kind.value, subject, as_json(details))).lastrowid or 0
    return Correction(number, moment(time), author, kind, subject, details)


def amend(db: sqlite3.Connection, correction: Correction, **details: object) -> None:
    query = "UPDATE corrections SET details = ? WHERE number = ?"
    db.execute(query, (as_json({**correction.details, **details}), correction.number))


def add_followers(db: sqlite3.Connection, followers: Mapping[int, Sequence[str]]) -> None:
    """By a merge's or a split's number, new fingerprints that it applies to."""
    for correction in load_corrections(db):
        if correction.number in followers:
            amend(db, correction, fingerprints=[*correction.details["fingerprints"], *followers[correction.number]])


def bound_verdicts(db: sqlite3.Connection) -> None:
    """An older store or export does not say what a verdict was about. It is what the signature holds on arrival."""
    for own in load_corrections(db):
        if own.kind == CorrectionKind.SIGNATURE_LABEL and "verdict" in own.details and "covers" not in own.details:
            query = "SELECT coalesce(merged_into, id) FROM signatures WHERE id = ?"
            amend(db, own, covers=scope_of(load_members(db, [key for (key,) in db.execute(query, (own.subject,))])))


def mark_undone(db: sqlite3.Connection, number: int, time: float, author: str) -> None:
    db.execute("UPDATE corrections SET undone_at = ?, undone_by = ? WHERE number = ?", (time, author, number))
