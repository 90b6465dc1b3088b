"""The job that failsig runs in, as the CI's environment variables and its checkout describe it."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import orjson

from failsig.errors import InputError
from failsig.inputs.formats.github import display_name, job_from_github, queued_pull_request
from failsig.inputs.formats.native import job_from_record
from failsig.inputs.values import nested
from failsig.records import Job
from failsig.support.lazy_patterns import regex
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
        "repo": "BUILDKITE_REPO",
        "head_repo": "BUILDKITE_PULL_REQUEST_REPO",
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
    "CIRCLECI": {
        "name": "CIRCLE_JOB",
        "repo": "CIRCLE_REPOSITORY_URL",
        "head_sha": "CIRCLE_SHA1",
        "head_branch": "CIRCLE_BRANCH",
        "pr_number": "CIRCLE_PR_NUMBER CIRCLE_PULL_REQUEST",
        "workflowId": "CIRCLE_WORKFLOW_ID",
        "html_url": "CIRCLE_BUILD_URL",
    },
    "TF_BUILD": {
        "id": "SYSTEM_JOBID",
        "name": "SYSTEM_JOBDISPLAYNAME",
        "repo": "BUILD_REPOSITORY_NAME",
        "head_sha": "SYSTEM_PULLREQUEST_SOURCECOMMITID BUILD_SOURCEVERSION",
        "head_branch": "SYSTEM_PULLREQUEST_SOURCEBRANCH BUILD_SOURCEBRANCH",
        "pr_number": "SYSTEM_PULLREQUEST_PULLREQUESTNUMBER SYSTEM_PULLREQUEST_PULLREQUESTID",
        "workflowId": "BUILD_BUILDID",
        "run_attempt": "SYSTEM_JOBATTEMPT",
        "runnerName": "AGENT_NAME",
    },
}
# Examples: https://token@host:8443/octo/app.git, ssh://git@host/octo/app, git@host:octo/app.git
_REMOTE = regex(r"(?:(?:https?|ssh|git)://[^/]+/|[^/:]{2,}:(?!//))/?([\w~.-]+(?:/[\w.-]+?)+)(?:\.git)?/?")


def current_job(environment: Mapping[str, str] = os.environ) -> Job:
    """Its id and name are empty where the CI gives none, and every field is outside a CI."""
    try:
        return _on_github(environment) if environment.get("GITHUB_ACTIONS") else _job(_record(environment))
    except InputError as error:
        raise InputError(f"in the CI's environment variables, {error}") from None


def is_in_a_ci() -> bool:
    return any(map(os.environ.get, ("GITHUB_ACTIONS", *_VARIABLES)))


def with_checkout(job: Job, trunk_branches: Collection[str]) -> Job:
    """Fills in from git what the CI did not say. Only for a job that runs here: a saved log can be any commit's."""
    sha = _git("rev-parse", "HEAD")
    # A pull from Jenkins names no repository, so neither must a build there.
    repo = job.repo or ("" if os.environ.get("JENKINS_URL") else _repo_at(_git("remote", "get-url", "origin")))
    branch = job.head_branch or (_branch(trunk_branches) if job.head_sha in ("", sha) and not job.pr_number else "")
    return replace(job, repo=repo, head_sha=job.head_sha or sha, head_branch=branch)


def as_self_reported(job: Job, source: str, received: datetime) -> Job:
    """A record that the code under test could have written. It labels nothing, and amends no other source's job.

    Nor does it lie in the future, since history is counted back from its newest job.
    """
    return replace(
        job,
        id=f"{source}-{job.id}",
        time=min(job.time or received, received),
        completed_at=job.completed_at and min(job.completed_at, received),
        label=None,
        log_url="",
        routine_lines=(),
        record=None,
    )


def _branch(trunk_branches: Collection[str]) -> str:
    """Some CIs merge a PR into a local `main`, so that is trunk only while it is the very code that was pushed."""
    pushed = _git("for-each-ref", "--points-at", "HEAD", "--format", "%(refname:lstrip=3)", "refs/remotes/origin")
    names = set(pushed.split()) - {"HEAD"}
    branch = _git("branch", "--show-current") or (min(names) if len(names) == 1 else "")
    changed = branch in trunk_branches and (branch not in names or _git("status", "--porcelain", "-uno"))
    return "" if changed else branch


def _git(*arguments: str) -> str:
    try:
        return os.fsdecode(subprocess.check_output(["git", *arguments], stderr=subprocess.DEVNULL)).strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def _repo_at(remote: str) -> str:
    return match[1] if (match := _REMOTE.fullmatch(remote)) else ""


def _record(environment: Mapping[str, str]) -> dict[str, Any]:
    get = environment.get
    ci = next((marker for marker in _VARIABLES if get(marker)), "")
    record: dict[str, Any] = {
        key: next((environment[name] for name in names.split() if environment.get(name, "") not in ("", "false")), "")
        for key, names in _VARIABLES.get(ci, {}).items()
    }
    if ci == "JENKINS_URL":
        # A multibranch job is named after its branch, and would never be the same job as on trunk.
        branch = get("BRANCH_NAME", "").replace("/", "%2F")
        record["name"] = record["name"].removesuffix(f"/{branch}")
        record["head_branch"] = record["head_branch"].removeprefix("origin/")
    elif ci == "BUILDKITE":
        record["repo"], record["head_repo"] = _repo_at(record["repo"]), _repo_at(record["head_repo"])
        if (retries := get("BUILDKITE_RETRY_COUNT", "")).isdecimal():
            record["run_attempt"] = int(retries) + 1
    elif ci == "CIRCLECI":
        project = [get("CIRCLE_PROJECT_USERNAME", ""), get("CIRCLE_PROJECT_REPONAME", "")]
        record["repo"] = "/".join(project) if all(project) else _repo_at(record["repo"])
        record["pr_number"] = record["pr_number"].rpartition("/")[2]
        if (total := get("CIRCLE_NODE_TOTAL", "1")) != "1" and (index := get("CIRCLE_NODE_INDEX", "")).isdecimal():
            record["name"] += f" {int(index) + 1}/{total}"
    elif ci == "TF_BUILD":
        record["head_branch"] = record["head_branch"].removeprefix("refs/heads/")
        # A job's own id is the same in every build of its pipeline.
        record["id"] = "-".join(filter(None, (record["workflowId"], record["id"], record["run_attempt"])))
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
