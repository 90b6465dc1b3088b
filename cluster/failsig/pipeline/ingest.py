"""Stores jobs, a batch at a time, so that a killed run keeps what it had accepted."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

from failsig.fingerprints import digest
from failsig.inputs.merging import Prepared, with_ids_of_their_own
from failsig.inputs.preparing import prepare
from failsig.pipeline.transfer import adopt_exported, before_review
from failsig.records import Job
from failsig.settings import Patterns, Settings
from failsig.store import Store
from failsig.store.database import get_meta, set_meta
from failsig.store.jobs import add_jobs, set_bookmarks, sources_read, stored_jobs
from failsig.store.passes import add_passing_logs, routine_of
from failsig.store.rederivation import derive_fingerprints_again
from failsig.store.remasking import mask_again
from failsig.support.problems import Problems
from failsig.support.progress import track

JOBS_PER_TRANSACTION = 5000
TEST_NAMES_PER_TRANSACTION = 1_000_000


@dataclass(frozen=True)
class Ingested:
    seen: int
    new: int
    updated: int
    """Known jobs that gained something: a log, a label, a conclusion."""
    warnings: tuple[str, ...] = ()


def ingest(
    store: Store,
    jobs: Iterable[Job],
    settings: Settings,
    problems: Problems,
    bookmarks: Mapping[str, str] | None = None,
    adopt_reviews: bool = False,
) -> Ingested:
    def save(batch: list[Job], prepared: list[Prepared], last: bool) -> tuple[int, int, int]:
        with store.write() as db:
            added, changed = add_jobs(db, prepared, settings.patterns)
            if adopt_reviews:
                adopt_exported(db, batch, problems)
            if last and bookmarks:
                set_bookmarks(db, bookmarks)
        return len(batch), added, changed

    jobs = track(jobs, "Reading jobs")
    saved: list[Future[tuple[int, int, int]]] = []
    earlier: list[Job] = []
    # One batch is saved while the workers read the logs of the next.
    with ThreadPoolExecutor(1) as saver:
        for batch, last in _batches(map(before_review, jobs) if adopt_reviews else jobs):
            if not saved:
                _apply_new_masks(store, settings.patterns)
            # The batch before this one may not be in the store yet.
            with store.read() as db:
                known = {(job.repo, str(job.id)): job for job in (*reversed(earlier), *stored_jobs(db, batch))}
            earlier = batch = list(with_ids_of_their_own(batch, known, problems))
            prepared = _prepare(store, batch, settings, problems)
            if saved:
                saved[-1].result()
            saved.append(saver.submit(save, batch, prepared, last))
    seen, new, updated = map(sum, zip(*(future.result() for future in saved), strict=True))
    return Ingested(seen, new, updated, tuple(problems.messages))


def _apply_new_masks(store: Store, patterns: Patterns) -> None:
    """A mask that is new to the store also cleans what it holds."""
    with store.write() as db:
        # A mask may spell out the very secret.
        known, masks = get_meta(db, "masks", []), {digest(get_meta(db, "salt"), mask) for mask in patterns.mask}
        if changed := not masks.issubset(known) and mask_again(db, patterns):
            derive_fingerprints_again(db)
            set_meta(db, "revision", get_meta(db, "revision", 0) + 1)
        # One that was left out for a night may have let a secret in since.
        if masks != set(known):
            set_meta(db, "masks", sorted(masks))
    if changed:
        # Else the old texts would linger in the file's free pages.
        store.shrink()


def _prepare(store: Store, jobs: list[Job], settings: Settings, problems: Problems) -> list[Prepared]:
    def prepare_now(some: list[Job]) -> list[Prepared]:
        with store.read() as db:
            salt, routines, had = get_meta(db, "salt"), partial(routine_of, db), sources_read(db, some)
            return prepare(some, settings.patterns, salt, problems, routines, had)

    # Passing logs come first, so that the failed ones beside them are read with what they teach.
    passing = [n for n, job in enumerate(jobs) if job.conclusion == "success" and _has_log(job)]
    if not passing:
        return prepare_now(jobs)
    first = dict(zip(passing, prepare_now([jobs[n] for n in passing]), strict=True))
    with store.write() as db:
        add_passing_logs(db, (prepared.job for prepared in first.values()))
    rest = iter(prepare_now([job for n, job in enumerate(jobs) if n not in first]))
    return [first.get(n) or next(rest) for n in range(len(jobs))]


def _has_log(job: Job) -> bool:
    return bool(job.log_path or job.log_tail or job.routine_lines)


def _batches(jobs: Iterable[Job]) -> Iterator[tuple[list[Job], bool]]:
    """At least one, each with whether it is the last."""
    batch: list[Job] = []
    names = 0
    for job in jobs:
        if len(batch) >= JOBS_PER_TRANSACTION or names >= TEST_NAMES_PER_TRANSACTION:
            yield batch, False
            batch, names = [], 0
        batch.append(job)
        names += len(job.passed_test_names) + len(job.skipped_test_names)
    yield batch, True
