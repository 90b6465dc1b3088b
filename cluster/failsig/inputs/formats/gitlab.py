"""GitLab's job objects."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from failsig.inputs.formats.native import job_from_record
from failsig.inputs.values import nested
from failsig.records import Job
from failsig.support.lazy_patterns import regex

_MERGE_REQUEST = regex(r"refs/merge-requests/(\d+)/")
_SAYS_NOTHING = ("script_failure", "unknown_failure")
_TIMEOUTS = ("job_execution_timeout", "job_execution_server_timeout", "server_timeout_running", "no_updates_running")


def job_from_gitlab(job: Mapping[str, Any]) -> Job:
    """`failure_reason` becomes the failure's line, unless it only says that the script failed."""
    ref = job.get("ref") or nested(job, "pipeline", "ref")
    merge_request = _MERGE_REQUEST.match(str(ref))
    reason = job.get("failure_reason") if job.get("status") == "failed" else None
    record = {
        "id": job.get("id"),
        "name": job.get("name"),
        "conclusion": "timed_out" if reason in _TIMEOUTS else job.get("status"),
        "time": job.get("started_at"),
        "created_at": job.get("created_at"),
        "completed_at": job.get("finished_at"),
        "head_sha": nested(job, "commit", "id") or nested(job, "pipeline", "sha"),
        "head_branch": None if merge_request or job.get("tag") else ref,
        "pr_number": merge_request and merge_request[1],
        "workflowId": nested(job, "pipeline", "id"),
        "runnerName": nested(job, "runner", "description") or nested(job, "runner", "name"),
        "html_url": job.get("web_url"),
        "authorEmail": nested(job, "commit", "author_email"),
        "allowed_to_fail": job.get("allow_failure") is True,
        "failure_lines": f"GitLab failure reason: {reason}" if reason and reason not in _SAYS_NOTHING else None,
    }
    return replace(job_from_record(record), record=None)


def with_attempts(jobs: Sequence[Job]) -> Iterator[Job]:
    """A retry is a later id under the same name in one pipeline. A job seen alone may be any attempt."""
    tries: defaultdict[object, set[int]] = defaultdict(set)
    for job in jobs:
        if job.workflow_id is not None and isinstance(job.id, int):
            tries[job.repo, job.workflow_id, job.name].add(job.id)
    attempts: dict[object, int] = {
        (key, job_id): attempt
        for key, ids in tries.items()
        if len(ids) > 1
        for attempt, job_id in enumerate(sorted(ids), 1)
    }
    for job in jobs:
        yield replace(job, run_attempt=attempts.get(((job.repo, job.workflow_id, job.name), job.id)))
