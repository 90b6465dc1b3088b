"""Gets jobs ready to be stored or scored: reads their logs and masks their secrets."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from functools import cache, partial
from itertools import chain, compress
from operator import attrgetter, is_not
from pathlib import Path
from typing import Any, NamedTuple

from failsig.errors import InputError
from failsig.fingerprints import Fingerprint
from failsig.inputs.job_failures import failures_of, join_sources
from failsig.inputs.job_names import parse_name
from failsig.inputs.masking import masked_fields, masked_tail
from failsig.inputs.merging import Origin, Prepared, join_accounts, with_picked
from failsig.inputs.routine import Routines, unpack
from failsig.logs import read_log, read_passing_log, with_subject_and_place
from failsig.logs.streaming import naming_errors, text_of_log
from failsig.records import FAILED_CONCLUSIONS, Account, Failure, Job
from failsig.settings import Patterns
from failsig.support.parallel import spread
from failsig.support.problems import Problems

# Work is counted in failure lines. Below one task's worth, starting a process costs more than it saves.
_LINES_PER_TAIL = 3
_LINES_PER_LOG = 30
_LINES_PER_TASK = 600
_LOG, _TAIL = Origin.LOG.value, Origin.TAIL.value
_SENT = tuple(field.name for field in fields(Job) if field.name != "record")
_values_of = attrgetter(*_SENT)
_BLANK = Job("", "")

_Changes = dict[str, Any]
"""A job travels to a worker and back as the fields that differ. A whole one is slow to copy and to pickle."""


class _Work(NamedTuple):
    job: _Changes
    path: Path | None
    """Its log and its tail, unless the store has read them before."""
    tail: str
    routine: frozenset[int]

    @property
    def load(self) -> int:
        lines = len(self.job.get("failure_lines", ())) + len(self.job.get("failures", ()))
        return lines + _LINES_PER_LOG * bool(self.path) + _LINES_PER_TAIL * bool(self.tail)


class _Done(NamedTuple):
    job: _Changes
    sources: int
    counted: Sequence[tuple[Failure, Fingerprint]]
    error: str


def prepare(
    jobs: Sequence[Job],
    patterns: Patterns,
    salt: str,
    problems: Problems,
    routines: Routines,
    already_read: Sequence[int] = (),
) -> list[Prepared]:
    """`already_read` gives, for each job, the sources that the store has from an earlier ingest."""
    routine_of = cache(lambda repo, family: unpack(routines(repo, family)))
    prepared: list[Any] = [None] * len(jobs)
    work = {}
    for number, job in enumerate(jobs):
        if not (job.log_path or job.log_tail or job.failure_lines or job.failures):
            prepared[number] = Prepared(_with(job, masked_fields(job, patterns, salt)), 0)
            continue
        wanted = job.failed or job.cancelled or job.conclusion == "success"
        had = (already_read[number] if already_read else 0) if wanted else _LOG | _TAIL
        path, tail = None if had & _LOG else job.log_path, "" if had & _TAIL else job.log_tail
        routine = routine_of(job.repo, parse_name(job.name).family) if path or tail else frozenset()
        work[number] = _Work(_changes(_BLANK, job), path, tail, routine)
    results = spread(partial(_prepare_all, patterns=patterns, salt=salt), _in_tasks(work.values()), "processes")
    for number, done in zip(work, chain.from_iterable(results), strict=True):
        job = _with(jobs[number], done.job)
        if done.error:
            (problems.note if job.conclusion == "success" else problems.lost)(f"job {job.id}: {done.error}")
        prepared[number] = Prepared(job, done.sources, done.counted)
    return prepared


def _changes(before: Job, after: Job) -> _Changes:
    values = _values_of(after)
    return dict(compress(zip(_SENT, values, strict=True), map(is_not, _values_of(before), values)))


def _with(job: Job, changes: _Changes) -> Job:
    return replace(job, **changes) if changes else job


def _in_tasks(work: Iterable[_Work]) -> list[list[_Work]]:
    tasks: list[list[_Work]] = []
    load = _LINES_PER_TASK
    for piece in work:
        if load >= _LINES_PER_TASK:
            tasks.append([])
            load = 0
        tasks[-1].append(piece)
        load += piece.load
    return tasks


def _prepare_all(task: Sequence[_Work], patterns: Patterns, salt: str) -> list[_Done]:
    results = []
    for work in task:
        job, error = Job(**{"id": "", "name": "", **work.job}), ""
        try:
            done = _prepared(job, work, patterns, salt)
        except InputError as unreadable_log:
            account = join_accounts(job.account, Account(left_over=("its log could not be read",)))
            unread = replace(job, conclusion=job.conclusion or "failure", account=account)
            done, error = _prepared(unread, work._replace(path=None), patterns, salt), str(unreadable_log)
        results.append(_Done(_changes(job, done.job), done.sources, done.counted, error))
    return results


def _prepared(job: Job, work: _Work, patterns: Patterns, salt: str) -> Prepared:
    tail, without_log = job.log_tail, {"log_path": None, "log_tail": ""} if job.log_path or job.log_tail else {}
    job = _with(job, masked_fields(job, patterns, salt) | without_log)
    given, passed = job.failures, job.conclusion == "success"
    if not job.account:
        # They were not picked by this release.
        given = tuple(map(with_subject_and_place, given))
    failed = job.conclusion in FAILED_CONCLUSIONS
    with naming_errors(work.path or ""):
        texts: list[Iterable[str]] = [text_of_log(work.path)] if work.path else []
        texts += [[work.tail.encode(errors="replace").decode()]] if work.tail else []
        picked = [
            read_passing_log(text, patterns)
            if passed
            else read_log(text, patterns, failed=failed, routine=work.routine)
            for text in texts
        ]
    found = join_sources(*(source.failures for source in picked))
    job = with_picked(job, picked[0]) if picked else job
    if picked and not (found or passed) and tail:
        job = replace(job, log_tail=masked_tail(tail, patterns))
    elif picked and not (found or passed):
        # Nothing else is left to show that it failed. Assumed always, this would overwrite a known conclusion.
        job = replace(job, conclusion=job.conclusion or "failure")
    sources = Origin.REPORT.value * bool(given) | _LOG * bool(work.path) | _TAIL * bool(work.tail)
    if given or picked:
        job = replace(job, failures=join_sources(given, found) if given else found)
    return Prepared(job, sources, failures_of(job, patterns))
