"""Reruns the jobs that are worth it, once each. It keeps no state: the commit's attempts show what was rerun."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from failsig.providers.github.api import GitHub
from failsig.providers.github.jobs import NOT_PASSED, PulledRun, execution_key, executions, latest_executions
from failsig.providers.github.runs import attempt_of, is_finished
from failsig.providers.rest import Json
from failsig.providers.transport import RemoteError
from failsig.support.problems import Problems


def _plan(runs: Sequence[PulledRun], worth_it: Collection[int | str], budget: int) -> Iterator[tuple[str, int]]:
    """Paths, with how many jobs each reruns: one at most for each run, since a run that is going takes no more.

    `budget` is the number of jobs that may be rerun on this commit, by failsig or by anyone.
    """
    left = budget - sum(times - 1 for pulled in runs for times in _times_run(pulled).values())
    for pulled in runs:
        # Someone meant a cancelled run to stop.
        if not is_finished(pulled.run) or pulled.run["conclusion"] == "cancelled":
            continue
        red, times_run = _red_jobs(pulled), _times_run(pulled)
        wanted = [job for job in red if job["id"] in worth_it and times_run[job["name"]] == 1]
        if not wanted or left < 1:
            continue
        if len(wanted) == len(red) <= left:
            path, jobs = f"actions/runs/{pulled.run['id']}/rerun-failed-jobs", len(wanted)
        else:
            path, jobs = f"actions/jobs/{_current_id(wanted[0], pulled)}/rerun", 1
        left -= jobs
        yield path, jobs


def request_reruns(
    github: GitHub, runs: Sequence[PulledRun], worth_it: Collection[int | str], budget: int, problems: Problems
) -> int:
    """How many jobs GitHub agreed to rerun. A refusal must not cost the PR its comment."""
    started = 0
    for path, jobs in _plan(runs, worth_it, budget):
        try:
            github.create(path)
            started += jobs
        except RemoteError as error:
            problems.note(f"A rerun did not start (it needs the permission actions: write): {error}.")
    return started


def _times_run(pulled: PulledRun) -> Counter[str]:
    ran = {(job["name"], attempt_of(job)) for job in executions(pulled.listed) if job["conclusion"] != "skipped"}
    return Counter(name for name, _ in ran)


def _red_jobs(pulled: PulledRun) -> list[Json]:
    """Latest attempts only. The first to fail comes first, since rerunning it also reruns the jobs that need it."""
    red = [job for job in latest_executions(pulled.listed) if job["conclusion"] in NOT_PASSED]
    return sorted(red, key=lambda job: (job["conclusion"] == "cancelled", job["completed_at"] or "", job["id"]))


def _current_id(job: Json, pulled: PulledRun) -> int:
    """GitHub reruns only jobs of the current attempt, where this one may be a copy."""
    copies = [other for other in pulled.listed if execution_key(other) == execution_key(job)]
    return int(max([job, *copies], key=attempt_of)["id"])
