"""Gets a job ready to be stored or scored: picks the failures of its log and masks its secrets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import fields, replace
from enum import IntFlag
from functools import lru_cache, partial
from typing import Any, NamedTuple

from failsig.errors import InputError
from failsig.fingerprints import digest
from failsig.intake.job_failures import failures_of, join_sources
from failsig.logs import pick_from_file, pick_from_text, redact
from failsig.records import Failure, Job, LabelSource
from failsig.settings import Patterns
from failsig.support.parallel import Workers
from failsig.support.problems import Problems

LINE_FIELDS = ("failure_lines", "failure_captures", "failure_context")
_KEPT_ONCE_KNOWN = tuple(
    field.name
    for field in fields(Job)
    if field.name not in (*LINE_FIELDS, "failures", "label", "label_source", "record")
)
_TRUST = (LabelSource.FAILSIG, LabelSource.DRCI, LabelSource.GIVEN, LabelSource.REVIEWER)
_LONGEST_KEPT_TAIL = 4000
_LONGEST_KEPT_LINE = 2000
# Work is counted in tails. Below one task's worth, starting a process costs more than it saves.
_TAILS_PER_LOG = 25
_TAILS_PER_TASK = 400


class Origin(IntFlag):
    """Where a job's picked failures came from. A higher one says more, and its failures come first."""

    TAIL = 1
    LOG = 2
    REPORT = 4


class Prepared(NamedTuple):
    job: Job
    sources: int


def prepare(
    jobs: Sequence[Job],
    patterns: Patterns,
    salt: str,
    problems: Problems,
    workers: Workers,
    already_read: Sequence[int] = (),
) -> list[Prepared]:
    """`already_read` gives, for each job, the sources that the store has from an earlier ingest."""
    unread = {
        number: (job, source)
        for number, job in enumerate(jobs)
        if (job.log_path or job.log_tail) and (source := _unread(job, already_read[number] if already_read else 0))
    }
    tasks = _in_tasks([(replace(job, record=None), source) for job, source in unread.values()])
    results = workers.map(partial(_pick_all, patterns=patterns), tasks, "processes")
    picked = dict(zip(unread, (result for task in results for result in task), strict=True))
    prepared = []
    for number, job in enumerate(jobs):
        changes = _masked_fields(job, patterns, salt)
        sources = Origin.REPORT.value if job.failures else 0
        if number in picked:
            found, source, errors = picked[number]
            for error in errors:
                problems.lost(f"job {job.id}: {error}")
            changes["failures"] = join_sources(changes.get("failures", ()), found)
            sources |= source
            if job.log_tail and not found:
                changes["log_tail"] = redact(job.log_tail[-2 * _LONGEST_KEPT_TAIL :], patterns)[-_LONGEST_KEPT_TAIL:]
            elif not found:
                # Nothing else is left to show that it failed. Assumed always, this would overwrite a known conclusion.
                changes["conclusion"] = job.conclusion or "failure"
        prepared.append(Prepared(replace(job, **changes) if changes else job, sources))
    return prepared


def merged(old: Prepared, new: Prepared) -> Prepared:
    """Two sightings of one job: adds what is new and erases nothing."""
    known, seen = old.job, new.job
    changes: dict[str, Any] = {name: getattr(known, name) or getattr(seen, name) for name in _KEPT_ONCE_KNOWN}
    changes |= {name: getattr(known, name) + _absent(getattr(seen, name), getattr(known, name)) for name in LINE_FIELDS}
    changes["conclusion"] = seen.conclusion or known.conclusion
    if seen.label and (not known.label or _TRUST.index(seen.label_source) >= _TRUST.index(known.label_source)):
        changes.update(label=seen.label, label_source=seen.label_source)
    first, second = (seen, known) if new.sources > old.sources else (known, seen)
    job = replace(known, **changes, failures=join_sources(first.failures, second.failures))
    # Only the failures that count are stored, so the others must not look new at every ingest.
    counted = {id(failure) for failure, _ in failures_of(job, Patterns())}
    job = replace(job, failures=tuple(failure for failure in job.failures if id(failure) in counted))
    return Prepared(job, old.sources | new.sources)


def _absent(lines: Sequence[str], known: Sequence[str]) -> tuple[str, ...]:
    return tuple(line for line in lines if line not in known)


def _unread(job: Job, already_read: int) -> int:
    if not (job.failed or job.cancelled):
        return 0
    return ((Origin.LOG.value if job.log_path else 0) | (Origin.TAIL.value if job.log_tail else 0)) & ~already_read


def _in_tasks(unread: Sequence[tuple[Job, int]]) -> list[list[tuple[Job, int]]]:
    tasks: list[list[tuple[Job, int]]] = []
    load = _TAILS_PER_TASK
    for job, source in unread:
        if load >= _TAILS_PER_TASK:
            tasks.append([])
            load = 0
        tasks[-1].append((job, source))
        load += _TAILS_PER_LOG if source & Origin.LOG else 1
    return tasks


def _pick_all(task: Sequence[tuple[Job, int]], patterns: Patterns) -> list[tuple[Sequence[Failure], int, list[str]]]:
    results: list[tuple[Sequence[Failure], int, list[str]]] = []
    for job, source in task:
        from_log: Sequence[Failure] = ()
        errors = []
        if source & Origin.LOG and job.log_path:
            try:
                from_log = pick_from_file(job.log_path, patterns)
            except InputError as error:
                errors.append(str(error))
                source &= ~Origin.LOG.value
        from_tail = pick_from_text(job.log_tail, patterns) if source & Origin.TAIL else ()
        results.append((join_sources(from_log, from_tail), source, errors))
    return results


def _masked_fields(job: Job, patterns: Patterns, salt: str) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    if job.author_email:
        changes.update(author_email="", author_hash=digest(salt, job.author_email.lower()))
    if job.log_path or job.log_tail:
        changes.update(log_path=None, log_tail="")
    for name in LINE_FIELDS:
        if lines := getattr(job, name):
            masked = tuple(redact(line[: 2 * _LONGEST_KEPT_LINE], patterns)[:_LONGEST_KEPT_LINE] for line in lines)
            if masked != lines:
                changes[name] = masked
    for name in ("name", "job_name", "step", "head_branch", "runner_name"):
        if (text := getattr(job, name)) and (clean := _redact_name(text, patterns)) != text:
            changes[name] = clean
    for name in ("html_url", "log_url"):
        if (url := getattr(job, name)) and ("?" in url or "@" in url):
            changes[name] = redact(url, patterns)
    if job.failures:
        changes["failures"] = join_sources([_redact_failure(failure, patterns) for failure in job.failures])
    return changes


@lru_cache(maxsize=20_000)
def _redact_name(name: str, patterns: Patterns) -> str:
    return redact(name, patterns)


def _redact_failure(failure: Failure, patterns: Patterns) -> Failure:
    return replace(
        failure,
        text=redact(failure.text, patterns),
        message=redact(failure.message, patterns),
        test=redact(failure.test, patterns),
        error_type=redact(failure.error_type, patterns),
        tail=redact(failure.tail, patterns),
    )
