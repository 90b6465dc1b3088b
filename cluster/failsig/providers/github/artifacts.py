"""Workflow artifacts: the last nightly run's store, and the records that `failsig run` leaves."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import islice, takewhile
from typing import TypeVar

from failsig.inputs import job_from_record
from failsig.inputs.environment import as_self_reported
from failsig.providers.github.api import GitHub
from failsig.providers.github.jobs import RunReader
from failsig.providers.github.runs import created_at, file_name, stamp
from failsig.providers.interface import Batch, Files, dated
from failsig.providers.job_logs import is_final
from failsig.providers.rest import PAGE_SIZE, Json
from failsig.providers.transport import RemoteError, retried, unzipping
from failsig.records import Job
from failsig.support.opening import MAX_UNPACKED_MEGABYTES, at_most

T = TypeVar("T")

_NIGHTLY_WORKFLOW = "failsig-nightly.yml"
_NIGHTLY_EVENTS = ("schedule", "workflow_dispatch", "issue_comment", "push")
# On any other event GitHub names trunk's tip, whatever code the run went on to test.
_EVENTS_THAT_NAME_THEIR_CODE = ("push", "schedule", "pull_request", "merge_group")
_CHANGE_FIELDS = ("repo", "head_repo", "head_sha", "head_branch", "base_sha", "pr_number", "workflow_id")
_RECORDS_PREFIX = "failsig-run"
_RECORDS_MEGABYTES = 50
_AT_FIRST = timedelta(days=2)
# The list is only roughly in the order of time. It has been seen an hour out.
_OUT_OF_ORDER = timedelta(hours=3)


def last_artifact(github: GitHub, name: str, keep: Callable[[Files], None]) -> bool:
    """Any workflow can upload an artifact of this name, and one that is filed under trunk can run a fork's code."""
    trunk = github.get("")["default_branch"]
    workflow = file_name(os.environ.get("FAILSIG_NIGHTLY_WORKFLOW") or _NIGHTLY_WORKFLOW)
    listed = filter(_is_usable, github.items("actions/artifacts", "artifacts", name=name))
    on_trunk = [artifact for artifact in listed if artifact["workflow_run"]["head_branch"] == trunk]
    for artifact in sorted(on_trunk, key=created_at, reverse=True):
        run = _run_of(github, artifact)
        if (file := file_name(str(run.get("path")))) == workflow and run["event"] in _NIGHTLY_EVENTS:
            _download(github, artifact, keep, MAX_UNPACKED_MEGABYTES)
            return True
        github.problems.note(
            f"The artifact {name} of {file} on {run['event']} is not trusted: the nightly workflow is {workflow}. "
            "If yours has another name, set FAILSIG_NIGHTLY_WORKFLOW, or the Action's input nightly-workflow."
        )
    return False


def run_records(github: GitHub, since: datetime, prefix: str, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
    """GitHub cannot list artifacts by the start of their name, so all are listed, back to the last such pull."""
    done_key, reader = f"{prefix}artifacts", RunReader(github)
    last_pull = datetime.fromisoformat(bookmarks[done_key]) if done_key in bookmarks else datetime.now(UTC) - _AT_FIRST
    oldest = max(since, last_pull) - _OUT_OF_ORDER
    newer = takewhile(lambda a: created_at(a) >= oldest, github.items("actions/artifacts", "artifacts"))
    # With an eighth of the budget at most, so that a great many artifacts do not crowd out the runs.
    listed = list(islice(newer, most := max(github.limit // 8, 1) * PAGE_SIZE))
    if len(listed) == most:
        github.problems.note(f"Only the newest {most:,} artifacts were searched for records. Raise --max-requests.")
    complete = True
    for artifact in listed:
        key = f"{done_key}/{artifact['id']}"
        if artifact["name"].startswith(_RECORDS_PREFIX) and _is_usable(artifact) and key not in bookmarks:
            try:
                yield Batch(_records(reader, artifact), {key: dated(1, created_at(artifact))})
            except RemoteError as error:
                github.problems.note(f"The artifact {artifact['name']} is left out: {error}.")
                complete &= is_final(error)
    if listed and complete:
        yield Batch([], {done_key: stamp(max(map(created_at, listed)))})


def _records(reader: RunReader, artifact: Json) -> list[Job]:
    """The job's own code wrote the file, so where it ran is taken from GitHub."""
    run = _run_of(reader.github, artifact)
    if run["event"] not in _EVENTS_THAT_NAME_THEIR_CODE:
        raise RemoteError(f"GitHub does not know what code a run on {run['event']} tests")
    known = reader.job({"id": 0, "name": "-"}, run)
    change = {field: getattr(known, field) for field in _CHANGE_FIELDS}
    jobs = _download(reader.github, artifact, _jobs_in, _RECORDS_MEGABYTES)
    return [replace(as_self_reported(job, str(run["id"]), created_at(artifact)), **change) for job in jobs]


def _run_of(github: GitHub, artifact: Json) -> Json:
    return github.get(f"actions/runs/{artifact['workflow_run']['id']}")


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
