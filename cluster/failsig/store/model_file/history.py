"""The history in a model file: one packed row for each question that a verdict asks."""

from __future__ import annotations

import sqlite3
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import orjson

from failsig.fingerprints import digest
from failsig.history.index import TALLIES, JobIndex, Key
from failsig.history.jobs import FailureSummary, JobSummary
from failsig.history.labels import Label
from failsig.history.lookup import SIGHTINGS_READ, TALLY_READ
from failsig.history.runs import ROW, Rows
from failsig.history.sameness import Parts, Sighting
from failsig.history.trunk import TrunkJob
from failsig.history.whole_job import Extent
from failsig.inputs.job_names import parse_name
from failsig.verdicts.reasons import LINKS

_RUNS_KEPT = 5000


class SavedIndex:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._remembered = lru_cache(maxsize=20_000)(self._decoded)

    def rows(self, key: Key) -> Sequence[Any]:
        return self._remembered(key)

    def sightings(self, key: Key, job: JobSummary, failure: FailureSummary) -> Sequence[Sighting]:
        return self.rows(key)

    def runs(self, repo: str, job_name: str) -> Rows:
        return np.frombuffer(self._read("runs", repo, parse_name(job_name).family), ROW)

    def _decoded(self, key: Key) -> list[Any]:
        return list(map(_DECODERS.get(key[0], sighting_from), self._saved(*key)))

    def _saved(self, *key: str) -> Any:
        return orjson.loads(self._read(*key) or b"[]")

    def _read(self, *key: str) -> bytes:
        row = self._db.execute("SELECT value FROM history WHERE key = ?", (_history_key(*key),)).fetchone()
        return zlib.decompress(row[0]) if row else b""


def sighting_from(row: Sequence[Any]) -> Sighting:
    saved = Sighting(*row)
    parts = Parts(*saved.parts)
    parts = parts if parts.numbers is None else parts._replace(numbers=tuple(parts.numbers))
    return saved._replace(labels=list(map(Label._make, saved.labels)), parts=parts)


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "trunk": TrunkJob._make,
    "extent": Extent._make,
    "passes": tuple,
    "clock": tuple,
}


def history_rows(index: JobIndex) -> Iterator[tuple[int, bytes]]:
    """In the order of their keys, in which SQLite writes each page once."""
    keys = [*index.all_rows, *(("runs", *own) for own in index.tables)]
    for number, key in sorted((_history_key(*key), key) for key in keys):
        if key[0] == "runs":
            yield number, _packed(index.tables[key[1:]][-_RUNS_KEPT:].tobytes())
        else:
            yield number, _packed(orjson.dumps(_kept(key[0], index.rows(key)), default=tuple))


def _kept(topic: str, rows: Sequence[Any]) -> Sequence[object]:
    if topic in TALLIES:
        return [row[:3] for row in rows[-TALLY_READ:]]
    if topic in _DECODERS:
        return rows[-(TALLY_READ if topic == "extent" else _RUNS_KEPT) :]
    return _with_few_links(rows[-SIGHTINGS_READ:])


def _history_key(*parts: str) -> int:
    return int(digest(*parts), 16) >> 1


def _with_few_links(sightings: Sequence[Sighting]) -> list[tuple[object, ...]]:
    """Only the links that can be shown are kept: one more than that, since the scored job's change is left out."""
    linked: dict[Parts, set[str]] = {}
    rows: list[tuple[object, ...]] = []
    for sighting in reversed(sightings):
        changes = linked.setdefault(sighting.parts, set())
        shown = len(changes) <= LINKS and sighting.change not in changes
        changes.add(sighting.change)
        rows.append(sighting[: None if shown else -1])
    return rows[::-1]


def _packed(data: bytes) -> bytes:
    # Most rows are tiny, and for those zlib spends its time setting up a large window.
    small = len(data) < 2000
    packer = zlib.compressobj(1, wbits=10 if small else 15, memLevel=3 if small else 8)
    return packer.compress(data) + packer.flush()
