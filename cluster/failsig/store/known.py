"""Looks failures up among the clustered fingerprints, of a store or of a model file."""

from __future__ import annotations

import sqlite3

from failsig.signatures.placing import Anchor, Neighbourhood

IN_A_STORE = """(SELECT id, signature, generic OR learned_generic AS generic, line_id, cause, first_seen
    FROM fingerprints WHERE cluster NOTNULL)"""


class KnownFailures:
    def __init__(self, db: sqlite3.Connection, fingerprints: str = IN_A_STORE) -> None:
        self._db, self._fingerprints = db, fingerprints

    def by_id(self, fingerprint: str) -> Anchor | None:
        return self._first("WHERE id = ?", fingerprint)

    def by_line(self, line_id: str) -> Anchor | None:
        return self._first("WHERE line_id = ? AND NOT generic ORDER BY first_seen, id", line_id)

    def by_cause(self, cause: str) -> Anchor | None:
        """A split can put one cause in two signatures. Newcomers join the larger part."""
        order = "count(*) OVER (PARTITION BY signature) DESC, first_seen, id"
        return self._first(f"WHERE cause = ? AND NOT generic ORDER BY {order}", cause)

    def neighbourhood(self, traits: str) -> Neighbourhood:
        query = "SELECT key, vector, reach FROM causes WHERE traits = ? AND reach > 0 ORDER BY key"
        return Neighbourhood(self._db.execute(query, (traits,)).fetchall())

    def _first(self, condition: str, value: str) -> Anchor | None:
        query = f"SELECT id, signature, generic FROM {self._fingerprints} {condition} LIMIT 1"
        row = self._db.execute(query, (value,)).fetchone()
        return Anchor(row[0], row[1], bool(row[2])) if row else None
