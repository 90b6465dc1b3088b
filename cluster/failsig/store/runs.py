"""Loads the stored jobs as a timeline."""

from __future__ import annotations

import sqlite3
import sys
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np
import orjson

from failsig.history.ledger import ENTRY, Ledgers, code_of, pack_entry
from failsig.history.timeline import Identity, Run, State, change_of, is_trunk, telling
from failsig.inputs.job_names import parse_name
from failsig.records import Account, LabelSource, Verdict
from failsig.signatures.corrections import job_reviews
from failsig.store.corrections import load_corrections
from failsig.store.jobs import account_of

_Failures = dict[int, list[tuple[int, int, Identity]]]
"""By job: each one's position, whether it passed on retry, and its identity."""
_PASSED = int(State.PASSED)
_VERDICTS = {None: None} | {verdict.value: verdict for verdict in Verdict}
_SOURCES = {source.value: source for source in LabelSource}
_COLUMNS = """key, repo, id, name, state, time, completed_at, head_sha, head_branch, head_repo, pr_number, run_attempt,
    runner_name, coalesce(json_extract(details, '$.workflow_id'), '') || ''"""
_MORE_COLUMNS = """html_url, author_hash, base_sha, label, label_source, conclusion, head_branch,
    json_extract(details, '$.account', '$.allowed_to_fail', '$.changed_files')"""
# It does not depend on the order of arrival.
_IN_ORDER = attrgetter("time", "id", "repo")
_IDENTITIES = """SELECT id, signature, cause, test, message, generic, learned_generic, error_type, subject, place,
    line_id, parameters FROM fingerprints"""


def load_timeline(db: sqlite3.Connection, trunk_branches: Collection[str]) -> tuple[list[Run], Ledgers]:
    """The jobs that bear on a failure, oldest first, and all jobs as columns by name.

    A pass bears on a failure if it is on trunk, or of the same shard and the same change or commit.
    """
    entries: dict[tuple[str, str], bytearray] = defaultdict(bytearray)
    failures = _failures_by_job(db, "")
    troubled = f"(state != {_PASSED} OR key IN (SELECT job FROM failures WHERE passed_on_retry))"
    runs = _with_details(db, troubled, trunk_branches, failures, entries)
    near = {(run.repo, run.shard, where) for run in runs for where in (run.change, run.sha) if where}
    passes = db.execute(f"SELECT {_COLUMNS} FROM jobs WHERE NOT {troubled}")
    runs += _runs(passes, trunk_branches, entries, near)
    runs.sort(key=_IN_ORDER)
    return runs, {key: np.frombuffer(packed, ENTRY) for key, packed in entries.items()}


def load_recent_runs(db: sqlite3.Connection, trunk_branches: Collection[str], after_revision: int) -> list[Run]:
    """All the jobs that were stored or changed since then, oldest first."""
    recent = f"revision > {after_revision:d}"
    failures = _failures_by_job(db, f"WHERE {recent}")
    return sorted(_with_details(db, recent, trunk_branches, failures, defaultdict(bytearray)), key=_IN_ORDER)


def _runs(
    rows: Iterable[Any],
    trunk_branches: Collection[str],
    entries: Mapping[tuple[str, str], bytearray],
    near: Container[tuple[str, str, str]] | None = None,
) -> Iterator[Run]:
    """Enters each row in its ledger. With `near`, a job that is neither on trunk nor near gives no run."""
    shared = sys.intern
    # This loop runs a million times, so it spells out what `run_of` does.
    for key, repo, id_, name, state, time, ended, sha, branch, fork, pr, attempt, runner, workflow in rows:
        trunk = branch in trunk_branches and is_trunk(branch, repo, fork, pr, trunk_branches)
        if trunk:
            pr = None
        change, as_of, (family, shard) = change_of(pr, sha, id_), ended if ended > time else time, parse_name(name)
        entries[repo, name].extend(pack_entry(as_of, state, trunk, code_of(change), code_of(runner), code_of(name)))
        if near is None or trunk or (repo, shard, change) in near or (repo, shard, sha) in near:
            yield Run(
                key, shared(repo), shared(name), family, shard, state, time or ended, ended, as_of, shared(sha), pr,
                shared(change), attempt, trunk, shared(runner), id_, shared(workflow),
            )  # fmt: skip


def _with_details(
    db: sqlite3.Connection,
    condition: str,
    trunk_branches: Collection[str],
    failures: _Failures,
    entries: Mapping[tuple[str, str], bytearray],
) -> list[Run]:
    reviews, jobs = job_reviews(load_corrections(db)), f"FROM jobs WHERE {condition} ORDER BY key"
    runs = list(_runs(db.execute(f"SELECT {_COLUMNS} {jobs}"), trunk_branches, entries))
    rows = db.execute(f"SELECT {_MORE_COLUMNS} {jobs}")
    # Most jobs have the same few accounts.
    details_of = lru_cache(maxsize=1000)(_details)
    for run, (url, author, base_sha, label, source, conclusion, branch, details) in zip(runs, rows, strict=True):
        run.url, run.author, run.base_sha = url, author, base_sha
        run.conclusion, run.branch = sys.intern(conclusion), sys.intern(branch)
        run.account, run.allowed_to_fail, run.changed_files = details_of(details)
        run.label, run.label_source = _VERDICTS[label], _SOURCES[source]
        if (review := reviews.get(run.key)) and review.verdict:
            run.label, run.label_source = review.verdict, LabelSource.REVIEWER
        found = failures.get(run.key, ())
        if len(found) == 1 and not found[0][1]:
            run.failures = (found[0][2],)
        elif found:
            run.failures = telling([identity for _, retried, identity in sorted(found) if not retried])
            run.retried = tuple(identity for _, retried, identity in sorted(found) if retried)
    return runs


def _details(saved: str | None) -> tuple[Account | None, bool, tuple[str, ...]]:
    account, allowed_to_fail, changed_files = orjson.loads(saved) if saved else (None, None, None)
    return account_of(account), bool(allowed_to_fail), tuple(map(sys.intern, changed_files or ()))


def load_identities(db: sqlite3.Connection) -> dict[int, list[Identity]]:
    """Every failure of each job, by its key, likeliest cause first."""
    return {key: [row[2] for row in sorted(rows)] for key, rows in _failures_by_job(db, "").items()}


def _failures_by_job(db: sqlite3.Connection, recent: str) -> _Failures:
    rows = "SELECT job, position, passed_on_retry, fingerprint FROM failures"
    wanted = _IDENTITIES
    if recent:
        rows += f" WHERE job IN (SELECT key FROM jobs {recent})"
        wanted += f" WHERE id IN (SELECT fingerprint FROM ({rows}))"
    identities = {
        row[0]: Identity._make((*row[:5], bool(row[5] or row[6]), row[6] > row[5], *row[7:]))
        for row in db.execute(wanted)
    }
    failures = defaultdict(list)
    for job, position, retried, fingerprint in db.execute(rows):
        failures[job].append((position, retried, identities[fingerprint]))
    return dict(failures)
