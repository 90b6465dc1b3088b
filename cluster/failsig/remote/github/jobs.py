"""Turns a workflow run into jobs, with their PR and the failures in their logs."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from failsig.readers import job_from_github
from failsig.readers.values import nested
from failsig.records import FAILED_CONCLUSIONS, Failure, Job
from failsig.remote.download import download_failures
from failsig.remote.github.api import GitHub, Json
from failsig.remote.github.pull_requests import PULL_REQUEST_EVENTS, PullRequests, is_head_of
from failsig.remote.github.runs import attempt_of, is_finished
from failsig.remote.transport import RemoteError, TransientError, retried, web_address
from failsig.support.problems import Problems

_LOG_THREADS = 4
_LOG_UPLOAD_TIME = timedelta(minutes=5)
_NOT_PASSED = FAILED_CONCLUSIONS | {"cancelled"}
_DELETED_FORK = "(deleted fork)"


@dataclass(frozen=True)
class PulledRun:
    run: Json
    listed: list[Json]
    """GitHub's job objects of all attempts, finished or not."""
    jobs: list[Job]
    settled: bool
    """Pulling this attempt again would add nothing."""


class RunReader:
    def __init__(self, github: GitHub, problems: Problems) -> None:
        self.pull_requests = PullRequests(github)
        self._github = github
        self._problems = problems

    def read(self, run: Json, known_attempts: int = 0) -> PulledRun:
        """The finished jobs of the attempts after `known_attempts`."""
        listed = list(self._github.items(f"actions/runs/{run['id']}/jobs", "jobs", filter="all"))
        finished = [job for job in executions(listed) if job["status"] == "completed"]
        jobs = self._jobs([job for job in finished if attempt_of(job) > known_attempts], run)
        jobs, have_logs = self._with_logs(jobs)
        if _failed_outside_its_jobs(run, listed):
            jobs += self._jobs([_run_as_job(run)], run)
        return PulledRun(run, listed, jobs, settled=have_logs and is_finished(run))

    def _jobs(self, listed: Sequence[Json], run: Json) -> list[Job]:
        if not listed:
            return []
        pull = self.pull_requests.of_run(run)
        # GitHub gives the PR's base as it is now, which says nothing about a commit that has since been replaced.
        base_sha = (nested(pull, "base", "sha") or "") if pull and is_head_of(pull, run) else ""
        jobs = [job_from_github(job, run) for job in listed]
        # Without a head repository, a fork's `main` would pass for trunk.
        unknown_head = _DELETED_FORK if run["event"] in PULL_REQUEST_EVENTS else ""
        number = pull["number"] if pull else None
        return [
            replace(job, pr_number=number, base_sha=base_sha, head_repo=job.head_repo or unknown_head) for job in jobs
        ]

    def _with_logs(self, jobs: list[Job]) -> tuple[list[Job], bool]:
        """Also says whether every log that can ever be had was read."""
        failed = [job for job in jobs if job.failed]
        self._github.require(len(failed))
        failures: dict[int | str, tuple[Failure, ...]] = {}
        final = True
        pool = ThreadPoolExecutor(_LOG_THREADS)
        try:
            for job, download in [(job, pool.submit(self._log, job)) for job in failed]:
                try:
                    failures[job.id] = download.result()
                except RemoteError as error:
                    gone = error.status in (404, 410)
                    # A log that the token may not read is worth another try with a better token.
                    final &= not isinstance(error, TransientError) and error.status not in (401, 403)
                    cause = "it has expired or was deleted" if gone else error
                    self._problems.note(f"Job {job.id} is kept without its log: {cause}.")
        finally:
            pool.shutdown(cancel_futures=True)
        return [replace(job, failures=failures.get(job.id, ())) for job in jobs], final

    def _log(self, job: Job) -> tuple[Failure, ...]:
        # Each try asks for a new address, because a signed one lasts only a minute.
        return retried(lambda: self._log_once(job))

    def _log_once(self, job: Job) -> tuple[Failure, ...]:
        github = self._github
        try:
            response = github.request_once("GET", github.url(f"actions/jobs/{job.id}/logs"))
            url = web_address(str(response.next_request.url)) if response.next_request else None
            if url is None:
                raise RemoteError(f"GitHub answered {response.status_code} where a redirect to the log was expected")
            return download_failures(github.client, url, github.settings)
        except RemoteError as error:
            if error.status == 404 and job.completed_at and datetime.now(UTC) - job.completed_at < _LOG_UPLOAD_TIME:
                raise TransientError("GitHub has not stored it yet") from None
            raise


def executions(listed: Sequence[Json]) -> list[Json]:
    """The jobs that really ran, oldest attempt first.

    A rerun copies the jobs that it does not repeat into the new attempt, with new ids and the old times.
    Taken as they are, a copied failure would count as having failed again.
    """
    first_attempts: dict[tuple[object, ...], int] = {}
    return [
        job
        for job in sorted(listed, key=lambda job: (attempt_of(job), job["id"]))
        if first_attempts.setdefault(execution_key(job), attempt_of(job)) == attempt_of(job)
    ]


def execution_key(job: Json) -> tuple[object, ...]:
    """Equal for a job and its copies."""
    return tuple(job.get(field) for field in ("name", "started_at", "completed_at", "conclusion"))


def _failed_outside_its_jobs(run: Json, listed: Sequence[Json]) -> bool:
    """Such as a workflow file that does not parse. With no job to show for it, it would pass a gate."""
    if not is_finished(run) or run["conclusion"] not in _NOT_PASSED:
        return False
    latest = {job["name"]: attempt_of(job) for job in sorted(listed, key=attempt_of)}
    return not any(job["conclusion"] in _NOT_PASSED and attempt_of(job) == latest[job["name"]] for job in listed)


def _run_as_job(run: Json) -> Json:
    return {
        "id": f"run-{run['id']}-{attempt_of(run)}",
        "name": "(the workflow itself)",
        "conclusion": run["conclusion"],
        "started_at": run.get("run_started_at") or run["created_at"],
        "completed_at": run.get("updated_at"),
        "html_url": run.get("html_url"),
    }
