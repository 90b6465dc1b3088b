"""What passing runs of each job print, so that those lines are not taken for causes."""

import sqlite3
from collections import Counter
from collections.abc import Iterable

from failsig.history.jobs import change_of, seconds
from failsig.inputs.job_names import parse_name
from failsig.inputs.routine import pack, unpack
from failsig.records import Job

# Enough for the shards of a job, and few enough that a line is forgotten soon after it has gone.
_LOGS_KEPT = 8
_CHANGES_NEEDED = 2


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
