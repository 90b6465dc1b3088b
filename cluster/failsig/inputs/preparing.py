"""Gets jobs ready to be stored or scored: reads their logs and masks their secrets."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from failsig.errors import InputError
from failsig.inputs.job_failures import failures_of, join_sources
from failsig.inputs.job_names import parse_name
from failsig.inputs.masking import masked_fields, masked_tail
from failsig.inputs.merging import Origin, Prepared, join_accounts
from failsig.inputs.routine import Routines, unpack
from failsig.logs import read_log_file, read_log_text, routine_lines, with_subject_and_place
from failsig.records import FAILED_CONCLUSIONS, Account, Job
from failsig.settings import Patterns
from failsig.support.opening import decoded, file_chunks
from failsig.support.parallel import Workers
from failsig.support.problems import Problems

# Work is counted in failure lines. Below one task's worth, starting a process costs more than it saves.
_LINES_PER_TAIL = 3
_LINES_PER_LOG = 30
_LINES_PER_TASK = 600
_LOG, _TAIL = Origin.LOG.value, Origin.TAIL.value


class _Work(NamedTuple):
    job: Job
    path: Path | None
    """Its log and its tail, unless the store has read them before."""
    tail: str
    routine: frozenset[int]

    @property
    def load(self) -> int:
        lines = len(self.job.failure_lines) + len(self.job.failures)
        return lines + _LINES_PER_LOG * bool(self.path) + _LINES_PER_TAIL * bool(self.tail)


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
    prepared: list[Any] = [None] * len(jobs)
    work = {}
    for number, job in enumerate(jobs):
        if not (job.log_path or job.log_tail or job.failure_lines or job.failures):
            changes = masked_fields(job, patterns, salt)
            prepared[number] = Prepared(replace(job, **changes) if changes else job, 0)
            continue
        wanted = job.failed or job.cancelled or job.conclusion == "success"
        had = (already_read[number] if already_read else 0) if wanted else _LOG | _TAIL
        path, tail = None if had & _LOG else job.log_path, "" if had & _TAIL else job.log_tail
        routine = routine_of(job.repo, parse_name(job.name).family) if path or tail else frozenset()
        work[number] = _Work(replace(job, record=None), path, tail, routine)
    results = workers.map(partial(_prepare_all, patterns=patterns, salt=salt), _in_tasks(work.values()), "processes")
    for number, (done, error) in zip(work, chain.from_iterable(results), strict=True):
        if error:
            (problems.note if done.job.conclusion == "success" else problems.lost)(f"job {done.job.id}: {error}")
        prepared[number] = done._replace(job=replace(done.job, record=jobs[number].record))
    return prepared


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


def _prepare_all(task: Sequence[_Work], patterns: Patterns, salt: str) -> list[tuple[Prepared, str]]:
    results = []
    for work in task:
        try:
            results.append((_prepared(work, patterns, salt), ""))
        except InputError as unreadable_log:
            account = join_accounts(work.job.account, Account(left_over=("its log could not be read",)))
            job = replace(work.job, conclusion=work.job.conclusion or "failure", account=account)
            results.append((_prepared(work._replace(job=job, path=None), patterns, salt), str(unreadable_log)))
    return results


def _prepared(work: _Work, patterns: Patterns, salt: str) -> Prepared:
    job, passed = work.job, work.job.conclusion == "success"
    changes = masked_fields(job, patterns, salt)
    changes.update(log_path=None, log_tail="")
    routine = frozenset() if passed else work.routine
    failed = job.conclusion in FAILED_CONCLUSIONS
    picked = [read_log_file(work.path, patterns, failed=failed, routine=routine)] if work.path else []
    picked += [read_log_text(work.tail, patterns, failed=failed, routine=routine)] if work.tail else []
    found = join_sources(*(source.failures for source in picked))
    if passed and picked:
        found = tuple(failure for failure in found if failure.passed_on_retry)
        changes["routine_lines"] = routine_lines(decoded(file_chunks(work.path)) if work.path else [work.tail])
    elif picked:
        changes["account"] = join_accounts(changes.get("account"), picked[0].account)
        if not found and job.log_tail:
            changes["log_tail"] = masked_tail(job.log_tail, patterns)
        elif not found:
            # Nothing else is left to show that it failed. Assumed always, this would overwrite a known conclusion.
            changes["conclusion"] = job.conclusion or "failure"
    given = changes.get("failures", ())
    if not job.account:
        # They were not picked by this release.
        given = tuple(map(with_subject_and_place, given))
    changes["failures"] = join_sources(given, found) if given else found
    sources = Origin.REPORT.value * bool(job.failures) | _LOG * bool(work.path) | _TAIL * bool(work.tail)
    job = replace(job, **changes)
    return Prepared(job, sources, failures_of(job, patterns))
