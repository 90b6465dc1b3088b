"""The history in a model file: one packed row for each question that a verdict asks."""

from __future__ import annotations

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from failsig.fingerprints import digest
from failsig.history.ledger import ENTRY
from failsig.history.marks import Mark
from failsig.history.past import RECORD_READ, RECORDS, SIGHTINGS_READ, Key, RunHistory, Sighting
from failsig.history.signs import Label, Sign
from failsig.history.timeline import State
from failsig.history.trunk import TrunkRun, trunk_run
from failsig.verdicts.reasons import LINKS

_RUNS_KEPT = 5000
_LEDGER = np.dtype([("time", "<f8"), ("state", "u1"), ("trunk", "?"), ("change", "<u4")])
_FIRST_LEDGER = np.dtype([("time", "<f8"), ("change", "<u4"), ("failed", "?")])
_FIRST_SIGNS = (Sign.REVIEWER, Sign.PASSED_ON_RERUN, Sign.GIVEN, Sign.DRCI, Sign.FAILED_AGAIN, Sign.RECURS)


def saved_history(db: sqlite3.Connection, file_format: int) -> SavedHistory:
    return FirstFormatHistory(db) if file_format == 1 else SavedHistory(db)


class SavedHistory:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._remembered = lru_cache(maxsize=20_000)(self._read_sightings)

    def sightings(self, key: Key) -> Sequence[Sighting]:
        return self._remembered(*key)

    def ledger(self, repo: str, shard: str) -> NDArray[np.void]:
        saved = np.frombuffer(self._read("ledger", repo, shard), _LEDGER)
        entries = np.zeros(len(saved), ENTRY)
        entries[list(_LEDGER.names or ())] = saved
        return entries

    def trunk_runs(self, repo: str, family: str) -> Sequence[TrunkRun]:
        runs = map(TrunkRun._make, self._rows("trunk", repo, family))
        return [run._replace(marks=list(map(self._mark, run.marks))) if run.marks else run for run in runs]

    def older_name(self, line_id: str) -> str:
        return ""

    def _mark(self, saved: Any) -> Mark:
        return Mark(*saved)

    def _read_sightings(self, kind: str, repo: str, name: str) -> list[Sighting]:
        saved = (Sighting(*row) for row in self._rows(kind, repo, name))
        return [s._replace(labels=list(map(Label._make, s.labels)), mark=Mark(*s.mark)) for s in saved]

    def _rows(self, *key: str) -> Any:
        return orjson.loads(self._read(*key) or b"[]")

    def _read(self, *key: str) -> bytes:
        row = self._db.execute("SELECT value FROM history WHERE key = ?", (_history_key(*key),)).fetchone()
        return zlib.decompress(row[0]) if row else b""


class FirstFormatHistory(SavedHistory):
    """It knows a failure by its signature alone, which stands in for the lines that the file lists under it."""

    def ledger(self, repo: str, shard: str) -> NDArray[np.void]:
        saved = np.frombuffer(self._read("outcomes", repo, shard), _FIRST_LEDGER)
        entries = np.zeros(len(saved), ENTRY)
        entries[["time", "change"]] = saved[["time", "change"]]
        entries["state"] = np.where(saved["failed"], State.FAILED, State.PASSED)
        return entries

    def older_name(self, line_id: str) -> str:
        row = self._db.execute("SELECT signature FROM fingerprints WHERE id = ?", (line_id,)).fetchone()
        return row[0] if row else ""

    def _mark(self, saved: Any) -> Mark:
        return Mark(saved)

    def _read_sightings(self, kind: str, repo: str, name: str) -> list[Sighting]:
        rows = self._rows("signature" if kind == "line" else kind, repo, name)
        return [
            Sighting(
                time,
                change,
                [Label(_FIRST_SIGNS[sign], *rest) for sign, *rest in labels],
                Mark(signature or name),
                trunk,
                "" if trunk else author,
                url=url,
            )
            for time, change, author, signature, trunk, labels, url in rows
        ]


def history_rows(history: RunHistory) -> Iterator[tuple[int, bytes]]:
    for key, sightings in history.index.items():
        rows = [s[:3] for s in sightings[-RECORD_READ:]] if key[0] in RECORDS else _in_full(sightings[-SIGHTINGS_READ:])
        yield _history_key(*key), _packed(orjson.dumps(rows, default=tuple))
    for (repo, shard), entries in history.ledgers.items():
        columns = entries[-_RUNS_KEPT:][list(_LEDGER.names or ())]
        yield _history_key("ledger", repo, shard), _packed(columns.astype(_LEDGER).tobytes())
    for (repo, family), runs in history.on_trunk.items():
        on_trunk = list(map(trunk_run, runs[-_RUNS_KEPT:]))
        yield _history_key("trunk", repo, family), _packed(orjson.dumps(on_trunk, default=tuple))


def _history_key(*parts: str) -> int:
    return int(digest(*parts), 16) >> 1


def _in_full(sightings: Sequence[Sighting]) -> list[tuple[object, ...]]:
    """Only the links that can be shown are kept: one more than that, since the scored job's change is left out."""
    linked: dict[Mark, set[str]] = {}
    rows: list[tuple[object, ...]] = []
    for sighting in reversed(sightings):
        changes = linked.setdefault(sighting.mark, set())
        shown = len(changes) <= LINKS and sighting.change not in changes
        changes.add(sighting.change)
        rows.append(sighting[: None if shown else -1])
    return rows[::-1]


def _packed(data: bytes) -> bytes:
    # Most rows are tiny, and for those zlib spends its time setting up a large window.
    small = len(data) < 2000
    packer = zlib.compressobj(3, wbits=10 if small else 15, memLevel=3 if small else 8)
    return packer.compress(data) + packer.flush()
