"""Reads a model file on demand, so that scoring costs little however long the history is."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson

from failsig import fingerprints
from failsig.errors import FailsigError, InputError
from failsig.history.reviews import QuarantineDecision
from failsig.signatures.corrections import Review
from failsig.signatures.members import Cause
from failsig.signatures.words import Rarity
from failsig.store.known import KnownFailures
from failsig.store.model_file.history import SavedIndex
from failsig.store.model_file.layout import APPLICATION_ID, CHECKSUM_BYTES, FORMAT, TABLES, checksum
from failsig.verdicts.classifier.features import Text, Weights, shipped_starter

_REBUILD = "Fetch it again, or write a new one with `failsig train`"


class Model:
    """Not safe for two threads at once."""

    def __init__(self, db: sqlite3.Connection, meta: dict[str, Any], index: SavedIndex) -> None:
        self._db, self.meta, self.index = db, meta, index
        self.encoder: str = meta.get("encoder", "")
        """Empty where it holds no vectors."""
        self.newest: float = self.meta.get("newest", 0.0)
        self.aliases: dict[str, str] = self.meta.get("aliases", {})
        self.reviews = {
            signature: Review().updated(details, author, time and datetime.fromisoformat(time))
            for signature, (details, author, time) in self.meta.get("reviews", {}).items()
        }
        self.lessons: dict[str, str] = self.meta.get("lessons", {})
        self.quarantine = list(map(QuarantineDecision._make, meta.get("quarantine", ())))
        self.weights = Weights.from_json(meta["classifier"]) if "classifier" in meta else shipped_starter()
        self.known = KnownFailures(db, "fingerprints")

    @classmethod
    def starter(cls) -> Model:
        """No history: the shipped classifier alone."""
        db = sqlite3.connect(":memory:", check_same_thread=False)
        db.executescript(TABLES)
        return cls(db, {}, SavedIndex(db))

    @classmethod
    def open(cls, path: Path) -> Model:
        if not path.is_file():
            raise InputError(f"there is no model file at {path}. `failsig nightly` writes one into its store.")
        try:
            db = sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True, check_same_thread=False)
            application, version = (db.execute(f"PRAGMA {n}").fetchone()[0] for n in ("application_id", "user_version"))
            if application == APPLICATION_ID and version > FORMAT:
                raise FailsigError(
                    f"the model file {path} has format {version}, from a newer release. Upgrade failsig."
                )
            model = cls(*_contents(db, version)) if application == APPLICATION_ID and _is_whole(path) else None
        except sqlite3.DatabaseError:
            model = None
        if model is None:
            raise FailsigError(f"{path} is damaged or is not a failsig model file. {_REBUILD}.")
        if model.meta["fingerprint_version"] > fingerprints.VERSION:
            raise FailsigError(f"the model file {path} has fingerprints from a newer release. Upgrade failsig.")
        return model

    def fingerprints_of(self, signature: str) -> list[str]:
        return self._fingerprints.get(signature, [])

    @cached_property
    def _fingerprints(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for key, signature in self._db.execute("SELECT id, signature FROM fingerprints"):
            found[signature].append(key)
        return found

    @cached_property
    def rarity(self) -> Rarity:
        row = self._db.execute("SELECT causes, counts FROM rarity").fetchone()
        return Rarity(row[0], orjson.loads(row[1])) if row else Rarity()

    def text(self, cause: str) -> Text | None:
        query = "SELECT key, traits, line, tail_summary, text_vector FROM causes WHERE key = ?"
        row = self._db.execute(query, (cause,)).fetchone()
        return Text(Cause(*row[:-1]), row[-1]) if row else None

    def routine(self, repo: str, family: str) -> bytes:
        """The packed hashes of the lines that passing runs of this job print."""
        query = "SELECT lines FROM routine WHERE repo = ? AND family = ?"
        row = self._db.execute(query, (repo, family)).fetchone()
        return row[0] if row else b""


def _contents(db: sqlite3.Connection, version: int) -> tuple[sqlite3.Connection, dict[str, Any], SavedIndex]:
    if version < FORMAT:
        from failsig.store.model_file.old_formats import upgraded

        return upgraded(db, version)
    return db, {key: orjson.loads(value) for key, value in db.execute("SELECT key, value FROM meta")}, SavedIndex(db)


def _is_whole(path: Path) -> bool:
    length = path.stat().st_size - CHECKSUM_BYTES
    with path.open("rb") as file:
        file.seek(max(length, 0))
        return file.read() == checksum(path, length)
