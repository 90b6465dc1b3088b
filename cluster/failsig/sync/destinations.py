"""Where pulled jobs go: into the store, or to a file of job records."""

import gzip
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from failsig.errors import InputError
from failsig.output.json_formats import json_text
from failsig.readers import job_to_record
from failsig.records import Job
from failsig.remote.budget import BudgetSpentError
from failsig.support.atomic_files import replacing

if TYPE_CHECKING:
    from failsig.triage import Triage


@dataclass(frozen=True)
class Batch:
    """Jobs, and the bookmarks that say they need not be pulled again. The two are stored together or not at all."""

    jobs: Sequence[Job]
    bookmarks: dict[str, str]


@dataclass
class Pulled:
    jobs: int = 0
    failed: int = 0
    stopped: bool = False
    """The budget ran out before the oldest job."""


def save_to_store(batches: Iterable[Batch], triage: "Triage", *, may_stop: bool) -> Pulled:
    pulled = Pulled()
    for batch in _counted(batches, pulled, may_stop):
        triage.add(batch.jobs, batch.bookmarks)
    return pulled


def save_to_file(batches: Iterable[Batch], output: str, *, may_stop: bool) -> Pulled:
    """Nothing appears until the pull ends: a gate could not tell that a file of whole lines was cut short."""
    pulled = Pulled()
    lines = (
        json_text(job_to_record(job)) + "\n" for batch in _counted(batches, pulled, may_stop) for job in batch.jobs
    )
    if output == "-":
        sys.stdout.writelines(list(lines))
        return pulled
    path = Path(output)
    if path.is_dir():
        raise InputError(f"--output must name a file, and {path} is a folder")
    with replacing(path) as draft, gzip.open(draft, "wt") if path.suffix == ".gz" else draft.open("w") as file:
        file.writelines(lines)
    return pulled


def _counted(batches: Iterable[Batch], pulled: Pulled, may_stop: bool) -> Iterator[Batch]:
    try:
        for batch in batches:
            yield batch
            pulled.jobs += len(batch.jobs)
            pulled.failed += sum(job.failed for job in batch.jobs)
    except BudgetSpentError:
        if not may_stop:
            raise
        pulled.stopped = True
