"""Reads jobs' logs from their provider: every failed one, and a few that passed."""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from failsig.history.timeline import is_trunk
from failsig.inputs.job_names import parse_name
from failsig.logs import read_log, routine_lines
from failsig.providers.interface import Batch
from failsig.providers.transport import RemoteError, Server, TransientError
from failsig.records import Account, Job
from failsig.settings import Patterns

_LOG_THREADS = 4
_UNREADABLE_IN_A_ROW = 5
_PASSING_LOGS_OF_A_JOB = 3
_PASSING_LOGS_LAST = timedelta(days=30)
# They teach less than failures do, so they get a twenty-fifth of the requests at most.
_REQUESTS_FOR_ONE_PASSING_LOG = 25


def with_failures(job: Job, text: Iterable[str], patterns: Patterns, routine: Container[int]) -> Job:
    failures, account = read_log(text, patterns, failed=True, routine=routine)
    return replace(job, failures=failures, account=account)


def with_log(server: Server, job: Job) -> Job:
    return server.log(job, lambda text: with_failures(job, text, server.settings.patterns, server.routine(job)))


def with_logs(server: Server, jobs: Sequence[Job], is_wanted: Callable[[Job], bool]) -> tuple[list[Job], bool]:
    """Also says whether every log that can ever be had was read."""
    wanted = [job for job in jobs if job.failed and is_wanted(job)]
    server.require(len(wanted))
    read: dict[int | str, Job] = {}
    final = True
    pool = ThreadPoolExecutor(_LOG_THREADS)
    try:
        for job, download in [(job, pool.submit(with_log, server, job)) for job in wanted]:
            try:
                read[job.id] = download.result()
            except RemoteError as error:
                final &= is_final(error)
                cause = "it has expired or was deleted" if error.status in (404, 410) else error
                server.problems.note(f"Job {job.id} is kept without its log: {cause}.")
    finally:
        pool.shutdown(cancel_futures=True)
    return [read.get(job.id, job) for job in jobs], final


def is_final(error: RemoteError) -> bool:
    """What the token may not read is worth another try with a better token."""
    return not isinstance(error, TransientError) and error.status not in (401, 403)


def as_unfinished(job: Job, unfinished: str) -> Job:
    """Notes what the provider knows and no log says: that not all was tested."""
    account = job.account or Account(left_over=("its log was not read",))
    return replace(job, account=replace(account, unfinished=account.unfinished or unfinished))


def with_ending(job: Job) -> Job:
    """Where the provider itself gave the failure's line, it cut the job short, whatever the log seems to say."""
    return as_unfinished(job, "the CI service ended the job") if job.failed and job.failure_lines else job


def same_job_as(failed: Iterable[Job]) -> Callable[[Job], bool]:
    """Whether a job is one of these on another commit, whatever its shard."""
    families = {parse_name(job.name).family for job in failed}
    return lambda job: parse_name(job.name).family in families


class Unreadable:
    """One run that cannot be read must not stop every later pull. Several in a row mean that the service is down."""

    def __init__(self, server: Server, one_change: bool) -> None:
        self._server, self._allowed = server, 0 if one_change else _UNREADABLE_IN_A_ROW
        self._in_a_row = 0

    def leave_out(self, what: str, error: RemoteError) -> None:
        self._in_a_row += 1
        if self._in_a_row > self._allowed or not (isinstance(error, TransientError) or error.status == 404):
            raise error
        self._server.problems.note(f"{what} is left out: {error}.")

    def reset(self) -> None:
        self._in_a_row = 0


class PassingLogs:
    """Keeps a few recent passing logs of each job read. Only trunk's: a PR could print an error to have it ignored."""

    def __init__(self, server: Server, prefix: str, bookmarks: Mapping[str, str]) -> None:
        self._server, self._prefix, self._bookmarks = server, f"{prefix}passing/", bookmarks
        self._taken: dict[str, list[str]] = {}
        self._left = server.limit // _REQUESTS_FOR_ONE_PASSING_LOG
        self._today = datetime.now(UTC).date()
        # The rest of this pull gains from them too, or a first pull's picks would differ from all later ones.
        self._fresh: dict[str, frozenset[int]] = {}
        stored = server.routine
        server.routine = lambda job: stored(job).union(self._fresh.get(self._key(job), ()))

    def added_to(self, batch: Batch) -> Batch:
        jobs, bookmarks = list(batch.jobs), dict(batch.bookmarks)
        for position, key in self._due(batch.jobs):
            self._left -= 1
            try:
                lines = self._server.log(jobs[position], routine_lines)
            except RemoteError:
                continue
            jobs[position] = replace(jobs[position], routine_lines=lines)
            self._fresh[key] = frozenset(lines).union(self._fresh.get(key, ()))
            self._days_of(key).append(str(self._today))
            bookmarks[key] = " ".join(self._days_of(key))
        return Batch(jobs, bookmarks)

    def _due(self, jobs: Sequence[Job]) -> Iterator[tuple[int, str]]:
        server = self._server
        # One shard of a job from each run, so that its logs come from several commits.
        passed = {
            self._key(job): position
            for position, job in enumerate(jobs)
            if job.conclusion == "success"
            and is_trunk(job.head_branch, job.repo, job.head_repo, job.pr_number, server.settings.trunk_branches)
        }
        for key, position in passed.items():
            if self._left > 0 and server.spent < server.limit and len(self._days_of(key)) < _PASSING_LOGS_OF_A_JOB:
                yield position, key

    def _key(self, job: Job) -> str:
        return self._prefix + parse_name(job.name).family

    def _days_of(self, key: str) -> list[str]:
        if key not in self._taken:
            oldest = str(self._today - _PASSING_LOGS_LAST)
            self._taken[key] = [day for day in self._bookmarks.get(key, "").split() if day > oldest]
        return self._taken[key]
