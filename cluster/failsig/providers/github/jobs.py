"""Turns a workflow run into jobs, with their PR, how they really ended, and the failures in their logs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from failsig.inputs import job_from_github
from failsig.inputs.values import nested, objects_in
from failsig.providers.github.api import GitHub
from failsig.providers.github.pull_requests import PullRequests, is_head_of
from failsig.providers.github.runs import PULL_REQUEST_EVENTS, attempt_of, is_finished
from failsig.providers.job_logs import with_ending, with_logs
from failsig.providers.rest import Json
from failsig.providers.transport import RemoteError, TransientError
from failsig.records import FAILED_CONCLUSIONS, Job

_SMALL_PAGE = 30
# How long the jobs that are stopped together, by fail-fast or by a person, take to end.
_STOPPING = timedelta(minutes=1)
_DELETED_FORK = "(deleted fork)"
NOT_PASSED = FAILED_CONCLUSIONS | {"cancelled"}


@dataclass(frozen=True)
class PulledRun:
    run: Json
    listed: list[Json]
    """GitHub's job objects of all attempts, finished or not."""
    jobs: list[Job]
    has_logs: bool
    """Every log that can ever be had was read."""


class RunReader:
    def __init__(self, github: GitHub, *, for_history: bool = False) -> None:
        self.pull_requests = PullRequests(github, for_history=for_history)
        self.github = github
        self._may_read_annotations = True

    def read(
        self, run: Json, known_attempts: int = 0, needs_log: Callable[[Job], bool] = lambda job: True
    ) -> PulledRun:
        """The finished jobs of the attempts after `known_attempts`."""
        listed = self.list_jobs(run)
        finished = [
            job for job in executions(listed) if job["status"] == "completed" and attempt_of(job) > known_attempts
        ]
        jobs = self._as_they_ended(finished, run)
        if run["conclusion"] == "success":
            # Only continue-on-error lets a run pass with a job that did not.
            allowed = {job["name"] for job in latest_executions(listed) if job["conclusion"] in NOT_PASSED}
            jobs = [replace(job, allowed_to_fail=True) if job.job_name in allowed else job for job in jobs]
        jobs, has_logs = with_logs(self.github, jobs, needs_log)
        if is_finished(run) and _failed_outside_its_jobs(run, listed):
            jobs.append(self.job(_run_as_job(run), run))
        return PulledRun(run, listed, list(map(with_ending, jobs)), has_logs)

    def list_jobs(self, run: Json) -> list[Json]:
        path, query = f"actions/runs/{run['id']}/jobs", {"filter": "all"}
        try:
            pages = list(self.github.pages(path, "jobs", query, once=True))
        except TransientError:
            # A large run's list can fail every time at a hundred to a page.
            pages = list(self.github.pages(path, "jobs", query, size=_SMALL_PAGE))
        return [job for jobs, _ in pages for job in jobs]

    def job(self, listed: Json, run: Json, annotations: Sequence[Json] = ()) -> Job:
        pull = self.pull_requests.of_run(run)
        # GitHub gives the PR's base as it is now, which says nothing about a commit that has since been replaced.
        base_sha = (nested(pull, "base", "sha") or "") if pull and is_head_of(pull, run) else ""
        job = job_from_github(listed, run | {"workflow_name": self.github.workflow_name(run)}, annotations)
        # Without a head repository, a fork's `main` would pass for trunk.
        head_repo = job.head_repo or (_DELETED_FORK if run["event"] in PULL_REQUEST_EVENTS else "")
        return replace(job, pr_number=pull["number"] if pull else None, base_sha=base_sha, head_repo=head_repo)

    def with_changed_files(self, jobs: Sequence[Job]) -> list[Job]:
        """Only a failure's verdict depends on them, so no request is spent on a PR where nothing failed."""
        files_of = self.pull_requests.changed_files
        return [
            replace(job, changed_files=files_of(job.pr_number)) if job.pr_number and job.failures else job
            for job in jobs
        ]

    def annotations(self, listed: Json) -> list[Json]:
        if not self._may_read_annotations:
            return []
        check_run = str(listed.get("check_run_url") or listed["id"]).rpartition("/")[2]
        try:
            return list(self.github.items(f"check-runs/{int(check_run)}/annotations"))
        except RemoteError as error:
            if error.status not in (403, 404, 410):
                raise
            if error.status == 403:
                self._may_read_annotations = False
                self.github.problems.note("Time limits and lost runners are not seen without `checks: read`.")
            return []

    def _as_they_ended(self, finished: Sequence[Json], run: Json) -> list[Job]:
        """Only its annotations tell a job that hit its time limit from a cancelled one, or say that its runner died.

        They cost a request each, so a job that was stopped together with another is not asked about.
        """
        jobs = {listed["id"]: self.job(listed, run) for listed in finished}
        stops = [job.completed_at for job in jobs.values() if job.failed and job.completed_at]
        for listed in sorted(finished, key=lambda job: (job.get("completed_at") or "", job.get("started_at") or "")):
            job = jobs[listed["id"]]
            if (job.cancelled and not _stopped_with(stops, job)) or (job.failed and not _has_failed_step(listed)):
                job = jobs[listed["id"]] = self.job(listed, run, self.annotations(listed))
                if job.completed_at and job.conclusion != "timed_out":
                    stops.append(job.completed_at)
        return list(jobs.values())


def _stopped_with(stops: Sequence[datetime], job: Job) -> bool:
    end = job.completed_at
    return end is not None and any(stop <= end <= stop + _STOPPING for stop in stops)


def _has_failed_step(listed: Json) -> bool:
    return any(step.get("conclusion") in FAILED_CONCLUSIONS for step in objects_in(listed.get("steps")))


def _failed_outside_its_jobs(run: Json, listed: Sequence[Json]) -> bool:
    """Such as a workflow file that does not parse. With no job to show for it, it would pass a gate."""
    ends = {job["conclusion"] for job in latest_executions(listed)}
    return run["conclusion"] in NOT_PASSED and ends.isdisjoint(NOT_PASSED)


def _run_as_job(run: Json) -> Json:
    return {
        "id": f"run-{run['id']}-{attempt_of(run)}",
        "name": "(the workflow itself)",
        "conclusion": run["conclusion"],
        "started_at": run.get("run_started_at") or run["created_at"],
        "completed_at": run.get("updated_at"),
        "html_url": run.get("html_url"),
    }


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


def latest_executions(listed: Sequence[Json]) -> list[Json]:
    ran = executions(listed)
    latest = {job["name"]: attempt_of(job) for job in ran}
    return [job for job in ran if attempt_of(job) == latest[job["name"]]]


def execution_key(job: Json) -> tuple[object, ...]:
    """Equal for a job and its copies."""
    return tuple(job.get(field) for field in ("name", "started_at", "completed_at", "conclusion"))
