"""The distinct fingerprints, each with one example that does not depend on the order of arrival."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import attrgetter

from failsig.fingerprints import Fingerprint, digest, tail_summary
from failsig.fingerprints.masks import QUANTITIES, numbers_in
from failsig.history.jobs import summary_of_failure
from failsig.history.kinds import kind_of
from failsig.inputs.job_failures import message_of
from failsig.records import Failure
from failsig.signatures.members import Member
from failsig.store.database import as_json

_CHANGE = "coalesce(pr_number, nullif(head_sha, ''), job)"
_UPSERT = """INSERT INTO fingerprints (id, test, message, cause, traits, generic, error_type, subject, place, line_id,
        parameters, first_seen, steady_numbers, kind, example_rank, example_text, example_test, example_message,
        tail_summary)
    VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT (id) DO UPDATE SET (example_rank, example_text, example_test, example_message, tail_summary) = (
        excluded.example_rank, excluded.example_text, excluded.example_test, excluded.example_message,
        excluded.tail_summary)"""


class Examples:
    """The example is the earliest failure that has a tail, so that later jobs leave a fingerprint's vector alone."""

    def __init__(self) -> None:
        self._best: dict[str, tuple[str, Fingerprint, Failure]] = {}
        self._first_seen: dict[str, float] = {}
        self._numbers: dict[str, set[str]] = {}

    def offer(self, fingerprint: Fingerprint, failure: Failure, time: float) -> None:
        rank = f"{0 if failure.tail else 1}{max(time, 0):012.0f}{digest(failure.text, failure.tail)}"
        if fingerprint.id not in self._best or rank < self._best[fingerprint.id][0]:
            self._best[fingerprint.id] = (rank, fingerprint, failure)
        self._first_seen[fingerprint.id] = min(time, self._first_seen.get(fingerprint.id, time))
        if any(quantity in fingerprint.message for quantity in QUANTITIES):
            numbers = numbers_in(message_of(failure))
            self._numbers[fingerprint.id] = numbers & self._numbers.get(fingerprint.id, numbers)

    def save(self, db: sqlite3.Connection) -> None:
        query = """SELECT id, example_rank, first_seen, steady_numbers FROM fingerprints
            WHERE id IN (SELECT value FROM json_each(?))"""
        stored = {key: rest for key, *rest in db.execute(query, (as_json(list(self._best)),))}
        for key, (rank, fingerprint, failure) in self._best.items():
            time, numbers = self._first_seen[key], self._numbers.get(key, set())
            if key not in stored or rank < stored[key][0]:
                message = message_of(failure)
                example = (failure.text, failure.test, message, tail_summary(failure.tail, message))
                kind = kind_of(summary_of_failure(fingerprint, None, fingerprint.generic))
                db.execute(_UPSERT, (*fingerprint, time, " ".join(sorted(numbers)), kind.value, rank, *example))
            if key in stored:
                _, first_seen, steady = stored[key]
                now = min(time, first_seen), " ".join(number for number in steady.split() if number in numbers)
                if now != (first_seen, steady):
                    db.execute("UPDATE fingerprints SET first_seen = ?, steady_numbers = ? WHERE id = ?", (*now, key))


def load_members(db: sqlite3.Connection, signatures: Sequence[str] | None = None) -> list[Member]:
    """Oldest first: all, or those of some signatures."""
    if signatures is None:
        return _members(db, "TRUE")
    return _members(db, "signature IN (SELECT value FROM json_each(?))", as_json(signatures))


def members_since(db: sqlite3.Connection, revision: int) -> list[Member]:
    """Those of the jobs that were stored or changed after it."""
    return _members(db, "id IN (SELECT fingerprint FROM jobs JOIN failures ON job = key WHERE revision > ?)", revision)


def _members(db: sqlite3.Connection, condition: str, *values: object) -> list[Member]:
    query = f"""SELECT id, cause, traits, test, message, tail_summary, example_rank, example_text, first_seen,
        generic OR learned_generic, cluster, signature, error_type, subject, place, line_id, steady_numbers,
        CASE WHEN steady_numbers != '' THEN example_message ELSE '' END, parameters, learned_generic > generic, kind
        FROM fingerprints WHERE {condition}"""
    return sorted(map(Member._make, db.execute(query, values)), key=attrgetter("first_seen", "id"))


def has_unclustered(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM fingerprints WHERE cluster ISNULL LIMIT 1").fetchone() is not None


def recurring_causes(db: sqlite3.Connection, causes: Sequence[str]) -> set[str]:
    """Those of `causes` that more than one job had."""
    query = """SELECT cause FROM fingerprints JOIN failures ON fingerprint = id
        WHERE cause IN (SELECT value FROM json_each(?)) GROUP BY cause HAVING min(job) < max(job)"""
    return {cause for (cause,) in db.execute(query, (as_json(causes),))}


def picked_together(db: sqlite3.Connection) -> Iterator[tuple[str, list[str]]]:
    """The change and the fingerprints of each failed job whose log, tail or report was read."""
    query = f"""SELECT job, {_CHANGE}, fingerprint
        FROM jobs CROSS JOIN failures ON job = key WHERE sources AND state = 2 AND NOT passed_on_retry ORDER BY key"""
    return _by_job(db.execute(query))


def in_company(db: sqlite3.Connection) -> set[str]:
    """The fingerprints that some job had beside another."""
    query = "SELECT DISTINCT fingerprint FROM failures WHERE job IN (SELECT job FROM failures WHERE position = 1)"
    return {fingerprint for (fingerprint,) in db.execute(query)}


def jobs_with(db: sqlite3.Connection, fingerprints: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """The change of each job that had any of these, and which of them it had."""
    query = f"""SELECT job, {_CHANGE}, fingerprint FROM failures JOIN jobs ON job = key
        WHERE fingerprint IN (SELECT value FROM json_each(?)) ORDER BY job"""
    return _by_job(db.execute(query, (as_json(fingerprints),)))


def _by_job(rows: sqlite3.Cursor) -> Iterator[tuple[str, list[str]]]:
    for (_, change), own in groupby(rows, key=lambda row: row[:2]):
        yield str(change), [row[2] for row in own]


def set_causes(db: sqlite3.Connection, members: Iterable[Member]) -> None:
    query = "UPDATE fingerprints SET cause = ?, traits = ?, cluster = ?, signature = ? WHERE id = ?"
    db.executemany(query, ((own.cause, own.traits, own.cluster, own.signature, own.id) for own in members))


def set_learned_generic(db: sqlite3.Connection, fingerprints: Collection[str]) -> bool:
    """Returns whether that changed any."""
    listed = "(id IN (SELECT value FROM json_each(:ids)))"
    query = f"UPDATE fingerprints SET learned_generic = {listed} WHERE learned_generic != {listed}"
    return db.execute(query, {"ids": as_json(list(fingerprints))}).rowcount > 0


def set_clusters(db: sqlite3.Connection, clusters: Mapping[str, str]) -> None:
    db.executemany("UPDATE fingerprints SET cluster = ? WHERE id = ?", ((c, key) for key, c in clusters.items()))
