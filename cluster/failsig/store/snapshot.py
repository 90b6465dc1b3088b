"""The store's history in memory, read in one transaction."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from operator import attrgetter, itemgetter
from sys import intern
from typing import Any

import numpy as np
import orjson

from failsig.history.index import JobIndex, Key
from failsig.history.jobs import (
    FailureSummary,
    JobSummary,
    Outcome,
    change_of,
    is_trunk,
    telling,
)
from failsig.history.labelling import lacks_a_label
from failsig.history.runs import Tables, code_of, newest_of
from failsig.history.statuses import Statuses
from failsig.history.whole_job import Extent, extent_of
from failsig.inputs.job_names import parse_name
from failsig.records import Account, LabelSource, Trial, Verdict
from failsig.settings import NeverExcuse, Settings
from failsig.signatures.corrections import Review, job_reviews, scope_of
from failsig.signatures.ids import Lineage
from failsig.signatures.members import Member
from failsig.store.corrections import load_corrections
from failsig.store.database import Store, as_json, get_meta, with_shared_texts
from failsig.store.fingerprints import load_members
from failsig.store.jobs import account_of, failures_of_jobs, trials_of
from failsig.store.passes import load_passes
from failsig.store.runs import load_runs
from failsig.store.signatures import Reviews, load_lineages, load_reviews
from failsig.verdicts.gate import barring_entry
from failsig.verdicts.overrides import with_overrides

_Failures = dict[int, tuple[tuple[FailureSummary, ...], tuple[FailureSummary, ...]]]
"""By job: those that stand, and those that passed on retry."""
_NO_FAILURES = (), ()
_TROUBLED = f"(state != {Outcome.PASSED:d} OR key IN (SELECT job FROM failures WHERE passed_on_retry))"
_VERDICTS = {None: None} | {verdict.value: verdict for verdict in Verdict}
_SOURCES = {source.value: source for source in LabelSource}
_COLUMNS = """key, repo, id, name, state, time, completed_at, head_sha, head_branch, head_repo, pr_number, run_attempt,
    runner_name, coalesce(json_extract(details, '$.workflow_id'), '') || '', names_tests = 1"""
_MORE_COLUMNS = """html_url, author_hash, base_sha, label, label_source, conclusion, head_branch,
    json_extract(details, '$.account', '$.allowed_to_fail', '$.changed_files', '$.trials', '$.let_through')"""
# It does not depend on the order of arrival.
_IN_ORDER = attrgetter("time", "id", "repo")
_FINGERPRINTS = """SELECT id, signature, cause, test, message, generic, learned_generic, error_type, subject, place,
    line_id, parameters FROM fingerprints"""


@dataclass(frozen=True)
class Snapshot:
    jobs: list[JobSummary]
    """Oldest first, as `members` are. Without the passed jobs that bear on no failure."""
    members: list[Member]
    lineages: list[Lineage]
    reviews: Reviews
    revision: int
    newest: float
    """Of all repositories. Each also has its own clock."""
    by_name: Tables
    """Every job, as columns."""
    counted: Mapping[Key, Sequence[Any]]
    """What is kept of the passed jobs besides their columns."""
    override_scopes: Mapping[str, list[str]]
    """What each overridden signature held on the first night that saw its override."""
    settings: Settings

    @cached_property
    def index(self) -> JobIndex:
        """Training and the report share it, so that its labels are found once."""
        return JobIndex(self.jobs, self.settings.follow_on_jobs, self.by_name, self.counted)

    def statuses(self, overrides: Mapping[str, Review]) -> Statuses:
        reviews = with_overrides(self.reviews.signatures, overrides, self.reviews.aliases, self.scope_of_override)
        return Statuses(self.index, reviews, self.settings)

    def scope_of_override(self, key: str) -> list[str]:
        today = self.reviews.aliases.get(key, key)
        return self.override_scopes.get(key) or scope_of(own for own in self.members if own.signature == today)


def take_snapshot(store: Store, settings: Settings) -> Snapshot:
    with store.read() as db:
        by_name = load_runs(db, settings.trunk_branches)
        jobs = load_timeline(db, settings.trunk_branches, by_name)
        if settings.never_excuse != NeverExcuse():
            _mark_barred(db, jobs, settings.never_excuse)
        return Snapshot(
            jobs,
            load_members(db),
            load_lineages(db),
            load_reviews(db),
            get_meta(db, "revision", 0),
            newest_of(np.concatenate([[], *(rows["time"] for rows in by_name.values())])),
            by_name,
            {**load_passes(db), **load_passing_extents(db)},
            get_meta(db, "override_scopes", {}),
            settings,
        )


def _mark_barred(db: sqlite3.Connection, jobs: list[JobSummary], listed: NeverExcuse) -> None:
    troubled = [job for job in jobs if job.outcome in (Outcome.FAILED, Outcome.CANCELLED)]
    standing = defaultdict(list)
    for (key, _), failure in failures_of_jobs(db, [job.key for job in troubled]).items():
        if not failure.passed_on_retry:
            standing[key].append(failure)
    for job in troubled:
        job.barred = barring_entry(job.name, standing[job.key], listed, job.account.left_over if job.account else ())


def load_timeline(db: sqlite3.Connection, trunk_branches: Collection[str], runs: Tables) -> list[JobSummary]:
    """The jobs that bear on a failure, oldest first. `runs` are those of `load_runs`."""
    jobs = _with_details(db, _TROUBLED, trunk_branches, _failures_by_job(db, ""))
    query = f"SELECT {_COLUMNS} FROM jobs WHERE key IN (SELECT value FROM json_each(?)) AND NOT {_TROUBLED}"
    jobs += [_summary(row, trunk_branches) for row in db.execute(query, (as_json(_telling_passes(jobs, runs)),))]
    jobs.sort(key=_IN_ORDER)
    return jobs


def load_recent(db: sqlite3.Connection, trunk_branches: Collection[str], after_revision: int) -> list[JobSummary]:
    """All the jobs that were stored or changed since then, oldest first."""
    recent = f"revision > {after_revision:d}"
    return sorted(_with_details(db, recent, trunk_branches, _failures_by_job(db, f"WHERE {recent}")), key=_IN_ORDER)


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
    db: sqlite3.Connection, condition: str, trunk_branches: Collection[str], failures: _Failures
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
        job.failures, job.retried = failures.pop(job.key, _NO_FAILURES)
    return jobs


def _details(saved: str | None) -> tuple[Account | None, bool, tuple[str, ...], tuple[Trial, ...], bool]:
    account, allowed_to_fail, files, trials, let_through = orjson.loads(saved) if saved else [None] * 5
    changed_files = tuple(map(intern, files or ()))
    return account_of(account), bool(allowed_to_fail), changed_files, trials_of(trials), bool(let_through)


def load_passing_extents(db: sqlite3.Connection) -> dict[Key, list[Extent]]:
    """Of the passed jobs that have an account, which `load_timeline` gives without one."""
    query = f"""SELECT repo, name, max(time, completed_at), json_extract(details, '$.account') FROM jobs
        WHERE NOT {_TROUBLED} AND details LIKE '%"account":%'"""
    extent = lru_cache(maxsize=1000)(lambda saved: extent_of(0, True, account_of(orjson.loads(saved)) or Account()))
    found = defaultdict(list)
    for repo, name, time, saved in db.execute(query):
        found["extent", repo, parse_name(name).shard].append(extent(saved or "{}")._replace(time=time))
    return dict(found)


def load_failures(db: sqlite3.Connection) -> dict[int, list[FailureSummary]]:
    """Every failure of each job, by its key, likeliest cause first."""
    return {key: [failure for _, _, failure in own] for key, own in groupby(_failure_rows(db, ""), itemgetter(0))}


def _failures_by_job(db: sqlite3.Connection, recent: str) -> _Failures:
    found: _Failures = {}
    for key, rows in groupby(_failure_rows(db, recent), itemgetter(0)):
        if len(own := list(rows)) == 1 and not own[0][1]:
            found[key] = (own[0][2],), ()
        else:
            standing = telling([failure for _, retried, failure in own if not retried])
            found[key] = standing, tuple(failure for _, retried, failure in own if retried)
    return found


def _failure_rows(db: sqlite3.Connection, recent: str) -> Iterator[tuple[int, int, FailureSummary]]:
    """Each with its job's key and whether it passed on retry, in the order of those keys."""
    rows = "SELECT job, passed_on_retry, fingerprint, numbers, attempts FROM failures"
    wanted = _FINGERPRINTS
    if recent:
        rows += f" WHERE job IN (SELECT key FROM jobs {recent})"
        wanted += f" WHERE id IN (SELECT fingerprint FROM ({rows}))"
    summaries = {
        row[0]: FailureSummary._make((*row[:5], bool(row[5] or row[6]), row[6] > row[5], *row[7:], (), 1))
        for row in with_shared_texts(db.execute(wanted))
    }
    for job, retried, fingerprint, packed, attempts in db.execute(f"{rows} ORDER BY job, position"):
        failure = summaries[fingerprint]
        if packed or attempts > 1:
            failure = FailureSummary._make((*failure[:-2], tuple(map(intern, packed.split("\t")[:-1])), attempts))
        yield job, retried, failure
