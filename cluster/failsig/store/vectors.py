"""The cache of vectors, by encoder and text."""

import sqlite3
from collections.abc import Iterable, Mapping, Sequence

from failsig.embedding.causes import embed_causes, texts_of
from failsig.embedding.encoders import open_encoder
from failsig.settings import Settings
from failsig.signatures.members import Cause
from failsig.store.database import Store, as_json
from failsig.support.parallel import Workers


def vectors_for(causes: Sequence[Cause], store: Store, settings: Settings, workers: Workers) -> tuple[list[bytes], int]:
    """Through the store's cache. Also returns how many texts were not in it."""
    if not causes:
        return [], 0
    encoder, texts = open_encoder(settings.encoder, settings.device).identity, texts_of(causes)
    with store.read() as db:
        known = load_vectors(db, encoder, texts)

    def save(vectors: dict[str, bytes]) -> None:
        with store.write() as db:
            save_vectors(db, encoder, vectors)

    return embed_causes(causes, settings, workers, known, save), len(texts) - len(known)


def load_vectors(db: sqlite3.Connection, encoder: str, text_hashes: Iterable[str]) -> dict[str, bytes]:
    query = "SELECT text_hash, vector FROM vectors WHERE encoder = ? AND text_hash IN (SELECT value FROM json_each(?))"
    return dict(db.execute(query, (encoder, as_json(list(text_hashes)))))


def save_vectors(db: sqlite3.Connection, encoder: str, vectors: Mapping[str, bytes]) -> None:
    db.executemany("REPLACE INTO vectors VALUES (?, ?, ?)", ((encoder, *pair) for pair in vectors.items()))
