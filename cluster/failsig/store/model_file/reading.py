"""Reads a model file on demand, so that scoring costs little however long the history is."""

from __future__ import annotations

import sqlite3
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import orjson

from failsig import fingerprints
from failsig.errors import FailsigError, InputError
from failsig.signatures.corrections import Review
from failsig.signatures.embedding.words import Rarity
from failsig.signatures.members import Cause
from failsig.store.known import KnownFailures
from failsig.store.model_file.first_format import FirstFormatFailures
from failsig.store.model_file.history import saved_history
from failsig.store.model_file.layout import APPLICATION_ID, CHECKSUM_BYTES, FORMAT, TABLES, checksum
from failsig.verdicts.classifier.features import Text
from failsig.verdicts.classifier.weights import Classifier

_REBUILD = "Fetch it again, or write a new one with `failsig train`"


class Model:
    """Not safe for two threads at once."""

    def __init__(self, db: sqlite3.Connection, encoder_identity: str = "") -> None:
        self._db = db
        self.meta: dict[str, Any] = {k: orjson.loads(v) for k, v in db.execute("SELECT key, value FROM meta")}
        self.encoder: str = self.meta.get("encoder", encoder_identity)
        self.newest: float = self.meta.get("newest", 0.0)
        self.aliases: dict[str, str] = self.meta.get("aliases", {})
        self.reviews = {
            signature: Review().updated(details, author, time and datetime.fromisoformat(time))
            for signature, (details, author, time) in self.meta.get("reviews", {}).items()
        }
        self.lessons: dict[str, str] = self.meta.get("lessons", {})
        self.classifier = Classifier.from_json(self.meta.get("classifier"))
        self.format: int = db.execute("PRAGMA user_version").fetchone()[0]
        self.known = FirstFormatFailures(db) if self.format == 1 else KnownFailures(db, "fingerprints")
        self.history = saved_history(db, self.format)

    @classmethod
    def starter(cls, encoder_identity: str) -> Model:
        """No history: the shipped classifier alone."""
        db = sqlite3.connect(":memory:", check_same_thread=False)
        db.executescript(TABLES)
        return cls(db, encoder_identity)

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
            model = cls(db) if application == APPLICATION_ID and _is_whole(path) else None
        except sqlite3.DatabaseError:
            model = None
        if model is None:
            raise FailsigError(f"{path} is damaged or is not a failsig model file. {_REBUILD}.")
        if model.meta["fingerprint_version"] > fingerprints.VERSION:
            raise FailsigError(f"the model file {path} has fingerprints from a newer release. Upgrade failsig.")
        return model

    def has_signature(self, signature: str) -> bool:
        return signature in self._signatures

    @cached_property
    def _signatures(self) -> set[str]:
        return {signature for (signature,) in self._db.execute("SELECT signature FROM fingerprints")}

    @cached_property
    def rarity(self) -> Rarity:
        row = self.format > 1 and self._db.execute("SELECT causes, counts FROM rarity").fetchone()
        return Rarity(row[0], orjson.loads(row[1])) if row else Rarity()

    def text(self, cause: str) -> Text | None:
        query = "SELECT key, traits, line, tail_summary, text_vector FROM causes WHERE key = ?"
        row = self.format > 1 and self._db.execute(query, (cause,)).fetchone()
        return Text(Cause(*row[:-1]), row[-1]) if row else None

    def routine(self, repo: str, family: str) -> bytes:
        """The packed hashes of the lines that passing runs of this job print."""
        query = "SELECT lines FROM routine WHERE repo = ? AND family = ?"
        row = self.format > 1 and self._db.execute(query, (repo, family)).fetchone()
        return row[0] if row else b""


def _is_whole(path: Path) -> bool:
    length = path.stat().st_size - CHECKSUM_BYTES
    with path.open("rb") as file:
        file.seek(max(length, 0))
        return file.read() == checksum(path, length)
