"""Writes a model file."""

from __future__ import annotations

import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import orjson

from failsig.errors import FailsigError
from failsig.history.evidence import CHANGES_CONSIDERED, RATE_DAYS
from failsig.history.past import RunHistory, Sighting
from failsig.history.timeline import DAY
from failsig.model_file.layout import APPLICATION_ID, FORMAT, TABLES, checksum, history_key
from failsig.signatures.ids import commonest_signature_by_cause
from failsig.signatures.members import Cause, Member
from failsig.support.atomic_files import replacing
from failsig.verdicts.reasons import LINKS

_SIGHTINGS_KEPT = 4 * CHANGES_CONSIDERED
_TRUNK_RUNS_KEPT = 5000


def write_model(
    path: Path,
    meta: Mapping[str, object],
    members: Sequence[Member],
    causes: Sequence[tuple[Cause, bytes]],
    history: RunHistory,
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
                db.executemany("REPLACE INTO history VALUES (?, ?)", sorted(_history_rows(history)))
        except sqlite3.OperationalError as error:
            raise FailsigError(f"cannot write {path}: {error}. Check that the disk has room.") from error
        trailer = checksum(draft, draft.stat().st_size)
        with draft.open("ab") as file:
            file.write(trailer)


def _history_rows(history: RunHistory) -> Iterator[tuple[int, bytes]]:
    for key, sightings in history.index.items():
        yield history_key(*key), _packed(orjson.dumps(_rows(sightings[-_SIGHTINGS_KEPT:], links=key[0] != "job")))
    for repo, family in history.families:
        if len(outcomes := history.outcomes(repo, family)):
            recent = outcomes[outcomes["time"] >= outcomes["time"][-1] - 2 * RATE_DAYS * DAY]
            yield history_key("outcomes", repo, family), _packed(recent.tobytes())
        if on_trunk := history.trunk_runs(repo, family)[-_TRUNK_RUNS_KEPT:]:
            yield history_key("trunk", repo, family), _packed(orjson.dumps(list(map(tuple, on_trunk))))


def _rows(sightings: Sequence[Sighting], links: bool) -> list[tuple[object, ...]]:
    # One link more than is shown, since the scored job's own change is left out.
    first_linked = len(sightings) - LINKS - 1 if links else len(sightings)
    return [
        (s.time, s.change, s.author, s.group, s.trunk, list(map(tuple, s.labels)), s.url * (n >= first_linked))
        for n, s in enumerate(sightings)
    ]


def _packed(data: bytes) -> bytes:
    # Most rows are tiny, and for those zlib spends its time setting up a large window.
    small = len(data) < 2000
    packer = zlib.compressobj(3, wbits=10 if small else 15, memLevel=3 if small else 8)
    return packer.compress(data) + packer.flush()
