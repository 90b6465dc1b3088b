"""GitHub's records of jobs and runs, and the workflow files that name a job."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import timedelta
from fnmatch import fnmatchcase
from itertools import dropwhile
from pathlib import PurePosixPath
from typing import Any

from failsig.errors import InputError
from failsig.inputs.formats.native import job_from_record
from failsig.inputs.values import nested, objects_in, repo_in_url
from failsig.logs.steps import checks_something
from failsig.records import FAILED_CONCLUSIONS, Job
from failsig.support.lazy_patterns import regex

_REPO_IN_API_URL = regex(r"/repos/([^/]+/[^/]+)/")
_RUN_IN_URL = regex(r"/actions/runs/(\d{1,18})/")
# Example: gh-readonly-queue/main/pr-812-9f2c1e7
_MERGE_QUEUE = regex(r"gh-readonly-queue/.+/pr-(\d{1,9})-([0-9a-f]+)")
# The annotations in which GitHub itself says why it ended a job.
_TIME_LIMIT = regex(r"has exceeded the maximum execution time")
_LOST_RUNNER = regex(r"lost communication with the server|received a shutdown signal|was not acquired by Runner")
_DEFAULT_TIME_LIMIT = timedelta(hours=6)
# On these events a run's title is that of its commit or PR, unless `run-name:` gives the run its name and title alike.
_TITLED_EVENTS = ("push", "pull_request", "pull_request_target")


def job_from_github(
    job: Mapping[str, Any], run: Mapping[str, Any] | None = None, annotations: Iterable[Mapping[str, Any]] = ()
) -> Job:
    """The job of the REST API or a `workflow_job` webhook.

    Only its run knows the PR, the base and the fork. Only its check run's annotations tell of a lost runner.
    """
    if not isinstance(job, Mapping):
        raise InputError("a GitHub job must be an object with id and name")
    run = run or {}
    workflow = workflow_name(run) or job.get("workflow_name")
    name = job.get("name")
    in_api_url = _REPO_IN_API_URL.search(str(job.get("run_url") or job.get("url")))
    repo = repo_in_url(str(job.get("html_url"))) or (in_api_url and in_api_url[1])
    branch = job.get("head_branch") or run.get("head_branch")
    pull_request = _pull_request(run) or queued_pull_request(branch)
    said = [str(note.get("message")) for note in annotations if note.get("annotation_level") in (None, "failure")]
    endings = [message for message in said if _TIME_LIMIT.search(message) or _LOST_RUNNER.search(message)]
    record = {
        "id": job.get("id"),
        "name": f"{workflow} / {name}" if workflow and name else name,
        "jobName": name,
        "repo": repo or nested(run, "repository", "full_name"),
        "conclusion": job.get("conclusion"),
        "time": job.get("started_at"),
        "created_at": job.get("created_at"),
        "completed_at": job.get("completed_at"),
        "head_sha": job.get("head_sha") or run.get("head_sha"),
        "head_branch": branch,
        "head_repo": nested(run, "head_repository", "full_name"),
        "base_sha": nested(pull_request, "base", "sha"),
        "pr_number": pull_request.get("number"),
        "workflowId": job.get("run_id") or run.get("id"),
        "run_attempt": job.get("run_attempt") or run.get("run_attempt"),
        "runnerName": job.get("runner_name"),
        "html_url": job.get("html_url"),
        "step": _failed_step(job),
        "authorEmail": nested(run, "head_commit", "author", "email"),
        "failure_lines": endings,
        "account": {"unfinished": _skipped_step(job)},
        # A run passes although a job of it failed only under continue-on-error.
        "allowed_to_fail": job.get("conclusion") == "failure"
        and run.get("conclusion") == "success"
        and (run.get("run_attempt") or 1) == (job.get("run_attempt") or 1),
    }
    found = job_from_record(record)
    ran = found.completed_at - found.time if found.time and found.completed_at else timedelta()
    # GitHub calls a job that it stopped at its time limit cancelled.
    timed_out = found.cancelled and (ran >= _DEFAULT_TIME_LIMIT or any(map(_TIME_LIMIT.search, endings)))
    return replace(found, conclusion="timed_out" if timed_out else found.conclusion, record=None)


def workflow_name(run: Mapping[str, Any]) -> str:
    """The same for each run of a workflow, which the run's own name is not under `run-name:`.

    The API has the workflow's name only in its list of workflows; a caller who has it adds `workflow_name` to the run.
    """
    if named := run.get("workflow_name"):
        return str(named)
    if run.get("path") and run.get("event") in _TITLED_EVENTS and run.get("name") == run.get("display_title"):
        return PurePosixPath(str(run["path"]).partition("@")[0]).stem
    return str(run.get("name") or "")


def job_from_gh(job: Mapping[str, Any], run: Mapping[str, Any]) -> Job:
    """A job of `gh run view --json`, where `run` holds whichever other fields were asked for."""
    in_url = _RUN_IN_URL.search(str(job.get("url")))
    return job_from_github(
        {
            "id": job.get("databaseId"),
            "name": job.get("name"),
            "workflow_name": run.get("workflowName") or run.get("name"),
            "conclusion": job.get("conclusion"),
            "started_at": job.get("startedAt"),
            "completed_at": job.get("completedAt"),
            "head_sha": run.get("headSha"),
            "head_branch": run.get("headBranch"),
            "run_id": run.get("databaseId") or (in_url and int(in_url[1])),
            "run_attempt": run.get("attempt"),
            "html_url": job.get("url"),
            "steps": job.get("steps"),
        }
    )


def run_essentials(run: Mapping[str, Any]) -> dict[str, Any]:
    """What `job_from_github` takes from a run: a twentieth of its size, for when many are kept."""
    kept = {key: run.get(key) for key in ("id", "workflow_id", "head_sha", "head_branch", "run_attempt", "conclusion")}
    return kept | {
        "workflow_name": workflow_name(run),
        "pull_requests": [_pull_request(run)],
        "repository": {"full_name": nested(run, "repository", "full_name")},
        "head_repository": {"full_name": nested(run, "head_repository", "full_name")},
        "head_commit": {"author": {"email": nested(run, "head_commit", "author", "email")}},
    }


class JobPages:
    """Notices a job list of which only some pages were saved. The others may come in any later input."""

    def __init__(self) -> None:
        self._runs: dict[str, tuple[str, int, set[str]]] = {}

    def add(self, source: str, page: Mapping[str, Any]) -> None:
        total, jobs = page.get("total_count"), objects_in(page.get("jobs"))
        if isinstance(total, int) and jobs:
            _, _, ids = self._runs.setdefault(f"{jobs[0].get('run_id')} {total}", (source, total, set()))
            ids.update(str(job.get("id")) for job in jobs)

    def missing(self) -> list[str]:
        return [
            f"{source}: holds {len(ids)} of the run's {total} jobs; fetch every page, as `gh api --paginate` does"
            for source, total, ids in self._runs.values()
            if len(ids) < total
        ]


def _pull_request(run: Mapping[str, Any]) -> Mapping[str, Any]:
    """A run lists every open PR from its branch, also those from trunk into someone's fork."""
    repository = nested(run, "repository", "id")
    own = [
        pull
        for pull in objects_in(run.get("pull_requests"))
        if repository is None or nested(pull, "base", "repo", "id") in (None, repository)
    ]
    at_this_commit = [pull for pull in own if nested(pull, "head", "sha") == run.get("head_sha")]
    return next(iter(at_this_commit or own), {})


def queued_pull_request(branch: object) -> Mapping[str, Any]:
    """A merge queue's run lists no PR, but its branch is named after the PR and the commit that it was put on."""
    queued = _MERGE_QUEUE.fullmatch(str(branch))
    return {"number": queued[1], "base": {"sha": queued[2]}} if queued else {}


def _failed_step(job: Mapping[str, Any]) -> object:
    if job.get("conclusion") == "success":
        return None
    steps = objects_in(job.get("steps"))
    failed = [step for step in steps if str(step.get("conclusion")) in FAILED_CONCLUSIONS]
    stopped = [step for step in steps if step.get("conclusion") == "cancelled"]
    return next((step.get("name") for step in failed or stopped), None)


def _skipped_step(job: Mapping[str, Any]) -> str | None:
    """A clause for the first step that the failure kept from running, and that does more than tidy up."""
    after = dropwhile(lambda step: str(step.get("conclusion")) not in FAILED_CONCLUSIONS, objects_in(job.get("steps")))
    skipped = (str(step.get("name")) for step in after if step.get("conclusion") == "skipped")
    name = next((name for name in skipped if checks_something(name.removeprefix("Run "))), None)
    return f"its later step `{name[:100]}` was skipped" if name and job.get("conclusion") != "success" else None


# Example: ${{ matrix.python-version }}
_EXPRESSION = regex(r"\$\{\{\s*(.*?)\s*\}\}")
_MATRIX_VALUE = regex(r"matrix(?:\.[\w-]+)+")


def display_name(workflow: str, key: str, matrix: object) -> str:
    """The name that the API gives the job `key`. It is the key itself where the name cannot be worked out."""
    name = str(nested(_jobs(workflow), key, "name") or key)
    expressions = _EXPRESSION.findall(name)
    if not expressions:
        return f"{name} ({', '.join(values)})" if isinstance(matrix, Mapping) and (values := _values(matrix)) else name
    if not matrix or not all(map(_MATRIX_VALUE.fullmatch, expressions)):
        return key
    return _EXPRESSION.sub(lambda match: "".join(_values(nested(matrix, *match[1].split(".")[1:]))), name).strip()


def may_fail(workflow: str, name: str) -> bool:
    """Whether each job that could be shown under this name has a plain `continue-on-error: true`."""
    jobs = [job for key, job in _jobs(workflow).items() if _could_be_shown_as(str(nested(job, "name") or key), name)]
    return bool(jobs) and all(nested(job, "continue-on-error") == "true" for job in jobs)


def _could_be_shown_as(template: str, name: str) -> bool:
    pattern = "*".join(re.sub(r"[*?[]", r"[\g<0>]", part) for part in _EXPRESSION.split(template)[::2])
    # A matrix adds its values, and a called workflow its own jobs' names.
    return any(fnmatchcase(name, pattern + added) for added in ("", " (*)", " / *", " (*) / *"))


def _jobs(workflow: str) -> Mapping[str, Any]:
    import yaml

    try:
        # BaseLoader builds nothing but text, lists and mappings.
        jobs = nested(yaml.load(workflow, yaml.BaseLoader), "jobs")
    except (yaml.YAMLError, RecursionError):
        return {}
    return jobs if isinstance(jobs, Mapping) else {}


def _values(matrix: object) -> list[str]:
    """As GitHub lists them in a name: an object or a list gives each of its values."""
    if isinstance(matrix, Mapping | list):
        return [
            text for value in (matrix.values() if isinstance(matrix, Mapping) else matrix) for text in _values(value)
        ]
    return [] if matrix in (None, "") else [str(matrix).lower() if isinstance(matrix, bool) else str(matrix)]
