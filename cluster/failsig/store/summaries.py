"""Reads stored jobs and their failures in the light form that history keeps."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from operator import attrgetter, itemgetter
from sys import intern
from typing import Any

import numpy as np
import orjson

from failsig.history.index import Key
from failsig.history.jobs import FailureSummary, JobSummary, Outcome, change_of, is_trunk, telling
from failsig.history.labelling import lacks_a_label
from failsig.history.runs import Tables, code_of
from failsig.history.whole_job import Extent, extent_of
from failsig.inputs.job_names import parse_name
from failsig.records import Account, LabelSource, Trial, Verdict
from failsig.signatures.corrections import job_reviews
from failsig.signatures.members import Member
from failsig.store.corrections import load_corrections
from failsig.store.database import as_json
from failsig.store.fingerprints import load_members, members_since
from failsig.store.jobs import account_of, trials_of

_FailureRows = Iterator[tuple[int, int, FailureSummary]]
"""Each with its job's key and whether it passed on retry, in the order of those keys."""
_TROUBLED = f"(state != {Outcome.PASSED:d} OR key IN (SELECT job FROM failures WHERE passed_on_retry))"
_VERDICTS = {None: None} | {verdict.value: verdict for verdict in Verdict}
_SOURCES = {source.value: source for source in LabelSource}
_COLUMNS = """key, repo, id, name, state, time, completed_at, head_sha, head_branch, head_repo, pr_number, run_attempt,
    runner_name, coalesce(json_extract(details, '$.workflow_id'), '') || '', names_tests = 1"""
_MORE_COLUMNS = """html_url, author_hash, base_sha, label, label_source, conclusion, head_branch,
    json_extract(details, '$.account', '$.allowed_to_fail', '$.changed_files', '$.trials', '$.let_through')"""
# It does not depend on the order of arrival.
_IN_ORDER = attrgetter("time", "id", "repo")


def load_timeline(
    db: sqlite3.Connection, trunk_branches: Collection[str], runs: Tables, members: Iterable[Member]
) -> list[JobSummary]:
    """The jobs that bear on a failure, oldest first. `runs` are those of `load_runs`."""
    jobs = _with_details(db, _TROUBLED, trunk_branches, _failure_rows(db, members))
    query = f"SELECT {_COLUMNS} FROM jobs WHERE key IN (SELECT value FROM json_each(?)) AND NOT {_TROUBLED}"
    jobs += [_summary(row, trunk_branches) for row in db.execute(query, (as_json(_telling_passes(jobs, runs)),))]
    jobs.sort(key=_IN_ORDER)
    return jobs


def load_recent(db: sqlite3.Connection, trunk_branches: Collection[str], after_revision: int) -> list[JobSummary]:
    """All the jobs that were stored or changed since then, oldest first."""
    recent = f"revision > {after_revision:d}"
    failures = _failure_rows(db, members_since(db, after_revision), f"job IN (SELECT key FROM jobs WHERE {recent})")
    return sorted(_with_details(db, recent, trunk_branches, failures), key=_IN_ORDER)


def _telling_passes(troubled: Iterable[JobSummary], runs: Tables) -> list[int]:
    """The keys of those on trunk, and of those that can label a failure of their shard."""
    commits, changes = defaultdict(set), defaultdict(set)
    for job in troubled:
        if job.sha:
            commits[job.repo, job.shard].add(code_of(job.sha))
            if lacks_a_label(job):
                changes[job.repo, job.shard].add(code_of(job.change))
    keys = []
    for (repo, name), rows in runs.items():
        shard = repo, parse_name(name).shard
        near = np.isin(rows["commit"], list(commits[shard])) | np.isin(rows["change"], list(changes[shard]))
        keys += rows["key"][(rows["outcome"] == Outcome.PASSED) & (near | rows["trunk"])].tolist()
    return keys


def _summary(row: Sequence[Any], trunk_branches: Collection[str]) -> JobSummary:
    # This runs for every failed job, so it spells out what `summary_of_job` does.
    key, repo, id_, name, state, time, ended, sha, branch, fork, pr, attempt, runner, workflow, named = row
    if trunk := branch in trunk_branches and is_trunk(branch, repo, fork, pr, trunk_branches):
        pr = None
    family, shard = parse_name(name)
    return JobSummary(
        key, intern(repo), intern(name), family, shard, state, time or ended, ended or 0.0, max(ended, time),
        intern(sha), pr, intern(change_of(pr, sha, id_)), attempt, trunk, intern(runner), id_, intern(workflow), named,
    )  # fmt: skip


def _with_details(
    db: sqlite3.Connection, condition: str, trunk_branches: Collection[str], failures: _FailureRows
) -> list[JobSummary]:
    reviews, jobs = job_reviews(load_corrections(db)), []
    # Most jobs have the same few accounts.
    details_of = lru_cache(maxsize=1000)(_details)
    for row in db.execute(f"SELECT {_COLUMNS}, {_MORE_COLUMNS} FROM jobs WHERE {condition}"):
        jobs.append(job := _summary(row[:-8], trunk_branches))
        job.url, author, base_sha, label, source, conclusion, branch, details = row[-8:]
        job.author, job.base_sha = intern(author), intern(base_sha)
        job.conclusion, job.branch = intern(conclusion), intern(branch)
        job.account, job.allowed_to_fail, job.changed_files, job.trials, job.let_through = details_of(details)
        job.label, job.label_source = _VERDICTS[label], _SOURCES[source]
        if (review := reviews.get(job.key)) and review.verdict:
            job.label, job.label_source = review.verdict, LabelSource.REVIEWER
    by_key = {job.key: job for job in jobs}
    for key, rows in groupby(failures, itemgetter(0)):
        job, own = by_key[key], list(rows)
        if len(own) == 1 and not own[0][1]:
            job.failures = (own[0][2],)
        else:
            job.failures = telling([failure for _, retried, failure in own if not retried])
            job.retried = tuple(failure for _, retried, failure in own if retried)
    return jobs


def _details(saved: str | None) -> tuple[Account | None, bool, tuple[str, ...], tuple[Trial, ...], bool]:
    account, allowed_to_fail, files, trials, let_through = orjson.loads(saved) if saved else [None] * 5
    changed_files = tuple(map(intern, files or ()))
    return account_of(account), bool(allowed_to_fail), changed_files, trials_of(trials), bool(let_through)


def load_passing_extents(db: sqlite3.Connection) -> dict[Key, list[Extent]]:
    """Of the passed jobs that have an account, which the timeline has without one."""
    query = f"""SELECT repo, name, max(time, completed_at), json_extract(details, '$.account') FROM jobs
        WHERE state = {Outcome.PASSED:d} AND instr(details, '"account":') AND NOT {_TROUBLED}"""
    extent = lru_cache(maxsize=1000)(lambda saved: extent_of(0, True, account_of(orjson.loads(saved)) or Account()))
    found = defaultdict(list)
    for repo, name, time, saved in db.execute(query):
        found["extent", repo, parse_name(name).shard].append(extent(saved or "{}")._replace(time=time))
    return dict(found)


def load_failures(db: sqlite3.Connection) -> dict[int, list[FailureSummary]]:
    """Every failure of each job, by its key, likeliest cause first."""
    by_job = groupby(_failure_rows(db, load_members(db)), itemgetter(0))
    return {key: [failure for _, _, failure in rows] for key, rows in by_job}


def _failure_rows(db: sqlite3.Connection, members: Iterable[Member], condition: str = "TRUE") -> _FailureRows:
    summaries = {member.id: _summary_of_member(member) for member in members}
    query = "SELECT job, passed_on_retry, fingerprint, numbers, attempts FROM failures WHERE {} ORDER BY job, position"
    for job, retried, fingerprint, packed, attempts in db.execute(query.format(condition)):
        failure = summaries[fingerprint]
        if packed or attempts > 1:
            failure = FailureSummary._make((*failure[:-2], tuple(map(intern, packed.split("\t")[:-1])), attempts))
        yield job, retried, failure


def _summary_of_member(own: Member) -> FailureSummary:
    parts = own.error_type, own.subject, own.place, own.line_id, own.parameters, own.kind
    generic, learned = bool(own.generic), bool(own.learned_generic)
    return FailureSummary(own.id, own.signature, own.cause, own.test, own.message, generic, learned, *parts)
