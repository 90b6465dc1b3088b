"""Workflow artifacts: the last nightly run's store, and the records that `failsig run` leaves."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from typing import TypeVar

from failsig.inputs import job_from_record
from failsig.inputs.values import nested
from failsig.providers.bookmarks import dated
from failsig.providers.download import unzipping
from failsig.providers.github.api import GitHub
from failsig.providers.github.runs import created_at, stamp
from failsig.providers.interface import Batch, Files
from failsig.providers.job_logs import is_final
from failsig.providers.rest import PAGE_SIZE, Json
from failsig.providers.transport import RemoteError, retried
from failsig.records import Job
from failsig.support.opening import MAX_UNPACKED_MEGABYTES, at_most

T = TypeVar("T")

_RECORDS_PREFIX = "failsig-run"
_RECORDS_MEGABYTES = 50
_AT_FIRST = timedelta(days=2)


def last_artifact(github: GitHub, name: str, keep: Callable[[Files], None]) -> bool:
    """Anyone's pull request can upload an artifact of this name, so only those from the default branch count."""
    trunk = github.get("")["default_branch"]
    for artifacts, _ in github.pages("actions/artifacts", "artifacts", {"name": name}):
        usable = [a for a in artifacts if _is_usable(a) and nested(a, "workflow_run", "head_branch") == trunk]
        if usable:
            _download(github, max(usable, key=created_at), keep, MAX_UNPACKED_MEGABYTES)
            return True
    return False


def run_records(github: GitHub, since: datetime, prefix: str, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
    """GitHub cannot list artifacts by the start of their name, so all are listed, back to the last such pull."""
    done_key = f"{prefix}artifacts"
    last_pull = datetime.fromisoformat(bookmarks[done_key]) if done_key in bookmarks else datetime.now(UTC) - _AT_FIRST
    newer = takewhile(lambda a: created_at(a) >= max(since, last_pull), github.items("actions/artifacts", "artifacts"))
    # With an eighth of the budget at most, so that a great many artifacts do not crowd out the runs.
    listed = list(islice(newer, most := max(github.limit // 8, 1) * PAGE_SIZE))
    if len(listed) == most:
        github.problems.note(f"Only the newest {most:,} artifacts were searched for records. Raise --max-requests.")
    complete = True
    for artifact in listed:
        key = f"{done_key}/{artifact['id']}"
        if artifact["name"].startswith(_RECORDS_PREFIX) and _is_usable(artifact) and key not in bookmarks:
            try:
                jobs = _download(github, artifact, _jobs_in, _RECORDS_MEGABYTES)
            except RemoteError as error:
                github.problems.note(f"The artifact {artifact['name']} is left out: {error}.")
                complete &= is_final(error)
                continue
            run = artifact["workflow_run"]
            yield Batch([_of_run(job, run, github.repo) for job in jobs], {key: dated(1, created_at(artifact))})
    if listed and complete:
        yield Batch([], {done_key: stamp(created_at(listed[0]))})


def _is_usable(artifact: Json) -> bool:
    """A fork's is not: its author could write any history into it."""
    run = artifact.get("workflow_run") or {}
    return not artifact.get("expired") and run.get("head_repository_id", 0) == run.get("repository_id")


def _download(github: GitHub, artifact: Json, read: Callable[[Files], T], megabytes: float) -> T:
    return retried(lambda: github.download_once(f"actions/artifacts/{artifact['id']}/zip", unzipping(read), megabytes))


def _jobs_in(files: Files) -> list[Job]:
    """Only those with failures: the passes come from the API, and would count twice."""
    content = b"\n".join(b"".join(at_most(_RECORDS_MEGABYTES, file, "job records")) for file in files.values())
    try:
        jobs = [job_from_record(json.loads(line)) for line in content.splitlines() if line.strip()]
    except (ValueError, RecursionError):
        raise RemoteError("it holds a line that is not JSON") from None
    return [job for job in jobs if job.failures]


def _of_run(job: Job, run: Json, repo: str) -> Job:
    """The job's own code wrote the file, so where it ran is taken from GitHub, and it can state no label."""
    return replace(
        job,
        id=f"{run['id']}-{job.id}",
        repo=job.repo if job.repo.lower() == repo.lower() else repo,
        head_repo="",
        head_sha=run["head_sha"],
        head_branch=run["head_branch"],
        workflow_id=run["id"],
        label=None,
        log_url="",
        routine_lines=(),
    )
