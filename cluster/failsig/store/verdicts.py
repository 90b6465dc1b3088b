"""What the last training made of the stored jobs and signatures, for the report."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping
from typing import NamedTuple

from failsig.records import Verdict


class Judged(NamedTuple):
    verdict: Verdict
    blocking: bool
    p_flaky: float


class Outlook(NamedTuple):
    """What a signature would get on a new PR, from its evidence alone."""

    verdict: Verdict
    p_flaky: float


def save_verdicts(db: sqlite3.Connection, jobs: Mapping[int, Judged], signatures: Mapping[str, Outlook]) -> None:
    rows = ((key, str(verdict), blocking, p) for key, (verdict, blocking, p) in jobs.items())
    db.executemany("REPLACE INTO verdicts VALUES (?, ?, ?, ?)", rows)
    db.executemany("REPLACE INTO outlooks VALUES (?, ?, ?)", ((key, str(v), p) for key, (v, p) in signatures.items()))


def load_verdicts(db: sqlite3.Connection) -> dict[int, Judged]:
    """By the job's key. Each training judges the newest failed jobs, so older ones can be missing."""
    rows = db.execute("SELECT job, verdict, blocking, p_flaky FROM verdicts")
    return {key: Judged(Verdict(verdict), bool(blocking), p) for key, verdict, blocking, p in rows}


def load_outlooks(db: sqlite3.Connection) -> dict[str, Outlook]:
    rows = db.execute("SELECT signature, verdict, p_flaky FROM outlooks")
    return {key: Outlook(Verdict(verdict), p) for key, verdict, p in rows}
