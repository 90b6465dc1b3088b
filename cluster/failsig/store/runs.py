"""Loads the stored jobs as a timeline."""

from __future__ import annotations

import sqlite3
import sys
from collections import defaultdict
from collections.abc import Collection, Mapping
from operator import attrgetter

import orjson

from failsig.history.timeline import Identity, Run, State, change_of, is_trunk, telling
from failsig.readers.job_names import parse_name
from failsig.records import LabelSource, Verdict
from failsig.signatures.corrections import job_reviews
from failsig.store.corrections import load_corrections
from failsig.store.database import as_json
from failsig.store.jobs import account_of

_Failures = dict[int, list[tuple[int, int, Identity]]]
"""By job: each one's position, whether it passed on retry, and its identity."""
_PASSED = int(State.PASSED)
_VERDICTS = {None: None} | {verdict.value: verdict for verdict in Verdict}
_SOURCES = {source.value: source for source in LabelSource}
_IDENTITIES = """SELECT id, signature, cause, test, message, generic, learned_generic, error_type, subject, place,
    line_id FROM fingerprints"""


def load_runs(db: sqlite3.Connection, trunk_branches: Collection[str], after_revision: int = 0) -> list[Run]:
    """Oldest first, in an order that does not depend on the order of arrival."""
    recent = f"WHERE revision > {after_revision:d}" if after_revision else ""
    query = f"""SELECT key, repo, id, name, state, time, completed_at, head_sha, head_branch, head_repo, pr_number,
        run_attempt, runner_name, coalesce(json_extract(details, '$.workflow_id'), '') || '' FROM jobs {recent}"""
    failures = _failures_by_job(db, recent)
    runs, troubled = [], {}
    shared = sys.intern
    # This loop runs a million times, so it spells out what `run_of` does.
    for key, repo, id_, name, state, time, ended, sha, branch, fork, pr, attempt, runner, workflow in db.execute(query):
        trunk = branch in trunk_branches and is_trunk(branch, repo, fork, pr, trunk_branches)
        if trunk:
            pr = None
        family, shard = parse_name(name)
        sha, change = shared(sha), shared(change_of(pr, sha, id_))
        run = Run(
            key, shared(repo), shared(name), family, shard, state, time or ended, ended,
            ended if ended > time else time, sha, pr, change, attempt, trunk, shared(runner), id_, shared(workflow),
        )  # fmt: skip
        runs.append(run)
        if state != _PASSED or key in failures:
            troubled[key] = run
    _add_details(db, troubled, failures)
    runs.sort(key=attrgetter("time", "id", "repo"))
    return runs


def _add_details(db: sqlite3.Connection, runs: Mapping[int, Run], failures: _Failures) -> None:
    reviews = job_reviews(load_corrections(db))
    query = """SELECT key, html_url, author_hash, base_sha, label, label_source, conclusion, head_branch, details
        FROM jobs
        WHERE key IN (SELECT value FROM json_each(?))"""
    for key, url, author, base_sha, label, source, conclusion, branch, details in db.execute(
        query, (as_json(list(runs)),)
    ):
        run = runs[key]
        run.url, run.author, run.base_sha = url, author, base_sha
        run.conclusion, run.branch = sys.intern(conclusion), sys.intern(branch)
        if details:
            more = orjson.loads(details)
            run.account, run.allowed_to_fail = account_of(more), more.get("allowed_to_fail", False)
            run.changed_files = tuple(map(sys.intern, more.get("changed_files", ())))
        run.label, run.label_source = _VERDICTS[label], _SOURCES[source]
        if key in reviews and reviews[key].verdict:
            run.label, run.label_source = reviews[key].verdict, LabelSource.REVIEWER
        found = failures.get(key, ())
        if len(found) == 1 and not found[0][1]:
            run.failures = (found[0][2],)
        elif found:
            run.failures = telling([identity for _, retried, identity in sorted(found) if not retried])
            run.retried = tuple(identity for _, retried, identity in sorted(found) if retried)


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
