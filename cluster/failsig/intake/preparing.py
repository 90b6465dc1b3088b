"""Gets jobs ready to be stored or scored: reads their logs and masks their secrets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from failsig.errors import InputError
from failsig.intake.job_failures import join_sources
from failsig.intake.masking import masked_fields, masked_tail
from failsig.intake.merging import Origin, Prepared, join_accounts
from failsig.intake.routine import Routines, unpack
from failsig.logs import read_log_file, read_log_text, routine_lines
from failsig.readers.job_names import parse_name
from failsig.records import Account, Failure, Job
from failsig.settings import Patterns
from failsig.support.opening import decoded, file_chunks
from failsig.support.parallel import Workers
from failsig.support.problems import Problems

# Work is counted in tails. Below one task's worth, starting a process costs more than it saves.
_TAILS_PER_LOG = 25
_TAILS_PER_TASK = 400


class _Unread(NamedTuple):
    path: Path | None
    tail: str
    passed: bool
    routine: frozenset[int]


class _Read(NamedTuple):
    sources: int
    failures: Sequence[Failure]
    account: Account | None
    routine_lines: tuple[int, ...]
    error: str


def prepare(
    jobs: Sequence[Job],
    patterns: Patterns,
    salt: str,
    problems: Problems,
    workers: Workers,
    routines: Routines,
    already_read: Sequence[int] = (),
) -> list[Prepared]:
    """`already_read` gives, for each job, the sources that the store has from an earlier ingest."""
    routine_of = cache(lambda repo, family: unpack(routines(repo, family)))
    unread = {}
    for number, job in enumerate(jobs):
        if (job.log_path or job.log_tail) and ((passed := job.conclusion == "success") or job.failed or job.cancelled):
            had = already_read[number] if already_read else 0
            path, tail = None if had & Origin.LOG else job.log_path, "" if had & Origin.TAIL else job.log_tail
            if path or tail:
                routine = frozenset() if passed else routine_of(job.repo, parse_name(job.name).family)
                unread[number] = _Unread(path, tail, passed, routine)
    results = workers.map(partial(_read_all, patterns=patterns), _in_tasks(list(unread.values())), "processes")
    read = dict(zip(unread, (result for task in results for result in task), strict=True))
    return [_prepared(job, read.get(number), patterns, salt, problems) for number, job in enumerate(jobs)]


def _prepared(job: Job, read: _Read | None, patterns: Patterns, salt: str, problems: Problems) -> Prepared:
    changes = masked_fields(job, patterns, salt)
    sources = Origin.REPORT.value if job.failures else 0
    if job.log_path or job.log_tail:
        changes.update(log_path=None, log_tail="")
    if job.failures:
        changes["failures"] = join_sources(changes["failures"], read.failures if read else ())
    if read:
        if read.error:
            (problems.note if job.conclusion == "success" else problems.lost)(f"job {job.id}: {read.error}")
        sources |= read.sources
        changes.setdefault("failures", read.failures)
        changes["account"] = join_accounts(changes.get("account"), read.account)
        if job.conclusion == "success":
            changes["routine_lines"] = read.routine_lines
        elif job.log_tail and not read.failures:
            changes["log_tail"] = masked_tail(job.log_tail, patterns)
        elif not read.failures:
            # Nothing else is left to show that it failed. Assumed always, this would overwrite a known conclusion.
            changes["conclusion"] = job.conclusion or "failure"
    return Prepared(replace(job, **changes) if changes else job, sources)


def _in_tasks(unread: Sequence[_Unread]) -> list[list[_Unread]]:
    tasks: list[list[_Unread]] = []
    load = _TAILS_PER_TASK
    for log in unread:
        if load >= _TAILS_PER_TASK:
            tasks.append([])
            load = 0
        tasks[-1].append(log)
        load += _TAILS_PER_LOG if log.path else 1
    return tasks


def _read_all(task: Sequence[_Unread], patterns: Patterns) -> list[_Read]:
    return [_read(log, patterns) for log in task]


def _read(log: _Unread, patterns: Patterns) -> _Read:
    picked, sources, error = [], 0, ""
    lines: tuple[int, ...] = ()
    if log.path:
        try:
            picked.append(read_log_file(log.path, patterns, routine=log.routine))
            if log.passed:
                lines = routine_lines(decoded(file_chunks(log.path)))
            sources = Origin.LOG.value
        except InputError as unreadable:
            error = str(unreadable)
    if log.tail:
        picked.append(read_log_text(log.tail, patterns, routine=log.routine))
        sources |= Origin.TAIL.value
        if log.passed:
            lines += routine_lines([log.tail])
    failures = join_sources(*(source.failures for source in picked))
    if log.passed:
        return _Read(sources, tuple(failure for failure in failures if failure.passed_on_retry), None, lines, error)
    return _Read(sources, failures, picked[0].account if picked else None, (), error)
