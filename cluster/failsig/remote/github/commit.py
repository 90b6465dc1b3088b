"""Gathers what scoring one commit needs: the jobs of all its workflows, and what trunk has done since the model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from failsig.errors import InputError
from failsig.readers.values import nested
from failsig.records import Job
from failsig.remote.budget import BudgetSpentError
from failsig.remote.github.api import GitHub, Json
from failsig.remote.github.jobs import PulledRun, RunReader
from failsig.remote.github.pull_requests import is_head_of
from failsig.remote.github.runs import RunFilter, created_at, is_finished, list_runs
from failsig.settings import Settings
from failsig.support.problems import Problems

# The example workflow listens for these. To wait for a run of any other would leave the status pending for good.
SCORED_EVENTS = frozenset({"pull_request", "pull_request_target", "push", "merge_group"})

# A run that began this long before the model's newest job may still have been going when the model was built.
_LONGEST_RUN = timedelta(hours=6)
_WITHOUT_MODEL = timedelta(days=1)


@dataclass(frozen=True)
class Commit:
    sha: str
    runs: tuple[PulledRun, ...]
    pull_requests: tuple[int, ...]
    """The open PRs whose head it still is."""

    @property
    def jobs(self) -> list[Job]:
        return [job for pulled in self.runs for job in pulled.jobs]

    @property
    def jobs_by_trigger(self) -> list[list[Job]]:
        """A push and a PR run jobs of the same names on different code, so neither is the other's rerun."""
        jobs: defaultdict[tuple[object, ...], list[Job]] = defaultdict(list)
        for pulled in self.runs:
            jobs[_trigger(pulled.run)] += pulled.jobs
        return list(jobs.values())

    @property
    def unfinished(self) -> list[Json]:
        return [pulled.run for pulled in self.runs if not is_finished(pulled.run)]


def read_commit(github: GitHub, sha: str, settings: Settings, problems: Problems) -> Commit:
    latest: dict[tuple[object, ...], Json] = {}
    for run in sorted(list_runs(github, RunFilter(sha=sha), problems), key=lambda run: run["id"]):
        # Reopening a PR starts a new run of each workflow. A skipped one, or one for another branch, replaces nothing.
        if run["event"] in SCORED_EVENTS:
            latest[run["workflow_id"], _trigger(run), run["conclusion"] == "skipped"] = run
    if not latest:
        raise InputError(f"{github.repo} has no workflow runs for {sha}; give a PR's head commit, not its merge commit")
    reader = RunReader(github, settings, problems)
    runs = tuple(reader.read(run) for run in latest.values())
    numbers = {
        pull["number"]
        for run in latest.values()
        if (pull := reader.pull_requests.of_run(run)) and is_head_of(pull, run) and not pull.get("closed_at")
    }
    return Commit(sha, runs, tuple(sorted(numbers)))


def read_trunk(
    github: GitHub, commit: Commit, model_time: datetime | None, settings: Settings, problems: Problems
) -> list[Job]:
    """Trunk's jobs in the workflows that did not pass on the commit, as far as the budget allows."""
    red = [pulled.run for pulled in commit.runs if any(job.failed or job.cancelled for job in pulled.jobs)]
    if not red:
        return []
    since = model_time - _LONGEST_RUN if model_time else min(map(created_at, red)) - _WITHOUT_MODEL
    bases = sorted({job.base_sha for job in commit.jobs if job.base_sha})
    searches = [RunFilter(sha=base) for base in bases]
    searches += [RunFilter(since=since, branch=branch) for branch in settings.trunk_branches]
    # A gap in trunk's jobs hides none of the commit's failures, so it must not mark the input as incomplete.
    notes = Problems()
    reader = RunReader(github, settings, notes)
    jobs: list[Job] = []
    try:
        for run in _trunk_runs(github, searches, settings, notes):
            if run["head_sha"] != commit.sha and any(_same_workflow(run, other) for other in red):
                jobs += reader.read(run).jobs
    except BudgetSpentError:
        problems.note("Only trunk's newest runs were read. Raise --max-requests, or build the model more often.")
    return jobs


def _trunk_runs(github: GitHub, searches: Sequence[RunFilter], settings: Settings, notes: Problems) -> Iterator[Json]:
    seen: set[int] = set()
    for search in searches:
        for run in list_runs(github, search, notes):
            own = nested(run, "head_repository", "id") == nested(run, "repository", "id")
            on_trunk = own and run["head_branch"] in settings.trunk_branches and "pull_request" not in run["event"]
            if on_trunk and run["id"] not in seen:
                seen.add(run["id"])
                yield run


def _trigger(run: Json) -> tuple[object, ...]:
    return run["event"], nested(run, "head_repository", "id"), run["head_branch"]


def _same_workflow(one: Json, other: Json) -> bool:
    return bool(one["workflow_id"] == other["workflow_id"] or one["name"] == other["name"])
