"""What the last nightly run left for the report, and a cheap way to tell that the store has changed."""

from __future__ import annotations

import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from failsig.records import Verdict
from failsig.store.database import get_meta
from failsig.store.jobs import get_bookmarks

TICKET_BOOKMARK = "notices/ticket/"
_CHAINS_READ = 10


class StoredVerdict(NamedTuple):
    verdict: Verdict
    blocking: bool
    p_flaky: float


@dataclass(frozen=True)
class NightlyResults:
    verdicts: Mapping[int, StoredVerdict]
    predicted: Mapping[str, tuple[Verdict, float]]
    """The verdict and the p_flaky that each signature would get on a new PR, from its evidence alone."""
    evaluation: Mapping[str, Any] | None
    training: Mapping[str, Any] | None
    previous_newest: float
    """The newest job's time at the run before this one; 0 if there was none."""
    tickets: Mapping[str, str]
    """The address of the issue that failsig opened, by signature."""


class Version(NamedTuple):
    jobs: int
    grouping: tuple[object, ...]
    """Changes with a clustering, a training, a pruning, a new ticket, a merge, a split and a job's label."""


def save_verdicts(
    db: sqlite3.Connection,
    jobs: Mapping[int, tuple[Verdict, bool, float]],
    signatures: Mapping[str, tuple[Verdict, float]],
) -> None:
    rows = ((key, str(verdict), blocking, p) for key, (verdict, blocking, p) in jobs.items())
    db.executemany("REPLACE INTO verdicts VALUES (?, ?, ?, ?)", rows)
    db.executemany("REPLACE INTO outlooks VALUES (?, ?, ?)", ((key, str(v), p) for key, (v, p) in signatures.items()))


def load_verdicts(db: sqlite3.Connection) -> dict[int, StoredVerdict]:
    """By the job's key. Each training judges the newest failed jobs, so older ones can be missing."""
    rows = db.execute("SELECT job, verdict, blocking, p_flaky FROM verdicts")
    return {key: StoredVerdict(Verdict(verdict), bool(blocking), p) for key, verdict, blocking, p in rows}


def load_results(db: sqlite3.Connection) -> NightlyResults:
    evaluation, training = get_meta(db, "evaluation"), get_meta(db, "training")
    tickets = {key.removeprefix(TICKET_BOOKMARK): url for key, url in get_bookmarks(db, TICKET_BOOKMARK).items()}
    previous = get_meta(db, "previous_newest", 0)
    rows = db.execute("SELECT signature, verdict, p_flaky FROM outlooks")
    predicted = {key: (Verdict(verdict), p) for key, verdict, p in rows}
    return NightlyResults(load_verdicts(db), predicted, evaluation, training, previous, tickets)


def stored_repos(db: sqlite3.Connection) -> list[str]:
    return [repo for (repo,) in db.execute("SELECT DISTINCT repo FROM jobs")]


def chained_tails(db: sqlite3.Connection) -> Iterator[tuple[str, str]]:
    """A few for each fingerprint, of the tails in which one exception wraps another."""
    yield from db.execute(
        """SELECT fingerprint, tail FROM (
            SELECT fingerprint, tail, row_number() OVER (PARTITION BY fingerprint ORDER BY tail) AS place
            FROM (SELECT DISTINCT fingerprint, tail FROM failures INDEXED BY failures_with_tails WHERE tail != ''
                AND (instr(tail, 'Caused by') OR instr(tail, 'above exception') OR instr(tail, '---> ')
                    OR instr(tail, '[cause]'))))
        WHERE place <= ?""",
        (_CHAINS_READ,),
    )


def version_of(db: sqlite3.Connection) -> Version:
    corrections = "SELECT count(*), count(undone_at) FROM corrections WHERE kind IN ('job label', 'merge', 'split')"
    grouping = """SELECT count(*), count(merged_into), (SELECT count(signature) FROM fingerprints),
        (SELECT total(p_flaky) FROM outlooks), (SELECT min(key) FROM jobs), (SELECT count(*) FROM jobs),
        (SELECT count(*) FROM bookmarks),
        (SELECT group_concat(value) FROM meta WHERE key IN ('newest', 'previous_newest', 'regroupings', 'evaluation'))
        FROM signatures"""
    return Version(get_meta(db, "revision", 0), (*db.execute(grouping).fetchone(), *db.execute(corrections).fetchone()))
