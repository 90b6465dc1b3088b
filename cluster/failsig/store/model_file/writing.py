"""Writes a model file."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing

import orjson

from failsig.errors import FailsigError
from failsig.history.index import JobIndex
from failsig.signatures.members import Member, causes_of
from failsig.store import Store
from failsig.store.database import get_meta
from failsig.store.model_file.history import history_rows
from failsig.store.model_file.layout import APPLICATION_ID, FORMAT, TABLES, checksum
from failsig.store.signatures import load_lessons
from failsig.store.vectors import all_causes, load_rarity
from failsig.support.atomic_files import replacing


def write_model(
    store: Store,
    meta: Mapping[str, object],
    members: Sequence[Member],
    index: JobIndex,
    routine: Iterable[tuple[str, str, bytes]],
) -> None:
    path = store.model_path
    known = sorted((m.id, m.signature, m.generic, m.line_id, m.cause, m.first_seen) for m in members)
    causes = {cause.key: cause for cause in causes_of(member for member in members if not member.generic)}
    with store.read() as source, replacing(path) as draft:
        meta = {**meta, "lessons": load_lessons(source), "helpers": get_meta(source, "helpers", [])}
        embedded, rarity = (own for own in all_causes(source) if own.key in causes), load_rarity(source)
        rows = ((*causes[own.key], own.text_vector, own.vector, own.reach) for own in embedded)
        try:
            with closing(sqlite3.connect(draft)) as db, db:
                db.executescript(
                    f"PRAGMA journal_mode = OFF; PRAGMA page_size = 8192; PRAGMA cache_size = -10000;"
                    f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; {TABLES}"
                )
                db.executemany("INSERT INTO meta VALUES (?, ?)", ((k, orjson.dumps(v)) for k, v in meta.items()))
                db.executemany("INSERT INTO fingerprints VALUES (?, ?, ?, ?, ?, ?)", known)
                db.executemany("INSERT INTO causes VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
                db.execute("INSERT INTO rarity VALUES (?, ?)", (rarity.causes, orjson.dumps(rarity.counts)))
                db.executemany("INSERT INTO routine VALUES (?, ?, ?)", routine)
                db.executemany("REPLACE INTO history VALUES (?, ?)", history_rows(index))
        except sqlite3.OperationalError as error:
            raise FailsigError(f"cannot write {path}: {error}. Check that the disk has room.") from error
        trailer = checksum(draft, draft.stat().st_size)
        with draft.open("ab") as file:
            file.write(trailer)
