"""Writes a model file."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import orjson

from failsig.errors import FailsigError
from failsig.history.past import RunHistory
from failsig.model_file.history import history_rows
from failsig.model_file.layout import APPLICATION_ID, FORMAT, TABLES, checksum
from failsig.signatures.ids import commonest_signature_by_cause
from failsig.signatures.members import Cause, Member
from failsig.support.atomic_files import replacing


def write_model(
    path: Path,
    meta: Mapping[str, object],
    members: Sequence[Member],
    causes: Sequence[tuple[Cause, bytes]],
    history: RunHistory,
    routine: Iterable[tuple[str, str, bytes]],
) -> None:
    signature_of = commonest_signature_by_cause(members)
    cluster_of = {member.cause: member.cluster for member in members}
    with replacing(path) as draft:
        try:
            with closing(sqlite3.connect(draft)) as db, db:
                db.executescript(
                    f"PRAGMA journal_mode = OFF; PRAGMA page_size = 8192; PRAGMA cache_size = -100000;"
                    f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT}; {TABLES}"
                )
                db.executemany("INSERT INTO meta VALUES (?, ?)", ((k, orjson.dumps(v)) for k, v in meta.items()))
                known = sorted((m.id, m.signature, m.generic) for m in members)
                db.executemany("INSERT INTO fingerprints VALUES (?, ?, ?)", known)
                rows = ((c.key, signature_of[c.key], cluster_of[c.key], *c[1:], vector) for c, vector in causes)
                db.executemany("INSERT INTO causes VALUES (?, ?, ?, ?, ?, ?, ?)", rows)
                db.executemany("INSERT INTO routine VALUES (?, ?, ?)", routine)
                db.executemany("REPLACE INTO history VALUES (?, ?)", sorted(history_rows(history)))
        except sqlite3.OperationalError as error:
            raise FailsigError(f"cannot write {path}: {error}. Check that the disk has room.") from error
        trailer = checksum(draft, draft.stat().st_size)
        with draft.open("ab") as file:
            file.write(trailer)
