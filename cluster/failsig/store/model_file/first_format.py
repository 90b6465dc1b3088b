"""The failures that a model file of format 1 knows. Its vectors are MiniLM's, and are left unread."""

import sqlite3

from failsig.signatures.placing import Anchor, Neighbourhood
from failsig.store.known import KnownFailures


class FirstFormatFailures(KnownFailures):
    def __init__(self, db: sqlite3.Connection) -> None:
        super().__init__(db, "fingerprints")

    def by_line(self, line_id: str) -> Anchor | None:
        return self.by_id(line_id)

    def by_cause(self, cause: str) -> Anchor | None:
        row = self._db.execute("SELECT signature FROM causes WHERE key = ?", (cause,)).fetchone()
        return Anchor("", row[0], False) if row else None

    def neighbourhood(self, traits: str) -> Neighbourhood:
        return Neighbourhood([])
