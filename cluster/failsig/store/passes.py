"""How often reports and runners named each test as passed. The counts grow with the tests, and not with the runs."""

from __future__ import annotations

import sqlite3
from collections import Counter, defaultdict
from collections.abc import Iterable

from failsig.history.index import Key
from failsig.history.jobs import DAY, name_with_parameters, seconds
from failsig.records import Job

_FAILED_TESTS = "SELECT test || parameters FROM fingerprints WHERE test != ''"
_ADD = """INSERT INTO test_passes VALUES (?, ?, ?, ?)
    ON CONFLICT (repo, test, day) DO UPDATE SET passes = passes + excluded.passes"""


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
