"""The job that failsig runs in, as the CI's environment variables describe it."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson

from failsig.errors import InputError
from failsig.inputs.formats.github import job_from_github, queued_pull_request
from failsig.inputs.formats.github_workflows import display_name
from failsig.inputs.formats.native import job_from_record
from failsig.inputs.values import nested
from failsig.records import Job
from failsig.support.opening import decoded, file_chunks

# For each CI, the variable that marks it, then each field's variables, best first.
_VARIABLES = {
    "GITLAB_CI": {
        "id": "CI_JOB_ID",
        "name": "CI_JOB_NAME",
        "repo": "CI_PROJECT_PATH",
        "head_repo": "CI_MERGE_REQUEST_SOURCE_PROJECT_PATH",
        "head_sha": "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA CI_COMMIT_SHA",
        "head_branch": "CI_MERGE_REQUEST_SOURCE_BRANCH_NAME CI_COMMIT_BRANCH CI_COMMIT_REF_NAME",
        "base_sha": "CI_MERGE_REQUEST_DIFF_BASE_SHA",
        "pr_number": "CI_MERGE_REQUEST_IID",
        "workflowId": "CI_PIPELINE_ID",
        "html_url": "CI_JOB_URL",
    },
    "JENKINS_URL": {
        "name": "JOB_NAME",
        "head_sha": "GIT_COMMIT",
        "head_branch": "CHANGE_BRANCH BRANCH_NAME GIT_BRANCH",
        "pr_number": "CHANGE_ID",
        "workflowId": "BUILD_TAG BUILD_NUMBER",
        "runnerName": "NODE_NAME",
        "html_url": "BUILD_URL",
    },
    "BUILDKITE": {
        "id": "BUILDKITE_JOB_ID",
        "name": "BUILDKITE_LABEL",
        "head_sha": "BUILDKITE_COMMIT",
        "head_branch": "BUILDKITE_BRANCH",
        "pr_number": "BUILDKITE_PULL_REQUEST",
        "workflowId": "BUILDKITE_BUILD_ID",
        "runnerName": "BUILDKITE_AGENT_NAME",
        "html_url": "BUILDKITE_BUILD_URL",
    },
    "TRAVIS": {
        "id": "TRAVIS_JOB_ID",
        "name": "TRAVIS_JOB_NAME",
        "repo": "TRAVIS_REPO_SLUG",
        "head_repo": "TRAVIS_PULL_REQUEST_SLUG",
        "head_sha": "TRAVIS_PULL_REQUEST_SHA TRAVIS_COMMIT",
        "head_branch": "TRAVIS_PULL_REQUEST_BRANCH TRAVIS_BRANCH",
        "pr_number": "TRAVIS_PULL_REQUEST",
        "workflowId": "TRAVIS_BUILD_ID",
        "html_url": "TRAVIS_JOB_WEB_URL",
    },
}


def current_job(environment: Mapping[str, str] = os.environ) -> Job:
    """Its id and name are empty where the CI gives none, and every field is outside a CI."""
    try:
        return _on_github(environment) if environment.get("GITHUB_ACTIONS") else _job(_record(environment))
    except InputError as error:
        raise InputError(f"in the CI's environment variables, {error}") from None


def _record(environment: Mapping[str, str]) -> dict[str, Any]:
    ci = next((marker for marker in _VARIABLES if environment.get(marker)), "")
    record: dict[str, Any] = {
        key: next((environment[name] for name in names.split() if environment.get(name, "") not in ("", "false")), "")
        for key, names in _VARIABLES.get(ci, {}).items()
    }
    if ci == "JENKINS_URL":
        # A multibranch job is named after its branch, and would never be the same job as on trunk.
        branch = environment.get("BRANCH_NAME", "").replace("/", "%2F")
        record["name"] = record["name"].removesuffix(f"/{branch}")
        record["head_branch"] = record["head_branch"].removeprefix("origin/")
    elif ci == "BUILDKITE" and (retries := environment.get("BUILDKITE_RETRY_COUNT", "")).isdecimal():
        record["run_attempt"] = int(retries) + 1
    return record


def _on_github(environment: Mapping[str, str]) -> Job:
    get = environment.get
    event = _event(get("GITHUB_EVENT_PATH"))
    if isinstance(run := nested(event, "workflow_run"), Mapping):
        # The variables describe the workflow that reacts, which runs on trunk; the log is that of the other run.
        job = job_from_github({"id": 0, "name": "-", "html_url": run.get("html_url")}, run)
        return replace(job, id="", name="", job_name="")
    pull = nested(event, "pull_request") or queued_pull_request(get("GITHUB_REF_NAME"))
    repo, run_id = get("GITHUB_REPOSITORY"), get("GITHUB_RUN_ID")
    in_ref = re.match(r"refs/pull/(\d+)/", get("GITHUB_REF", ""))
    server = get("GITHUB_SERVER_URL")
    return _job(
        {
            "name": " / ".join(filter(None, (get("GITHUB_WORKFLOW"), _github_job_name(environment)))),
            "repo": repo,
            # On a pull request, GITHUB_SHA is a merge commit that the API's jobs never name.
            "head_sha": nested(pull, "head", "sha") or get("GITHUB_SHA"),
            "head_branch": get("GITHUB_HEAD_REF") or get("GITHUB_REF_NAME"),
            "head_repo": nested(pull, "head", "repo", "full_name"),
            "base_sha": nested(pull, "base", "sha"),
            "pr_number": nested(pull, "number") or (in_ref and in_ref[1]),
            "workflowId": run_id,
            "run_attempt": get("GITHUB_RUN_ATTEMPT"),
            "runnerName": get("RUNNER_NAME"),
            "html_url": server and repo and run_id and f"{server}/{repo}/actions/runs/{run_id}",
        }
    )


def _github_job_name(environment: Mapping[str, str]) -> str:
    """`GITHUB_JOB` is the job's key in the workflow's file, but its history is under the name that it is shown by."""
    key, workflow = environment.get("GITHUB_JOB", ""), ""
    if file := re.search(r"\.github/workflows/[^/@]+", environment.get("GITHUB_WORKFLOW_REF", "")):
        # A job need not check the repository out.
        with suppress(InputError):
            workflow = "".join(decoded(file_chunks(Path(environment.get("GITHUB_WORKSPACE", ""), file[0]))))
    try:
        matrix = orjson.loads(environment.get("FAILSIG_MATRIX", "").strip() or "null")
    except ValueError:
        raise InputError("FAILSIG_MATRIX is not JSON; set it to ${{ toJSON(matrix) }}") from None
    return key and display_name(workflow, key, matrix)


def _event(path: str | None) -> object:
    """A container may have the variable without the file."""
    try:
        return orjson.loads(Path(path).read_bytes()) if path else None
    except (OSError, ValueError):
        return None


def _job(record: dict[str, Any]) -> Job:
    job = job_from_record(record | {"id": 0, "name": "-"})
    return replace(job, id=record.get("id", ""), name=record.get("name", ""), record=None)
