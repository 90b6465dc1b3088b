"""What a gate must know of a red run, and its list of jobs does not say."""

from base64 import b64decode
from dataclasses import replace
from urllib.parse import quote

from failsig.inputs.formats.github_workflows import may_fail
from failsig.providers.github.api import GitHub
from failsig.providers.github.attempts import latest_executions
from failsig.providers.github.jobs import PulledRun, RunReader
from failsig.providers.github.runs import is_finished, newest_runs
from failsig.providers.job_logs import held_back
from failsig.providers.rest import Json
from failsig.providers.transport import RemoteError
from failsig.records import FAILED_CONCLUSIONS, Job
from failsig.support.opening import decoded


def jobs_for_the_gate(github: GitHub, reader: RunReader, pulled: PulledRun) -> list[Job]:
    latest = latest_executions(pulled.listed)
    failed = [job for job in latest if job["conclusion"] in FAILED_CONCLUSIONS]
    # In a finished run, a job that failed alone is the one that made it fail.
    in_doubt = len(failed) > (1 if is_finished(pulled.run) else 0)
    workflow = _workflow_file(github, pulled.run) if in_doubt else ""
    allowed = {job["name"] for job in failed if workflow and may_fail(workflow, job["name"])}
    jobs = [replace(job, allowed_to_fail=True) if job.job_name in allowed else job for job in pulled.jobs]
    ends = {job["id"]: job["completed_at"] or "" for job in failed if job["name"] not in allowed}
    if skipped := _skipped_for_a_failure(github, reader, pulled.run, latest, min(ends.values(), default=None)):
        last = max(skipped, key=_ended)
        why = f"the job {last['name']} was skipped after it"
        return [held_back(job, why) if job.id in ends and ends[job.id] <= _ended(last) else job for job in jobs]
    return jobs


def _workflow_file(github: GitHub, run: Json) -> str:
    """Empty if it cannot be had, so that no job is taken to have continue-on-error."""
    path = quote(str(run.get("path")).partition("@")[0])
    try:
        return "".join(decoded([b64decode(github.get(f"contents/{path}", ref=run["head_sha"])["content"])]))
    except (RemoteError, KeyError, ValueError):
        return ""


def _skipped_for_a_failure(
    github: GitHub, reader: RunReader, run: Json, latest: list[Json], first_failure: str | None
) -> list[Json]:
    """A job that needs a failed one is skipped. So is one whose `if` is false, but that one is in a passing run too."""
    if first_failure is None:
        return []
    skipped = [job for job in latest if job["conclusion"] == "skipped" and _ended(job) >= first_failure]
    for passed in newest_runs(github, run, 1, status="success", event=run["event"]) if skipped else ():
        anyway = {job["name"] for job in latest_executions(reader.list_jobs(passed)) if job["conclusion"] == "skipped"}
        return [job for job in skipped if job["name"] not in anyway]
    return skipped


def _ended(job: Json) -> str:
    """GitHub can give a skipped job an end that lies before its start."""
    return str(max(job.get("started_at") or "", job.get("completed_at") or ""))
