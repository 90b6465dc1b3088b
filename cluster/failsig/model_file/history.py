"""The history in a model file: one packed row for each question that a verdict asks."""

from __future__ import annotations

import sqlite3
import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import orjson

from failsig.fingerprints import digest
from failsig.history.evidence import CHANGES_CONSIDERED, RATE_DAYS
from failsig.history.past import OUTCOME, Key, Outcomes, RunHistory, Sighting
from failsig.history.timeline import DAY
from failsig.history.trunk import TrunkRun
from failsig.verdicts.reasons import LINKS

_SIGHTINGS_KEPT = 4 * CHANGES_CONSIDERED
_TRUNK_RUNS_KEPT = 5000


class SavedHistory:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._history = lru_cache(maxsize=20_000)(self._read_history)

    def sightings(self, key: Key) -> Sequence[Sighting]:
        found: Sequence[Sighting] = self._history(*key)
        return found

    def outcomes(self, repo: str, family: str) -> Outcomes:
        found: Outcomes = self._history("outcomes", repo, family)
        return found

    def trunk_runs(self, repo: str, family: str) -> Sequence[TrunkRun]:
        found: Sequence[TrunkRun] = self._read_history("trunk", repo, family)
        return found

    def _read_history(self, kind: str, repo: str, name: str) -> Any:
        row = self._db.execute("SELECT value FROM history WHERE key = ?", (history_key(kind, repo, name),)).fetchone()
        data = zlib.decompress(row[0]) if row else b""
        if kind == "outcomes":
            return np.frombuffer(data, OUTCOME)
        record = TrunkRun if kind == "trunk" else Sighting
        return [record(*fields) for fields in orjson.loads(data or b"[]")]


def history_key(*parts: str) -> int:
    return int(digest(*parts), 16) >> 1


def history_rows(history: RunHistory) -> Iterator[tuple[int, bytes]]:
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
