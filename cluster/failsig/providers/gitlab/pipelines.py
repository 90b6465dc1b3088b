"""Turns a pipeline and its children into jobs, with their merge request and the failures in their logs."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime

from failsig.inputs import job_from_gitlab, with_attempts
from failsig.inputs.values import nested
from failsig.providers.gitlab.api import GitLab
from failsig.providers.job_logs import with_ending, with_logs
from failsig.providers.rest import Json
from failsig.providers.transport import RemoteError
from failsig.records import Job

ENDED = frozenset({"success", "failed", "canceled", "skipped"})

_MERGE_REQUEST_REF = re.compile(r"refs/merge-requests/(\d+)/")
_FIELDS = frozenset({"id", "sha", "ref", "status", "created_at", "updated_at"})


def list_pipelines(gitlab: GitLab, **query: str) -> Iterator[Json]:
    """Newest first."""
    for pipeline in gitlab.items("pipelines", **query):
        if missing := sorted(_FIELDS - pipeline.keys()):
            raise gitlab.not_this_service(f"a pipeline lacks {', '.join(missing)}")
        # Such a pipeline only holds the statuses of other services. A child is read with its parent.
        if pipeline.get("source") not in ("external", "parent_pipeline"):
            yield pipeline


class PipelineReader:
    def __init__(self, gitlab: GitLab) -> None:
        self._gitlab = gitlab
        self._of_branch: dict[str, list[Json]] = {}
        self._merge_requests: dict[int, Json] = {}
        self._files: dict[int, tuple[str, ...]] = {}

    def list_jobs(self, pipeline: Json, prefix: str = "") -> list[Json]:
        """With its children's, named after their trigger job. That one counts only where they do not explain it."""
        gitlab, path = self._gitlab, f"pipelines/{pipeline['id']}"
        listed = [job | {"name": prefix + job["name"]} for job in gitlab.items(f"{path}/jobs", include_retried="true")]
        for bridge in gitlab.items(f"{path}/bridges"):
            child = bridge.get("downstream_pipeline") or {}
            below = []
            if child.get("project_id") == gitlab.project["id"]:
                below = self.list_jobs(child, f"{prefix}{bridge['name']} / ")
                listed += [job | {"allow_failure": True} if bridge.get("allow_failure") else job for job in below]
            if not below or (bridge["status"] == "failed" and not any(map(is_red, latest(below)))):
                listed.append(bridge | {"name": prefix + bridge["name"], "is_trigger": True})
        return listed

    def read(
        self, pipeline: Json, listed: Sequence[Json], needs_log: Callable[[Job], bool] = lambda job: True
    ) -> tuple[list[Job], bool]:
        """Those of `listed` that have ended, and whether every log that can ever be had was read."""
        if pipeline["status"] in ("failed", "canceled") and not listed:
            listed = [_pipeline_as_job(pipeline)]
        merge_request = self.merge_request(pipeline)
        change = self._change(pipeline, merge_request)
        # Attempts are counted first, so that a job whose retry is still going is known as the first.
        numbered = with_attempts([replace(job_from_gitlab(job), **change) for job in listed])
        jobs = [replace(job, run_attempt=job.run_attempt or 1) for job in numbered]
        ended = {job["id"] for job in listed if job["status"] in ENDED}
        no_log = {job["id"] for job in listed if job.get("is_trigger") or job.get("erased_at")}
        finished, has_logs = with_logs(
            self._gitlab, [job for job in jobs if job.id in ended], lambda job: job.id not in no_log and needs_log(job)
        )
        return [with_ending(self._with_changed_files(job)) for job in finished], has_logs

    def merge_request(self, pipeline: Json) -> Json | None:
        """That of a merge request's pipeline, or the one that was open from the branch of a branch's pipeline."""
        gitlab, ref = self._gitlab, pipeline["ref"]
        if in_ref := _MERGE_REQUEST_REF.match(ref):
            number: int | None = int(in_ref[1])
        elif ref in gitlab.settings.trunk_branches:
            number = None
        else:
            if ref not in self._of_branch:
                self._of_branch[ref] = list(gitlab.items("merge_requests", source_branch=ref, state="all"))
            own = [one for one in self._of_branch[ref] if one["source_project_id"] == gitlab.project["id"]]
            number = next((one["iid"] for one in own if is_head_of(one, pipeline) or _was_open(one, pipeline)), None)
        if number is not None and number not in self._merge_requests:
            self._merge_requests[number] = _unless_missing(lambda: gitlab.get(f"merge_requests/{number}"))
        return None if number is None else {"iid": number} | self._merge_requests[number]

    def _change(self, pipeline: Json, merge_request: Json | None) -> Json:
        project = self._gitlab.project
        change: Json = {"repo": project["path_with_namespace"]}
        if merge_request is None:
            return change
        source = merge_request.get("source_project_id")
        # The base is that of the merge request as it is now, which says nothing of a commit that has been replaced.
        base = nested(merge_request, "diff_refs", "base_sha") if is_head_of(merge_request, pipeline) else None
        if pipeline["ref"].endswith(("/merge", "/train")):
            # It tested a merge into the target's tip, and not the point at which the branch left the target.
            base = None
        return change | {
            "pr_number": merge_request["iid"],
            "head_branch": merge_request.get("source_branch") or "",
            "head_repo": "" if source == project["id"] else f"(project {source})",
            "base_sha": base or "",
        }

    def _with_changed_files(self, job: Job) -> Job:
        if not (job.pr_number and job.failures):
            return job
        if job.pr_number not in self._files:
            path = f"merge_requests/{job.pr_number}/diffs"
            diffs = _unless_missing(lambda: {"diffs": list(self._gitlab.items(path))}).get("diffs", ())
            self._files[job.pr_number] = tuple({diff[side]: 0 for diff in diffs for side in ("new_path", "old_path")})
        return replace(job, changed_files=self._files[job.pr_number])


def latest(listed: Sequence[Json]) -> list[Json]:
    return list({job["name"]: job for job in sorted(listed, key=lambda job: job["id"])}.values())


def is_red(job: Json) -> bool:
    return job["status"] in ("failed", "canceled") and not job.get("allow_failure")


def is_head_of(merge_request: Json, pipeline: Json) -> bool:
    """The commit of a merged-results pipeline is not the branch's, so there only the pipeline's id tells."""
    is_its_pipeline = nested(merge_request, "head_pipeline", "id") == pipeline["id"]
    return bool(is_its_pipeline or merge_request.get("sha") == pipeline["sha"])


def _was_open(merge_request: Json, pipeline: Json) -> bool:
    moment, ended = _time(pipeline["created_at"]), merge_request.get("merged_at") or merge_request.get("closed_at")
    return _time(merge_request["created_at"]) <= moment and (not ended or moment <= _time(ended))


def _time(text: str) -> datetime:
    return datetime.fromisoformat(text)


def _unless_missing(get: Callable[[], Json]) -> Json:
    """A merge request can be deleted, and a server before 15.7 does not list its diffs."""
    try:
        return get()
    except RemoteError as error:
        if error.status != 404:
            raise
        return {}


def _pipeline_as_job(pipeline: Json) -> Json:
    """Such as one whose file does not parse. With no job to show for it, it would pass a gate."""
    return {
        "id": f"pipeline-{pipeline['id']}",
        "name": "(the pipeline itself)",
        "status": pipeline["status"],
        "started_at": pipeline["created_at"],
        "finished_at": pipeline["updated_at"],
        "web_url": pipeline.get("web_url"),
        "pipeline": pipeline,
        "is_trigger": True,
    }
