"""What a gate must know of a run, and its list of jobs does not say: what may fail, and what was not tested."""

from base64 import b64decode
from collections.abc import Iterator, Sequence
from dataclasses import replace
from urllib.parse import quote

from failsig.inputs.formats.github import may_fail
from failsig.providers.github.api import GitHub
from failsig.providers.github.jobs import PulledRun, RunReader, latest_executions
from failsig.providers.github.runs import PULL_REQUEST_EVENTS, is_finished, newest_runs
from failsig.providers.job_logs import as_unfinished
from failsig.providers.rest import Json
from failsig.providers.transport import RemoteError
from failsig.records import FAILED_CONCLUSIONS, Job, Link
from failsig.support.opening import decoded


def jobs_for_the_gate(reader: RunReader, pulled: PulledRun) -> list[Job]:
    latest = latest_executions(pulled.listed)
    failed = [job for job in latest if job["conclusion"] in FAILED_CONCLUSIONS]
    # In a finished run, a job that failed alone is the one that made it fail.
    in_doubt = len(failed) > (1 if is_finished(pulled.run) else 0)
    workflow = _workflow_file(reader.github, pulled.run) if in_doubt else ""
    allowed = {job["name"] for job in failed if workflow and may_fail(workflow, job["name"])}
    jobs = [replace(job, allowed_to_fail=True) if job.job_name in allowed else job for job in pulled.jobs]
    ends = {job["id"]: job["completed_at"] or "" for job in failed if job["name"] not in allowed}
    if skipped := _skipped_for_a_failure(reader, pulled.run, latest, min(ends.values(), default=None)):
        last = max(skipped, key=_ended)
        why = f"the job {last['name']} was skipped after it"
        return [as_unfinished(job, why) if job.id in ends and ends[job.id] <= _ended(last) else job for job in jobs]
    return jobs


def skipped_for_a_draft(reader: RunReader, runs: Sequence[Json], number: int) -> Iterator[Link]:
    """The workflows that left out a draft's jobs, and have not run since. Marking a PR ready need not start them."""
    github, runs = reader.github, [run for run in runs if run["event"] in PULL_REQUEST_EVENTS]
    if runs and not github.get(f"pulls/{number}").get("draft"):
        events = github.items(f"issues/{number}/events")
        ready = max((event["created_at"] for event in events if event["event"] == "ready_for_review"), default="")
        since_then = {run["workflow_id"] for run in runs if run["created_at"] >= ready}
        runs = [run for run in runs if run["workflow_id"] not in since_then]

    def skips(run: Json) -> bool:
        return run["conclusion"] == "skipped" or any(
            job["conclusion"] == "skipped" for job in latest_executions(reader.list_jobs(run))
        )

    # Other conditions skip jobs too, so the file must speak of drafts, unless it cannot be read.
    runs = [run for run in runs if "draft" in (_workflow_file(github, run).lower() or "draft")]
    whole = {run["workflow_id"] for run in runs if not skips(run)}
    for run in runs:
        if run["workflow_id"] not in whole:
            yield Link(f"a new run of {run['name']}, which skipped the draft", run["html_url"])


def _workflow_file(github: GitHub, run: Json) -> str:
    """Empty if it cannot be had, so that no job is taken to have continue-on-error."""
    path = quote(str(run.get("path")).partition("@")[0])
    try:
        return "".join(decoded([b64decode(github.get(f"contents/{path}", ref=run["head_sha"])["content"])]))
    except (RemoteError, KeyError, ValueError):
        return ""


def _skipped_for_a_failure(reader: RunReader, run: Json, latest: list[Json], first_failure: str | None) -> list[Json]:
    """A job that needs a failed one is skipped. So is one whose `if` is false, but that one is in a passing run too."""
    if first_failure is None:
        return []
    skipped = [job for job in latest if job["conclusion"] == "skipped" and _ended(job) >= first_failure]
    for passed in newest_runs(reader.github, run, 1, status="success", event=run["event"]) if skipped else ():
        anyway = {job["name"] for job in latest_executions(reader.list_jobs(passed)) if job["conclusion"] == "skipped"}
        return [job for job in skipped if job["name"] not in anyway]
    return skipped


def _ended(job: Json) -> str:
    """GitHub can give a skipped job an end that lies before its start."""
    return str(max(job.get("started_at") or "", job.get("completed_at") or ""))
