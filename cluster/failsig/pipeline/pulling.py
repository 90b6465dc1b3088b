"""Fetches from a provider: `pull` its jobs, and `restore` the store that the last nightly run kept there."""

import gzip
import logging
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path, PurePosixPath

from failsig.errors import FailsigError, InputError
from failsig.inputs import job_to_record
from failsig.providers.interface import Batch, Files, Provider, Wanted, expired
from failsig.providers.transport import BudgetSpentError, RemoteError
from failsig.records import Job
from failsig.report.scores.json_formats import json_text
from failsig.store import Store
from failsig.support.atomic_files import replacing
from failsig.support.plurals import counted

_DEFAULT_SINCE = "30d"
_AGE = re.compile(r"([0-9]{1,4})([hdw])")
_FULL_SHA = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_HOURS = {"h": 1, "d": 24, "w": 168}


logger = logging.getLogger("failsig")


@dataclass
class Pulled:
    jobs: int = 0
    failed: int = 0
    requests: int = 0
    stopped: bool = False
    """The budget ran out before all was pulled."""
    error: str = ""
    """What ended the pull early, such as a token that expired. The jobs that came before it are kept."""

    def __str__(self) -> str:
        return f"Pulled {counted(self.jobs, 'job')}, {self.failed:,} failed, in {counted(self.requests, 'request')}."


def start_of(since: datetime | str | None, one_change: object) -> datetime | None:
    """One run or commit is pulled at any age."""
    if since is None:
        return None if one_change else start_of(_DEFAULT_SINCE, None)
    try:
        if age := _AGE.fullmatch(str(since)):
            return datetime.now(UTC) - timedelta(hours=int(age[1]) * _HOURS[age[2]])
        moment = datetime.fromisoformat(str(since))
        return max(moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC), datetime.fromtimestamp(0, UTC))
    except (ValueError, OverflowError):
        raise InputError(f"--since must be an age such as 7d, or a date such as 2026-03-31, not {since!r}") from None


def checked(provider: str, wanted: Wanted) -> Wanted:
    return wanted


def check_sha(sha: str) -> None:
    if not _FULL_SHA.fullmatch(sha):
        raise InputError(f"--sha must be a commit's full hash in lower case, not {sha!r}")


def pull(
    provider: Provider,
    wanted: Wanted,
    output: str | Path | None,
    bookmarks: Callable[[str], Mapping[str, str]],
    add: Callable[[Iterable[Job], Mapping[str, str]], object],
) -> Pulled:
    for name, value in asdict(wanted).items():
        if value and name not in ("since", *provider.options):
            raise InputError(f"a pull from {provider.server.service} has no option {name}")
    if wanted.sha is not None:
        check_sha(wanted.sha)
    pulled = Pulled()

    def batches(known: Mapping[str, str]) -> Iterator[Batch]:
        try:
            for batch in provider.history(wanted, known):
                yield batch
                pulled.jobs += len(batch.jobs)
                pulled.failed += sum(job.failed for job in batch.jobs)
        except (BudgetSpentError, RemoteError) as error:
            # Part of a history is still of use. Part of one change's jobs is not, since a gate might pass on it.
            if provider.is_one_change(wanted) or (isinstance(error, RemoteError) and not pulled.jobs):
                raise
            if isinstance(error, RemoteError):
                pulled.error = str(error)
                return
            pulled.stopped = True
            remedy = "Run it again to go on" if output is None else "A pull into the store can go on where it stops"
            logger.warning("Stopped at --max-requests %d, with jobs left to pull. %s.", provider.server.limit, remedy)

    if output is None:
        known = bookmarks(provider.bookmark_prefix)
        for batch in batches(known):
            add(*batch)
        if not provider.is_one_change(wanted):
            add([], expired(known, wanted.since))
    else:
        _write((json_text(job_to_record(job)) + "\n" for batch in batches({}) for job in batch.jobs), Path(output))
    pulled.requests = provider.server.spent
    return pulled


def _write(lines: Iterable[str], path: Path) -> None:
    """Nothing appears until the pull ends: a gate could not tell that a file of whole lines was cut short."""
    if str(path) == "-":
        sys.stdout.writelines(list(lines))
    elif path.is_dir():
        raise InputError(f"--output must name a file, and {path} is a folder")
    else:
        with replacing(path) as draft, gzip.open(draft, "wt") if path.suffix == ".gz" else draft.open("w") as file:
            file.writelines(lines)


def restore(provider: Provider, store: Store, model_only: bool) -> bool:
    if store.path.exists():
        raise InputError(f"{store.folder} holds a store already; restore into another folder with --store")
    needed = store.model_path if model_only else store.path

    def keep(files: Files) -> None:
        by_name = {PurePosixPath(name).name: content for name, content in files.items()}
        if needed.name not in by_name:
            raise FailsigError(f"the last nightly run's artifact holds no {needed.name}")
        # The store comes last, so that a download that breaks off leaves none.
        for path in (needed,) if model_only else (store.model_path, store.report_path, store.digest_path, needed):
            if path.name in by_name:
                with replacing(path) as draft, draft.open("wb") as file:
                    file.writelines(by_name[path.name])

    return provider.last_night(model_only, keep)
