"""Stores jobs. Seeing a job again adds what is new and erases nothing."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress
from operator import attrgetter
from typing import Any, TypeVar

import orjson

from failsig.history.jobs import DAY, moment, numbers_of, outcome_of, seconds
from failsig.history.runs import newest_of
from failsig.inputs.job_names import parse_name
from failsig.inputs.masking import FAILURE_TEXTS, LINE_FIELDS
from failsig.inputs.merging import Prepared, merged
from failsig.records import Account, Failure, Job, LabelSource, Trial, Verdict
from failsig.settings import Patterns
from failsig.store.database import as_json, get_meta, set_meta
from failsig.store.fingerprints import Examples
from failsig.store.passes import add_passes
from failsig.store.runs import forget_runs

_LISTS = (*LINE_FIELDS, "changed_files")
_DETAILS = (
    "job_name",
    "workflow_id",
    "log_url",
    "step",
    "log_tail",
    "allowed_to_fail",
    "account",
    "trials",
    "let_through",
    *_LISTS,
)
_AS_THEY_ARE = (
    *("repo", "name", "conclusion", "head_sha", "head_branch", "head_repo", "base_sha", "pr_number", "run_attempt"),
    *("runner_name", "html_url", "author_hash"),
)
_FAILURE_PARTS = ("line_number", "attempts", *FAILURE_TEXTS)
_DERIVED = (
    "key",
    "id",
    "time",
    "completed_at",
    "label",
    "label_source",
    "details",
    "state",
    "sources",
    "revision",
    "names_tests",
)
_JOB_COLUMNS = (*_DERIVED, *_AS_THEY_ARE)
_FAILURE_COLUMNS = ("job", "position", "fingerprint", "passed_on_retry", "picked", "numbers", *_FAILURE_PARTS)
_JOBS = f"SELECT {', '.join(_JOB_COLUMNS)} FROM jobs"
_FAILURES = f"SELECT {', '.join(_FAILURE_COLUMNS)} FROM failures WHERE job IN (SELECT value FROM json_each(?))"
_plain_fields, _details_of, _failure_parts = (attrgetter(*own) for own in (_AS_THEY_ARE, _DETAILS, _FAILURE_PARTS))
# What a job's report named, so that it is counted once.
_PASSES, _SKIPS = 1, 2
_PAGE = 2000
_MOST_VALUES = 5000

T = TypeVar("T")


def sources_read(db: sqlite3.Connection, jobs: Sequence[Job]) -> list[int]:
    with_logs = [job for job in jobs if job.log_path or job.log_tail]
    known = {(row["repo"], row["id"]): row["sources"] for row in _rows(db, with_logs)}
    return [known.get((job.repo, str(job.id)), 0) for job in jobs] if known else []


def add_jobs(db: sqlite3.Connection, arriving: Sequence[Prepared], patterns: Patterns) -> tuple[int, int]:
    """Returns how many jobs are new, and how many known ones gained something."""
    rows = _rows(db, [prepared.job for prepared in arriving])
    keys = {(row["repo"], row["id"]): row["key"] for row in rows}
    named = {(row["repo"], row["id"]): row["names_tests"] for row in rows}
    before = {
        (row["repo"], row["id"]): Prepared(job, row["sources"])
        for row, job in zip(rows, _jobs_of(db, rows), strict=True)
    }
    after, naming = dict(before), {}
    for prepared in arriving:
        job, identity = prepared.job, (prepared.job.repo, str(prepared.job.id))
        if job.routine_lines or job.passed_test_names or job.skipped_test_names:
            prepared = prepared._replace(
                job=replace(job, routine_lines=(), passed_test_names=(), skipped_test_names=())
            )
            if (job.passed_test_names or job.skipped_test_names) and not named.get(identity):
                naming[identity], named[identity] = job, _PASSES if job.passed_test_names else _SKIPS
        if (known := after.get(identity)) and prepared.sources and not known.sources:
            # Its account may say that the log had not been read, which no longer holds.
            unfinished = known.job.account.unfinished if known.job.account else ""
            known = known._replace(
                job=replace(known.job, account=Account(unfinished=unfinished) if unfinished else None)
            )
        after[identity] = merged(known, prepared, patterns) if known else prepared
    changed = [
        (identity, prepared)
        for identity, prepared in after.items()
        if identity not in before or identity in naming or prepared[:2] != before[identity][:2]
    ]
    if not changed:
        return 0, 0
    revision = get_meta(db, "revision", 0) + 1
    last_key = get_meta(db, "last_job", 0)
    job_rows, failure_rows, examples = [], [], Examples()
    for identity, (job, sources, counted) in changed:
        if (key := keys.get(identity)) is None:
            key = last_key = last_key + 1
        else:
            db.execute("DELETE FROM failures WHERE job = ?", (key,))
        job_rows.append(_job_row(key, job, sources, revision, named.get(identity, 0)))
        if not counted:
            continue
        picked = {id(failure): number for number, failure in enumerate(job.failures)}
        for position, (failure, fingerprint) in enumerate(counted):
            origin = (key, position, fingerprint.id, failure.passed_on_retry, picked.get(id(failure)))
            failure_rows.append((*origin, packed_numbers(failure), *_failure_parts(failure)))
            examples.offer(fingerprint, failure, seconds(job.time or job.completed_at))
    for table, columns, values in (("jobs", _JOB_COLUMNS, job_rows), ("failures", _FAILURE_COLUMNS, failure_rows)):
        _replace_rows(db, table, columns, values)
    examples.save(db)
    add_passes(db, naming.values())
    set_meta(db, "revision", revision)
    set_meta(db, "last_job", last_key)
    new = len(after) - len(before)
    return new, len(changed) - new


def packed_numbers(failure: Failure) -> str:
    return "".join([f"{number}\t" for number in numbers_of(failure)])


def all_jobs(db: sqlite3.Connection) -> Iterator[tuple[int, Job]]:
    """Each with its key, in the order of arrival. `failures` holds the picked ones only."""
    cursor = _select(db, f"{_JOBS} ORDER BY key")
    while rows := cursor.fetchmany(_PAGE):
        yield from zip((row["key"] for row in rows), _jobs_of(db, rows), strict=True)


def jobs_since(db: sqlite3.Connection, revision: int, repo: str, family: str) -> list[Job]:
    """The last page of those that were stored after `revision`."""
    db.create_function("family", 1, lambda name: parse_name(name).family)
    query = f"{_JOBS} WHERE revision > ? AND +repo = ? AND family(name) = ? ORDER BY revision DESC LIMIT {_PAGE}"
    return list(_jobs_of(db, _select(db, query, revision, repo, family).fetchall()))


def stored_jobs(db: sqlite3.Connection, like: Sequence[Job]) -> Iterator[Job]:
    """Those with the repository and id of one of these."""
    return _jobs_of(db, _rows(db, like))


def failures_of_jobs(db: sqlite3.Connection, keys: Sequence[int]) -> dict[tuple[int, str], Failure]:
    """By job key and fingerprint."""
    return {(row["job"], row["fingerprint"]): _failure(row) for row in _select(db, _FAILURES, as_json(list(keys)))}


def find_jobs(db: sqlite3.Connection, job_id: str) -> dict[str, int]:
    """The key of each job with this id, by repository."""
    query = "SELECT repo, key FROM jobs WHERE repo IN (SELECT DISTINCT repo FROM jobs) AND id = ?"
    return dict(db.execute(query, (job_id,)))


def count_jobs(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT count(*) FROM jobs").fetchone()[0])


def newest_time(db: sqlite3.Connection, repo: str | None = None) -> float:
    query = "SELECT max(time, completed_at) FROM jobs WHERE repo = coalesce(?, repo)"
    return newest_of(time for (time,) in db.execute(query, (repo,)))


def revision_before_last(db: sqlite3.Connection, count: int) -> int:
    """The newest revision that at most `count` jobs came after."""
    row = db.execute("SELECT revision FROM jobs ORDER BY revision DESC LIMIT 1 OFFSET ?", (count,)).fetchone()
    return row[0] if row else 0


def drop_jobs(db: sqlite3.Connection, keep_seconds: float, keep: Sequence[int]) -> int:
    """Each repository has its own clock. Jobs without a time stay, and so do fingerprints, which carry the ids."""
    old = """SELECT key FROM jobs WHERE repo = ? AND max(time, completed_at) > 0 AND max(time, completed_at) < ?
        AND label_source != 'reviewer' AND key NOT IN (SELECT value FROM json_each(?))"""
    dropped = 0
    for (repo,) in db.execute("SELECT DISTINCT repo FROM jobs").fetchall():
        parameters = (repo, newest_time(db, repo) - keep_seconds, as_json(list(keep)))
        for table in ("failures", "verdicts"):
            db.execute(f"DELETE FROM {table} WHERE job IN ({old})", parameters)
        dropped += db.execute(f"DELETE FROM jobs WHERE key IN ({old})", parameters).rowcount
        db.execute("DELETE FROM test_passes WHERE repo = ? AND day < ?", (repo, parameters[1] - DAY))
    if dropped:
        forget_runs(db)
    return dropped


def get_bookmarks(db: sqlite3.Connection, prefix: str) -> dict[str, str]:
    return dict(db.execute("SELECT key, value FROM bookmarks WHERE substr(key, 1, ?) = ?", (len(prefix), prefix)))


def set_bookmarks(db: sqlite3.Connection, bookmarks: Mapping[str, str]) -> None:
    db.executemany("REPLACE INTO bookmarks VALUES (?, ?)", bookmarks.items())
    db.execute("DELETE FROM bookmarks WHERE value = ''")


def _rows(db: sqlite3.Connection, jobs: Sequence[Job]) -> list[sqlite3.Row]:
    ids = defaultdict(list)
    for job in jobs:
        ids[job.repo].append(str(job.id))
    # Not through json_each, which would cut an id short at a NUL.
    query = _JOBS + " WHERE repo = ? AND id IN ({})"
    asked = ((repo, some) for repo, own in ids.items() for some in _in_statements(db, own, 1))
    return [row for repo, some in asked for row in _select(db, query.format(",".join("?" * len(some))), repo, *some)]


def _replace_rows(db: sqlite3.Connection, table: str, columns: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Many in one statement, since after each statement this thread waits for the one that reads the next batch."""
    marks = f"({', '.join('?' * len(columns))})"
    for some in _in_statements(db, rows, len(columns)):
        query = f"REPLACE INTO {table} ({', '.join(columns)}) VALUES {', '.join([marks] * len(some))}"
        db.execute(query, list(chain.from_iterable(some)))


def _in_statements(db: sqlite3.Connection, items: Sequence[T], values_each: int) -> Iterator[Sequence[T]]:
    """As many at a time as one statement has room for. SQLite before 3.32 takes 999 values."""
    most = min(db.getlimit(sqlite3.SQLITE_LIMIT_VARIABLE_NUMBER) - 1, _MOST_VALUES) // values_each
    return (items[start : start + most] for start in range(0, len(items), most))


def _job_row(key: int, job: Job, sources: int, revision: int, named: int) -> tuple[object, ...]:
    details = dict(compress(zip(_DETAILS, values, strict=True), values)) if any(values := _details_of(job)) else {}
    if isinstance(job.id, str) and job.id.lstrip("-").isdecimal():
        details["id_is_text"] = True
    return (
        *(key, str(job.id), seconds(job.time), seconds(job.completed_at), job.label and str(job.label)),
        *(str(job.label_source), as_json(details) if details else None, int(outcome_of(job)), sources, revision, named),
        *_plain_fields(job),
    )


def _jobs_of(db: sqlite3.Connection, rows: Sequence[sqlite3.Row]) -> Iterator[Job]:
    picked = defaultdict(list)
    for row in _select(db, f"{_FAILURES} AND picked NOTNULL ORDER BY picked", as_json([row["key"] for row in rows])):
        picked[row["job"]].append(_failure(row))
    for row in rows:
        job_id, more = row["id"], orjson.loads(row["details"] or "{}")
        yield Job(
            id=job_id if more.pop("id_is_text", False) or not job_id.lstrip("-").isdecimal() else int(job_id),
            time=moment(row["time"]),
            completed_at=moment(row["completed_at"]),
            label=row["label"] and Verdict(row["label"]),
            label_source=LabelSource(row["label_source"]),
            failures=tuple(picked.get(row["key"], ())),
            **{name: row[name] for name in _AS_THEY_ARE},
            **more
            | {field: tuple(more[field]) for field in _LISTS if field in more}
            | {"account": account_of(more.get("account")), "trials": trials_of(more.get("trials"))},
        )


def account_of(saved: dict[str, Any] | None) -> Account | None:
    if not saved:
        return None
    saved.update({name: tuple(saved[name]) for name in ("failed_steps", "left_over", "commands") if name in saved})
    return Account(**saved)


def trials_of(saved: list[dict[str, Any]] | None) -> tuple[Trial, ...]:
    return tuple(Trial(**trial) for trial in saved or ())


def _failure(row: sqlite3.Row) -> Failure:
    return Failure(passed_on_retry=bool(row["passed_on_retry"]), **{name: row[name] for name in _FAILURE_PARTS})


def _select(db: sqlite3.Connection, query: str, *values: object) -> sqlite3.Cursor:
    cursor = db.cursor()
    cursor.row_factory = sqlite3.Row
    return cursor.execute(query, values)
