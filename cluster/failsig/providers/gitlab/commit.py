"""One commit: its pipelines, its status and the note on its merge request."""

import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import islice

from failsig.errors import InputError
from failsig.providers.gitlab.api import GitLab
from failsig.providers.gitlab.pipelines import ENDED, PipelineReader, is_head_of, is_red, latest, list_pipelines
from failsig.providers.job_logs import as_unfinished, same_job_as
from failsig.providers.rest import Json
from failsig.providers.transport import RemoteError, TransientError, retried
from failsig.records import Job, Link
from failsig.support.problems import Problems

# GitLab refuses a status that has the name of a job, and the template's job is called failsig.
_STATUS_NAME = "failsig/verdict"
_TRUNK_PIPELINES = 3


class GitLabCommit:
    how_to_correct = "a maintainer can run a pipeline on the default branch with `FAILSIG_CORRECTION` set to `{}`"

    def __init__(self, gitlab: GitLab, sha: str) -> None:
        self._gitlab, self._sha, self._reader = gitlab, sha, PipelineReader(gitlab)
        oldest_first = reversed(list(list_pipelines(gitlab, sha=sha)))
        pipelines = {(one["ref"], one["status"] == "skipped"): one for one in oldest_first}
        if not pipelines:
            raise InputError(f"{gitlab.project['path_with_namespace']} has no pipeline for {sha}")
        self._pipelines = [(pipeline, self._other_jobs(pipeline)) for pipeline in pipelines.values()]
        self.unfinished = [
            Link(job["name"], job.get("web_url") or "")
            for _, listed in self._pipelines
            for job in latest(listed)
            if job["status"] not in ENDED and not job.get("allow_failure")
        ]
        self.unfinished += [
            Link("the pipeline, which has no jobs yet or was skipped", pipeline.get("web_url") or "")
            for pipeline, listed in self._pipelines
            if not listed and pipeline["status"] in ("created", "skipped") and len(pipelines) == 1
        ]
        heads = [
            one
            for pipeline in pipelines.values()
            if (one := self._reader.merge_request(pipeline)) and is_head_of(one, pipeline)
        ]
        self.pull_requests = sorted({one["iid"] for one in heads if one.get("state") == "opened"})

    def jobs_by_trigger(self) -> list[list[Job]]:
        return [self._jobs_for_the_gate(pipeline, listed) for pipeline, listed in self._pipelines]

    def not_tested(self) -> list[Link]:
        return []

    def trunk(self, failed: Sequence[Job]) -> Iterator[Job]:
        for pipeline in {one["id"]: one for one in self._trunk_pipelines(failed) if one["sha"] != self._sha}.values():
            yield from self._reader.read(pipeline, self._reader.list_jobs(pipeline), same_job_as(failed))[0]

    def other_failed_changes(self, failed: Sequence[Job], since: datetime) -> Iterator[list[Job]]:
        seen = {pipeline["ref"] for pipeline, _ in self._pipelines}
        for pipeline in list_pipelines(self._gitlab, status="failed", updated_after=since.isoformat()):
            if pipeline["ref"] not in seen:
                seen.add(pipeline["ref"])
                yield self._reader.read(pipeline, self._reader.list_jobs(pipeline), same_job_as(failed))[0]

    def rerun(self, job_ids: Collection[int | str], budget: int, refusals: Problems) -> int:
        started = 0
        times_run = [Counter(job["name"] for job in listed) for _, listed in self._pipelines]
        left = budget - sum(times.total() - len(times) for times in times_run)
        for (pipeline, listed), times in zip(self._pipelines, times_run, strict=True):
            # Someone meant a cancelled job to stop.
            failed = [job for job in latest(listed) if job["status"] == "failed" and is_red(job)]
            for job in failed if pipeline["status"] != "canceled" else ():
                if job["id"] in job_ids and times[job["name"]] == 1 and not job.get("is_trigger") and started < left:
                    try:
                        self._gitlab.create(f"jobs/{job['id']}/retry")
                        started += 1
                    except RemoteError as error:
                        refusals.note(f"A retry did not start (it needs the scope api): {error}.")
        return started

    def set_status(self, state: str, description: str) -> None:
        status = {"name": _STATUS_NAME, "state": "failed" if state == "failure" else state, "description": description}
        link = {"target_url": os.environ["CI_JOB_URL"]} if os.environ.get("CI_JOB_URL") else {}

        def post(pipeline: Json) -> None:
            try:
                body = status | link | {"pipeline_id": pipeline["id"]}
                self._gitlab.request_once("POST", self._gitlab.url(f"statuses/{self._sha}"), body)
            except RemoteError as error:
                # Another update of the commit holds its lock.
                if error.status == 409:
                    raise TransientError(str(error), error.status) from None
                # GitLab refuses to go from pending to pending.
                if state != "pending" or "Cannot transition" not in str(error):
                    raise

        # A status is a job of one pipeline, and only that pipeline's result depends on it.
        for pipeline, _ in self._pipelines:
            retried(partial(post, pipeline))

    def put_comment(self, pull_request: int, markdown: str, *, create: bool) -> None:
        path = f"merge_requests/{pull_request}/notes"
        self._gitlab.put_comment(path, markdown, ("PUT", path), create=create)

    def _other_jobs(self, pipeline: Json) -> list[Json]:
        """Without the job that runs failsig, which must not wait for itself, here or in the commit's other pipeline."""
        own = os.environ.get("CI_JOB_NAME")
        return [job for job in self._reader.list_jobs(pipeline) if job["name"] != own]

    def _jobs_for_the_gate(self, pipeline: Json, listed: Sequence[Json]) -> list[Job]:
        jobs, _ = self._reader.read(pipeline, listed)
        # Beside a failure, a job is skipped only because of it. A manual one that nobody started may fail.
        skipped = [job for job in latest(listed) if job["status"] == "skipped" and not job.get("allow_failure")]
        if not skipped:
            return jobs
        red, why = {job["id"] for job in latest(listed) if is_red(job)}, f"the job {skipped[0]['name']} was skipped"
        return [as_unfinished(job, why) if job.id in red else job for job in jobs]

    def _trunk_pipelines(self, failed: Sequence[Job]) -> Iterator[Json]:
        gitlab, branches = self._gitlab, self._gitlab.settings.trunk_branches
        for base in sorted({job.base_sha for job in failed} - {""}):
            yield from (pipeline for pipeline in list_pipelines(gitlab, sha=base) if pipeline["ref"] in branches)
        for branch in branches:
            yield from islice(list_pipelines(gitlab, ref=branch, scope="finished"), _TRUNK_PIPELINES)
