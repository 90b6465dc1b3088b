"""What passing jobs teach: how often each test passed, and which lines they print. Neither grows with the runs."""

from __future__ import annotations

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable

from failsig.history.index import Key
from failsig.history.jobs import DAY, change_of, name_with_parameters, seconds
from failsig.inputs.job_names import parse_name
from failsig.inputs.routine import pack, unpack
from failsig.records import Job

_FAILED_TESTS = "SELECT test || parameters FROM fingerprints WHERE test != ''"
_ADD = """INSERT INTO test_passes VALUES (?, ?, ?, ?)
    ON CONFLICT (repo, test, day) DO UPDATE SET passes = passes + excluded.passes"""
# Enough for the shards of a job, and few enough that a line is forgotten soon after it has gone.
_LOGS_KEPT = 8
_CHANGES_NEEDED = 2


def add_passes(db: sqlite3.Connection, jobs: Iterable[Job]) -> None:
    """Call it once for each job, after its failures are stored."""
    by_day: dict[tuple[str, float], Counter[str]] = defaultdict(Counter)
    for job in jobs:
        counts = by_day[job.repo, seconds(job.completed_at or job.time) // DAY * DAY]
        counts.update(job.passed_test_names)
        if not job.passed_test_names and job.conclusion == "success":
            # The job's own pass will count for every test, so it is taken back from those that were skipped.
            counts.subtract(job.skipped_test_names)
    if not by_day:
        return
    failed = {test for (test,) in db.execute(_FAILED_TESTS)}
    first_days = {
        repo: dict(db.execute("SELECT test, min(day) FROM test_passes WHERE repo = ? GROUP BY test", (repo,)))
        for repo in {repo for repo, _ in by_day}
    }
    rows: Counter[tuple[str, str, float]] = Counter()
    for (repo, day), counts in sorted(by_day.items()):
        for name, count in counts.items():
            test = name_with_parameters(name)
            rows[repo, test, day if test in failed else min(first_days[repo].setdefault(test, day), day)] += count
    db.executemany(_ADD, ((*key, count) for key, count in rows.items()))


def load_passes(db: sqlite3.Connection) -> dict[Key, list[tuple[float, int]]]:
    """Of the tests that have failed, oldest first."""
    rows = defaultdict(list)
    query = f"SELECT repo, test, day, passes FROM test_passes WHERE test IN ({_FAILED_TESTS}) ORDER BY day"
    for repo, test, day, passes in db.execute(query):
        rows["passes", repo, test].append((day, passes))
    return dict(rows)


def add_passing_logs(db: sqlite3.Connection, jobs: Iterable[Job]) -> None:
    newest = "SELECT change FROM passing_logs WHERE repo = :repo AND family = :family ORDER BY time DESC, change"
    for job in jobs:
        if job.routine_lines and job.conclusion == "success":
            key = {"repo": job.repo, "family": parse_name(job.name).family}
            own = key | {"change": change_of(job.pr_number, job.head_sha, job.id)}
            known = db.execute(
                "SELECT lines, time FROM passing_logs WHERE repo = :repo AND family = :family AND change = :change", own
            ).fetchone() or (b"", 0)
            lines, time = pack({*unpack(known[0]), *job.routine_lines}), max(known[1], seconds(job.time))
            db.execute(
                "REPLACE INTO passing_logs VALUES (:repo, :family, :change, :time, :lines, :on_pull_request)",
                own | {"time": time, "lines": lines, "on_pull_request": bool(job.pr_number)},
            )
            db.execute(
                f"""DELETE FROM passing_logs WHERE repo = :repo AND family = :family
                AND change NOT IN ({newest} LIMIT {_LOGS_KEPT})""",
                key,
            )


def routine_of(db: sqlite3.Connection, repo: str, family: str) -> bytes:
    """One pull request alone teaches nothing: its author could print a line in order to hide it later."""
    votes: Counter[int] = Counter()
    query = "SELECT lines, on_pull_request FROM passing_logs WHERE repo = ? AND family = ?"
    for lines, on_pull_request in db.execute(query, (repo, family)):
        votes.update(dict.fromkeys(unpack(lines), 1 if on_pull_request else _CHANGES_NEEDED))
    return pack(line for line, count in votes.items() if count >= _CHANGES_NEEDED)


def all_routines(db: sqlite3.Connection) -> list[tuple[str, str, bytes]]:
    jobs = db.execute("SELECT DISTINCT repo, family FROM passing_logs").fetchall()
    return [(repo, family, routine_of(db, repo, family)) for repo, family in jobs]
