"""`--fetch-logs`: downloads the logs that records point to."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from fnmatch import fnmatchcase

import httpx

from failsig.providers.job_logs import with_failures
from failsig.providers.transport import (
    RemoteError,
    Routine,
    TransientError,
    download,
    new_client,
    no_routine,
    retried,
    web_address,
)
from failsig.records import Job
from failsig.settings import Settings
from failsig.support.opening import decoded
from failsig.support.problems import Problems

_THREADS = 8
_MAX_WAITING_JOBS = 1000
_FAILURES_BEFORE_GIVING_UP = 16

_Download = Future[Job]


class _HostNotAllowedError(RemoteError):
    pass


def fetch_logs(
    jobs: Iterable[Job], settings: Settings, problems: Problems, routine: Routine = no_routine
) -> Iterator[Job]:
    """The same jobs in the same order, with `failures` picked from the `log_url` of failed jobs that have no log.

    A log that cannot be had is noted, and its job passes through unchanged.
    """
    waiting: deque[tuple[Job, _Download | None]] = deque()
    with new_client() as client:
        fetcher = _Fetcher(client, settings, problems, routine)
        pool = ThreadPoolExecutor(_THREADS)
        try:
            for job in jobs:
                waiting.append((job, pool.submit(fetcher.with_log, job) if _lacks_log(job) else None))
                while waiting and (waiting[0][1] is None or len(waiting) > _MAX_WAITING_JOBS):
                    yield fetcher.finish(*waiting.popleft())
            while waiting:
                yield fetcher.finish(*waiting.popleft())
        finally:
            pool.shutdown(cancel_futures=True)


def _lacks_log(job: Job) -> bool:
    return bool(job.log_url) and job.failed and not (job.failures or job.log_tail or job.log_path)


class _Fetcher:
    def __init__(self, client: httpx.Client, settings: Settings, problems: Problems, routine: Routine) -> None:
        self._routine = routine
        self._client = client
        self._settings = settings
        self._problems = problems
        self._refusals: set[str] = set()
        self._failures_in_a_row: Counter[bytes] = Counter()

    def with_log(self, job: Job) -> Job:
        url = web_address(job.log_url)
        if url is None:
            raise RemoteError("its logUrl is not an http or https address")
        # Without this, a host that is down would cost each of thousands of jobs its timeouts and retries.
        if self._failures_in_a_row[url.netloc] >= _FAILURES_BEFORE_GIVING_UP:
            raise RemoteError(f"{url.host} failed {_FAILURES_BEFORE_GIVING_UP} times in a row")

        def read(chunks: Iterator[bytes]) -> Job:
            return with_failures(job, decoded(chunks), self._settings.patterns, self._routine(job))

        megabytes = self._settings.max_download_megabytes
        try:
            completed = retried(lambda: download(self._client, url, read, megabytes, self._check_host))
        except TransientError:
            self._failures_in_a_row[url.netloc] += 1
            raise
        self._failures_in_a_row[url.netloc] = 0
        return completed

    def finish(self, job: Job, fetching: _Download | None) -> Job:
        try:
            return job if fetching is None else fetching.result()
        except _HostNotAllowedError as error:
            if str(error) not in self._refusals:
                self._refusals.add(str(error))
                self._problems.note(str(error))
        except RemoteError as error:
            self._problems.note(f"The log of job {job.id} was not fetched: {error}.")
        return job

    def _check_host(self, request: httpx.Request) -> None:
        url = request.url
        names = (url.host, f"{url.host}:{url.port}")
        if not any(fnmatchcase(name, allowed.lower()) for name in names for allowed in self._settings.log_hosts):
            raise _HostNotAllowedError(f"Logs on {url.host} were not fetched: add it to log_hosts in the settings.")
