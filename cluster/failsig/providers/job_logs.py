"""Reads jobs' logs from their provider: every failed one, and a few that passed."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial

from failsig.history.jobs import is_trunk
from failsig.inputs.job_names import parse_name
from failsig.inputs.merging import with_picked
from failsig.logs import read_log, read_passing_log
from failsig.providers.interface import Batch
from failsig.providers.transport import BudgetSpentError, RemoteError, Server, TransientError
from failsig.records import Account, Job
from failsig.settings import Patterns

_LOG_THREADS = 4
_UNREADABLE_IN_A_ROW = 5
_PASSING_LOGS_OF_A_JOB = 3
# A job's steps and tests change, so one more is read this often.
_PASSING_LOG_EVERY = timedelta(days=3)
# They teach less than failures do, so they get a tenth of the requests at most.
_REQUESTS_FOR_ONE_PASSING_LOG = 10


def with_failures(job: Job, text: Iterable[str], patterns: Patterns, routine: Container[int]) -> Job:
    return with_picked(job, read_log(text, patterns, failed=True, routine=routine))


def with_passing_log(server: Server, job: Job) -> Job:
    return with_picked(job, server.log(job, lambda text: read_passing_log(text, server.settings.patterns)))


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
    """Reads a few recent passing runs of each job and shard, which show what it prints and all that it does.

    PRs are sampled beside trunk, since they often run other tests. Only trunk's lines become routine, since a PR could
    print an error to have it ignored, and a fork's are not read at all. A bookmark holds the days of a job's samples.
    """

    def __init__(
        self, server: Server, prefix: str, bookmarks: Mapping[str, str], read: Callable[[Job], Job] | None = None
    ) -> None:
        self._server, self._prefix, self._bookmarks = server, f"{prefix}passing/", dict(bookmarks)
        self._read = read or partial(with_passing_log, server)
        self._left = server.limit // _REQUESTS_FOR_ONE_PASSING_LOG
        # The rest of this pull gains from them too, or a first pull's picks would differ from all later ones.
        self._routine: defaultdict[str, set[int]] = defaultdict(set)
        stored = server.routine
        server.routine = lambda job: stored(job).union(self._routine.get(parse_name(job.name).family, ()))

    def added_to(self, batch: Batch) -> Batch:
        bookmarks = dict(batch.bookmarks)
        return Batch([self._sampled(job, bookmarks) for job in batch.jobs], bookmarks)

    def _sampled(self, job: Job, bookmarks: dict[str, str]) -> Job:
        server, name, today = self._server, parse_name(job.name), datetime.now(UTC).date()
        on_trunk = is_trunk(job.head_branch, job.repo, job.head_repo, job.pr_number, server.settings.trunk_branches)
        key = f"{self._prefix}{'trunk' if on_trunk else 'change'}/{name.shard}"
        days = self._bookmarks.get(key, "").split()
        due = len(days) < _PASSING_LOGS_OF_A_JOB or days[-1] <= str(today - _PASSING_LOG_EVERY)
        wanted = job.conclusion == "success" and job.head_repo.lower() in ("", job.repo.lower())
        if not (due and wanted and self._left > 0):
            return job
        self._left -= 1
        try:
            job = self._read(job)
        except (BudgetSpentError, RemoteError):
            return job
        bookmarks[key] = self._bookmarks[key] = " ".join([*days, str(today)][-_PASSING_LOGS_OF_A_JOB:])
        if not on_trunk:
            return replace(job, routine_lines=())
        self._routine[name.family].update(job.routine_lines)
        return job
