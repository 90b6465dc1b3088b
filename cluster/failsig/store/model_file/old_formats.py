"""Gives a model file of format 1 or 2 today's form as it is opened. Nothing else knows of those formats."""

from __future__ import annotations

import sqlite3
from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson

from failsig.history.index import TALLIES, Key, line_of
from failsig.history.jobs import FailureSummary, JobSummary, Outcome
from failsig.history.labels import Basis, Label
from failsig.history.runs import ROW, Rows
from failsig.history.sameness import Parts, Sighting
from failsig.history.trunk import TrunkJob
from failsig.inputs.job_names import parse_name
from failsig.store.model_file.history import SavedIndex
from failsig.store.model_file.layout import TABLES

_SECOND_RUNS = np.dtype([("time", "<f8"), ("outcome", "u1"), ("trunk", "?"), ("change", "<u4")])
_FIRST_RUNS = np.dtype([("time", "<f8"), ("change", "<u4"), ("failed", "?")])
_FIRST_BASES = (Basis.REVIEWER, Basis.PASSED_ON_RERUN, Basis.GIVEN, Basis.DRCI, Basis.FAILED_AGAIN, Basis.RECURS)


def upgraded(db: sqlite3.Connection, version: int) -> tuple[sqlite3.Connection, dict[str, Any], SavedIndex]:
    """Its tables, its settings and its history. The classifier's features are gone, so the starter stands in."""
    meta = {key: orjson.loads(value) for key, value in db.execute("SELECT key, value FROM meta") if key != "classifier"}
    if version == 2:
        return db, meta, _SecondFormat(db, meta["newest"])
    # Its vectors are of another encoder, and are left unread.
    del meta["encoder"]
    tables = sqlite3.connect(":memory:", check_same_thread=False)
    tables.executescript(TABLES)
    known = """SELECT id, signature, generic, id, '', 0 FROM fingerprints
        UNION SELECT key, signature, 0, '', key, 0 FROM causes"""
    tables.executemany("INSERT OR IGNORE INTO fingerprints VALUES (?, ?, ?, ?, ?, ?)", db.execute(known))
    return tables, meta, _FirstFormat(db, meta["newest"])


class _SecondFormat(SavedIndex):
    """It has runs by shard, and its sightings name no job and no numbers."""

    def __init__(self, db: sqlite3.Connection, newest: float) -> None:
        super().__init__(db)
        self._newest = newest

    def sightings(self, key: Key, job: JobSummary, failure: FailureSummary) -> Sequence[Sighting]:
        # Only the results on trunk say in which job a failure was.
        trunk = self._saved("trunk", job.repo, job.family)
        names = {(commit, ended): name for commit, name, _, _, ended, _, failures, _ in trunk if failures}
        return [
            s._replace(job=names.get((s.change, s.time), "") if s.trunk else job.name)
            for s in self._sightings(key, failure)
            if s.time
        ]

    def runs(self, repo: str, job_name: str) -> Rows:
        return _as_rows(np.frombuffer(self._read("ledger", repo, parse_name(job_name).shard), _SECOND_RUNS))

    def _sightings(self, key: Key, failure: FailureSummary) -> list[Sighting]:
        found = []
        for time, change, labels, parts, trunk, voice, commit, base, *url in self._saved(*key):
            own = Parts(*parts)
            # An outside fault was kept without its test.
            own = own._replace(line=failure.line_id, place=0) if own.line == line_of(failure) and not own.error else own
            labels = list(map(Label._make, labels))
            found.append(Sighting(time, change, labels, own, trunk, voice, commit, base, url="".join(url)))
        return found

    def _decoded(self, key: Key) -> list[Any]:
        if key[0] == "trunk":
            return [TrunkJob._make((*row[:6], bool(row[6]), row[7])) for row in self._saved(*key)]
        if key[0] in TALLIES:
            return self._tally(key)
        return [(self._newest,)] if key[0] == "clock" and key[2] == "newest" else []

    def _tally(self, key: Key) -> list[Sighting]:
        return super()._decoded(key)


class _FirstFormat(_SecondFormat):
    """It knows a failure by its signature alone, which stands in for the lines that the file lists under it."""

    def runs(self, repo: str, job_name: str) -> Rows:
        saved = np.frombuffer(self._read("outcomes", repo, parse_name(job_name).shard), _FIRST_RUNS)
        rows = _as_rows(saved[["time", "change"]])
        rows["outcome"] = np.where(saved["failed"], Outcome.FAILED, Outcome.PASSED)
        return rows

    def _sightings(self, key: Key, failure: FailureSummary) -> list[Sighting]:
        row = self._db.execute("SELECT signature FROM fingerprints WHERE id = ?", (failure.line_id,)).fetchone()
        own = row[0] if row else ""
        found = self._tally(key if key[0] == "test" else ("signature", key[1], own))
        return [s._replace(parts=Parts(failure.line_id)) if s.parts.line == own else s for s in found]

    def _tally(self, key: Key) -> list[Sighting]:
        return [
            Sighting(
                time,
                change,
                [Label(_FIRST_BASES[basis], *rest) for basis, *rest in labels],
                Parts(signature or key[2]),
                trunk,
                change if trunk else author or change,
                url=url,
            )
            for time, change, author, signature, trunk, labels, url in self._saved(*key)
        ]


def _as_rows(saved: Rows) -> Rows:
    rows = np.zeros(len(saved), ROW)
    rows[list(saved.dtype.names or ())] = saved
    return rows
