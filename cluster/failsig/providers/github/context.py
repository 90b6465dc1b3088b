"""What else has run that bears on a commit's failures, in as few requests as will do."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from failsig.inputs.values import nested
from failsig.providers.github.api import GitHub
from failsig.providers.github.jobs import RunReader
from failsig.providers.github.runs import is_finished, is_on_trunk, newest_runs, passed_at_once, runs_of_commit, stamp
from failsig.providers.job_logs import like
from failsig.providers.rest import Json
from failsig.providers.transport import BudgetSpentError
from failsig.records import Job

# Enough to reach past the runs that are still going, and past forks that call their branch main.
_RUNS_LISTED = 30


def read_trunk(github: GitHub, red: Sequence[Json], failed: Sequence[Job]) -> list[Job]:
    """`red` are the runs of the jobs `failed`. Only the logs of jobs of the same names are read."""
    reader, jobs, seen = RunReader(github), [], {run["id"] for run in red}
    try:
        for run in _trunk_runs(github, red, {job.base_sha for job in failed}):
            if run["id"] not in seen and run["head_sha"] != red[0]["head_sha"]:
                seen.add(run["id"])
                jobs += reader.read(run, needs_log=like(failed)).jobs
    except BudgetSpentError:
        github.problems.note("Not all of trunk's runs that bear on this commit were read. Raise --max-requests.")
        # A failure without the pass that followed it would excuse too much.
        return []
    return jobs


def read_other_failures(github: GitHub, red: Json, failed: Sequence[Job], since: datetime) -> Iterator[list[Job]]:
    """In the workflow of the run `red`."""
    reader, seen = RunReader(github), {_branch(red)}
    for run in newest_runs(github, red, _RUNS_LISTED, status="failure", created=f">={stamp(since)}"):
        if _branch(run) not in seen:
            seen.add(_branch(run))
            yield reader.read(run, needs_log=like(failed)).jobs


def _branch(run: Json) -> tuple[object, object]:
    return nested(run, "head_repository", "id"), run["head_branch"]


def _trunk_runs(github: GitHub, red: Sequence[Json], bases: set[str]) -> Iterator[Json]:
    """With a base, trunk excuses only what failed on that very commit. Without one, what fails on it now."""
    at_base = [run for base in sorted(bases - {""}) for run in runs_of_commit(github, base) if is_on_trunk(github, run)]
    for workflow_id, example in {run["workflow_id"]: run for run in red}.items():
        broken = [run for run in at_base if run["workflow_id"] == workflow_id and not passed_at_once(run)]
        yield from broken
        if broken or "" in bases:
            yield from _newest_finished(github, example)


def _newest_finished(github: GitHub, example: Json) -> Iterator[Json]:
    for branch in github.settings.trunk_branches:
        for run in newest_runs(github, example, _RUNS_LISTED, branch=branch):
            if is_on_trunk(github, run) and is_finished(run) and run["conclusion"] not in ("cancelled", "skipped"):
                yield run
                return
