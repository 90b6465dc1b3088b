"""Each cause's vectors and reach, and the encoder and word counts that they were made with."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from failsig.settings import Settings
from failsig.signatures.encoder import open_encoder
from failsig.signatures.members import Cause
from failsig.signatures.vectors import embed_causes
from failsig.signatures.words import Rarity
from failsig.store.database import Store, as_json, get_meta, set_meta

_CAUSES = "SELECT key, traits, vector, reach, text_vector FROM causes"


class Embedded(NamedTuple):
    key: str
    traits: str
    vector: bytes
    reach: float
    text_vector: bytes
    """The classifier's."""


def has_vectors_of(db: sqlite3.Connection, settings: Settings) -> bool:
    return bool(get_meta(db, "encoder") == open_encoder(settings.encoder, settings.device).identity)


def load_rarity(db: sqlite3.Connection) -> Rarity:
    return Rarity(*get_meta(db, "rarity", ()))


def start_afresh(db: sqlite3.Connection, settings: Settings, rarity: Rarity) -> None:
    db.execute("DELETE FROM causes")
    set_meta(db, "encoder", open_encoder(settings.encoder, settings.device).identity)
    set_meta(db, "rarity", tuple(rarity))


def save_causes(db: sqlite3.Connection, causes: Iterable[Embedded]) -> None:
    db.executemany("REPLACE INTO causes (key, traits, vector, reach, text_vector) VALUES (?, ?, ?, ?, ?)", causes)


def embedded_keys(db: sqlite3.Connection) -> set[str]:
    return {key for (key,) in db.execute("SELECT key FROM causes")}


def load_causes(db: sqlite3.Connection, keys: Iterable[str]) -> dict[str, Embedded]:
    query = f"{_CAUSES} WHERE key IN (SELECT value FROM json_each(?))"
    return {row[0]: Embedded._make(row) for row in db.execute(query, (as_json(list(keys)),))}


def all_causes(db: sqlite3.Connection) -> Iterator[Embedded]:
    return map(Embedded._make, db.execute(_CAUSES))


def vectors_for(causes: Sequence[Cause], store: Store, settings: Settings) -> list[bytes]:
    """The classifier's vectors. The store lacks those that came after the last clustering."""
    with store.read() as db:
        stored = dict(db.execute("SELECT key, text_vector FROM causes")) if has_vectors_of(db, settings) else {}
    made = iter(embed_causes([cause for cause in causes if cause.key not in stored], settings))
    return [stored.get(cause.key) or next(made) for cause in causes]
