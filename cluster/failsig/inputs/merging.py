"""Joins two sightings of one job: adds what is new and erases nothing."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from enum import IntFlag
from typing import Any, NamedTuple

from failsig.fingerprints import Fingerprint, digest
from failsig.inputs.job_failures import failures_of, join_sources
from failsig.inputs.masking import LINE_FIELDS
from failsig.logs import Picked, redact
from failsig.records import FAILED_CONCLUSIONS, Account, Failure, Job, LabelSource
from failsig.settings import Patterns
from failsig.support.problems import Problems

_JOINED = (*LINE_FIELDS, "changed_files", "passed_test_names", "skipped_test_names")
_KEPT_ONCE_KNOWN = tuple(
    field.name
    for field in fields(Job)
    if field.name not in (*_JOINED, "failures", "account", "label", "label_source", "record")
)
_TRUST = (LabelSource.FAILSIG, LabelSource.DRCI, LabelSource.GIVEN, LabelSource.REVIEWER)


class Origin(IntFlag):
    """Where a job's picked failures came from. A higher one says more, and its failures come first."""

    TAIL = 1
    LOG = 2
    REPORT = 4


class Prepared(NamedTuple):
    job: Job
    sources: int
    counted: Sequence[tuple[Failure, Fingerprint]] = ()
    """The failures that count, as `failures_of` gives them."""


def merged(old: Prepared, new: Prepared, patterns: Patterns) -> Prepared:
    known, seen = old.job, new.job
    changes: dict[str, Any] = {name: getattr(known, name) or getattr(seen, name) for name in _KEPT_ONCE_KNOWN}
    changes |= {name: _union(getattr(known, name), getattr(seen, name)) for name in _JOINED}
    changes["conclusion"] = seen.conclusion or known.conclusion
    if seen.label and (not known.label or _TRUST.index(seen.label_source) >= _TRUST.index(known.label_source)):
        changes.update(label=seen.label, label_source=seen.label_source)
    first, second = (new, old) if new.sources > old.sources else (old, new)
    # A whole log holds all that its tail did, and is not cut.
    outdone = second.sources == Origin.TAIL and first.sources & Origin.LOG
    changes["account"] = first.job.account if outdone else join_accounts(first.job.account, second.job.account)
    job = replace(known, **changes, failures=join_sources(first.job.failures, second.job.failures))
    # Only the failures that count are stored, so the others must not look new at every ingest.
    counted = failures_of(job, patterns)
    kept = {id(failure) for failure, _ in counted}
    job = replace(job, failures=tuple(failure for failure in job.failures if id(failure) in kept))
    return Prepared(job, old.sources | new.sources, counted)


def distinct_jobs(sightings: Iterable[Prepared], patterns: Patterns) -> list[Prepared]:
    """Joins the sightings of each job. Where a build's number serves as the id, several jobs can share one."""
    found: list[Prepared] = []
    positions: dict[tuple[str, str], list[int]] = defaultdict(list)
    for new in sightings:
        alike = positions[new.job.repo, str(new.job.id)]
        if (at := next((n for n in alike if _may_be_one(found[n].job, new.job)), None)) is None:
            alike.append(len(found))
            found.append(new)
        else:
            found[at] = merged(found[at], new, patterns)
    return found


def _may_be_one(known: Job, seen: Job) -> bool:
    """Two outcomes are two jobs, so that a pass cannot erase a failure."""
    short, long = sorted((known.name, seen.name), key=len)
    outcomes = {(job.failed, job.cancelled) for job in (known, seen) if job.conclusion or job.failed}
    return len(outcomes) < 2 and not _contradict(known, seen) and (long == short or long.endswith(f" / {short}"))


def _contradict(known: Job, seen: Job) -> bool:
    facts = ((getattr(known, name), getattr(seen, name)) for name in ("pr_number", "run_attempt"))
    short, long = sorted((known.head_sha, seen.head_sha), key=len)
    return any(one and other and one != other for one, other in facts) or not long.startswith(short)


def with_ids_of_their_own(jobs: Iterable[Job], known: dict[tuple[str, str], Job], problems: Problems) -> Iterator[Job]:
    """For the store, which keeps one job for an id. `known` holds those that have one, and gains these."""
    for job in jobs:
        other = known.setdefault((job.repo, str(job.id)), job)
        if other is not job and _are_two(other, job):
            own = f"{job.id}-{digest(job.name, job.head_sha, str(job.pr_number), str(job.run_attempt))[:8]}"
            problems.note(f"Two different jobs have the id {job.id}. The later one is kept as {own}.")
            job = replace(job, id=own)
        yield job


def _are_two(known: Job, seen: Job) -> bool:
    """A workflow may be renamed, and a job that was running or cancelled may turn out to have failed."""
    names = {redact(job.name.rpartition(" / ")[2]) for job in (known, seen)}
    erases = (seen.conclusion == "success" and known.failed) or (
        known.conclusion == "success" and seen.conclusion in FAILED_CONCLUSIONS
    )
    return erases or _contradict(known, seen) or (len(names) > 1 and not any("***" in name for name in names))


def with_picked(job: Job, picked: Picked) -> Job:
    """The job with what was read from its log or report. What its account said before still stands."""
    return replace(
        job,
        failures=picked.failures,
        account=join_accounts(job.account, picked.account),
        passed_test_names=_union(job.passed_test_names, picked.passed),
        skipped_test_names=_union(job.skipped_test_names, picked.skipped),
        routine_lines=picked.routine_lines or job.routine_lines,
    )


def join_accounts(first: Account | None, second: Account | None) -> Account | None:
    """Of two sources that tell of the same tests, such as a log and its report."""
    if not (first and second):
        return first or second
    return Account(
        max((a.failed_tests for a in (first, second) if a.failed_tests is not None), default=None),
        max(first.picked_tests, second.picked_tests),
        first.unfinished or second.unfinished,
        first.tests_ran or second.tests_ran,
        _union(first.failed_steps, second.failed_steps),
        _union(first.left_over, second.left_over),
        second.passed_tests if first.passed_tests is None else first.passed_tests,
        first.tests_retried or second.tests_retried,
        max(first.commands, second.commands, key=len),
    )


def _union(known: Sequence[str], seen: Sequence[str]) -> tuple[str, ...]:
    had = set(known)
    return (*known, *(line for line in seen if line not in had))
