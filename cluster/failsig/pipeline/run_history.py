"""Gives `run` the history that `$FAILSIG_HISTORY` names: the service's address, `github` or `gitlab`.

Nothing is fetched until a verdict needs it. If a fetch fails, the run says so and goes on without.
"""

import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from failsig.errors import FailsigError
from failsig.inputs import job_to_record, read_jobs
from failsig.pipeline.publishing import trunk_jobs
from failsig.pipeline.pulling import restore
from failsig.providers import connect
from failsig.providers.interface import Files
from failsig.providers.rest import RestServer
from failsig.providers.transport import unzipping
from failsig.records import Job
from failsig.settings import Settings
from failsig.store import Store
from failsig.store.model_file.reading import Model
from failsig.support.opening import MAX_UNPACKED_MEGABYTES
from failsig.support.problems import Problems

MODEL_FILE, JOBS_FILE = "model.failsig", "jobs.jsonl"

_PROVIDERS = ("github", "gitlab")
_VARIABLES = ("FAILSIG_HISTORY", "FAILSIG_CI_TOKEN", "FAILSIG_TOKEN")
# Every failed job of a repository may ask, and they share one rate limit.
_MAX_REQUESTS = 30

logger = logging.getLogger("failsig")


class _Service(RestServer):
    service = "The service"
    token_variables = _VARIABLES[1:]


class RunHistory:
    def __init__(self, source: str, token: str, settings: Settings, folder: Path) -> None:
        self._source, self._token, self._settings, self._store = source, token, settings, Store(folder)
        self._found: tuple[Path | None, list[Job]] | None = None

    def of(self, job: Job) -> tuple[Path | None, list[Job]]:
        """The model, and the jobs that are newer. If either cannot be had, the other alone could excuse too much."""
        if self._found is None:
            self._found = None, []
            with _warning("The history could not be fetched, so this run goes on without it"):
                jobs = self._from_provider(job) if self._source in _PROVIDERS else self._from_service(job)
                if model := self._store.model_path if self._store.model_path.exists() else None:
                    Model.open(model)
                self._found = model, jobs
        return self._found

    def send(self, jobs: Sequence[Job]) -> None:
        """A provider takes none: there they travel as an artifact."""
        if self._source not in _PROVIDERS:
            with _warning("This run's records could not be sent"), self._service() as service:
                for job in jobs:
                    service.create("jobs", job_to_record(job))

    def _from_service(self, job: Job) -> list[Job]:
        jobs_file = self._store.folder / JOBS_FILE

        def keep(files: Files) -> None:
            for name, path in ((MODEL_FILE, self._store.model_path), (JOBS_FILE, jobs_file)):
                if name in files:
                    with path.open("wb") as file:
                        file.writelines(files[name])

        with self._service() as service:
            service.download_once("history", unzipping(keep), MAX_UNPACKED_MEGABYTES, repo=job.repo, job=job.name)
        return list(read_jobs([jobs_file], Problems())) if jobs_file.exists() else []

    def _from_provider(self, job: Job) -> list[Job]:
        with connect(self._source, job.repo, self._settings, max_requests=_MAX_REQUESTS) as provider:
            if self._token:
                provider.server.use_token(self._token)
            provider.server.waits_out_limits = False
            restore(provider, self._store, model_only=True)
            if not job.pr_number:
                return []
            return trunk_jobs(provider.commit(job.head_sha, to_write=False), [job], provider.server.problems)

    @contextmanager
    def _service(self) -> Iterator[_Service]:
        service = _Service(self._source, "v1", self._settings, _MAX_REQUESTS, "FAILSIG_HISTORY")
        service.waits_out_limits = False
        with service.client:
            service.use_token(self._token)
            yield service


@contextmanager
def run_history(settings: Settings) -> Iterator[RunHistory]:
    """Meanwhile its variables are out of the environment, so that no test can print the token into a log."""
    hidden = {name: os.environ.pop(name, "") for name in _VARIABLES}
    source, *tokens = (value.strip() for value in hidden.values())
    try:
        with tempfile.TemporaryDirectory(prefix="failsig-history-") as folder:
            yield RunHistory(source, next(filter(None, tokens), ""), settings, Path(folder))
    finally:
        os.environ.update({name: value for name, value in hidden.items() if value})


@contextmanager
def _warning(words: str) -> Iterator[None]:
    try:
        yield
    except (FailsigError, OSError) as error:
        logger.warning("%s: %s", words, error)
