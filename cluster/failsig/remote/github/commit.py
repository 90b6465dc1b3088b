"""One commit: the jobs of all its workflows, what trunk has done since the model, its status and its comment."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, timedelta

from failsig.errors import InputError
from failsig.readers.values import nested
from failsig.records import Job, Link
from failsig.remote.github.api import GitHub, Json
from failsig.remote.github.comment import put_comment
from failsig.remote.github.jobs import RunReader
from failsig.remote.github.pull_requests import is_head_of
from failsig.remote.github.reruns import request_reruns
from failsig.remote.github.runs import created_at, is_finished, list_runs
from failsig.remote.interface import STATUS_NAME, Wanted
from failsig.remote.transport import BudgetSpentError
from failsig.support.problems import Problems

# The example workflow listens for these. To wait for a run of any other would leave the status pending for good.
SCORED_EVENTS = frozenset({"pull_request", "pull_request_target", "push", "merge_group"})

# A run that began this long before the model's newest job may still have been going when the model was built.
_LONGEST_RUN = timedelta(hours=6)
_WITHOUT_MODEL = timedelta(days=1)


class GitHubCommit:
    def __init__(self, github: GitHub, sha: str) -> None:
        self._github, self._sha = github, sha
        latest: dict[tuple[object, ...], Json] = {}
        for run in sorted(list_runs(github, Wanted(sha=sha), github.problems), key=lambda run: run["id"]):
            # Reopening a PR starts a new run of each workflow. A skipped one, or another branch's, replaces nothing.
            if run["event"] in SCORED_EVENTS:
                latest[run["workflow_id"], _trigger(run), run["conclusion"] == "skipped"] = run
        if not latest:
            raise InputError(f"{github.repo} has no workflow runs for {sha}; give a PR's head commit, not its merge")
        reader = RunReader(github, github.problems)
        self._runs = [reader.read(run) for run in latest.values()]
        by_trigger: defaultdict[tuple[object, ...], list[Job]] = defaultdict(list)
        for pulled in self._runs:
            by_trigger[_trigger(pulled.run)] += pulled.jobs
        self.jobs_by_trigger = list(by_trigger.values())
        self.unfinished = [Link(run["name"], run["html_url"]) for run in latest.values() if not is_finished(run)]
        heads = [
            pull for run in latest.values() if (pull := reader.pull_requests.of_run(run)) and is_head_of(pull, run)
        ]
        self.pull_requests = sorted({pull["number"] for pull in heads if not pull.get("closed_at")})

    def trunk(self, model_time: datetime | None) -> list[Job]:
        """Trunk's jobs in the workflows that did not pass on the commit, as far as the budget allows."""
        red = [pulled.run for pulled in self._runs if any(job.failed or job.cancelled for job in pulled.jobs)]
        if not red:
            return []
        since = model_time - _LONGEST_RUN if model_time else min(map(created_at, red)) - _WITHOUT_MODEL
        bases = sorted({job.base_sha for pulled in self._runs for job in pulled.jobs if job.base_sha})
        searches = [Wanted(sha=base) for base in bases]
        searches += [Wanted(since, branch) for branch in self._github.settings.trunk_branches]
        # A gap in trunk's jobs hides none of the commit's failures, so it must not mark the input as incomplete.
        notes = Problems()
        reader = RunReader(self._github, notes)
        jobs: list[Job] = []
        try:
            for run in _trunk_runs(self._github, searches, notes):
                if run["head_sha"] != self._sha and any(_same_workflow(run, other) for other in red):
                    jobs += reader.read(run).jobs
        except BudgetSpentError:
            remedy = "Raise --max-requests, or build the model more often"
            self._github.problems.note(f"Only trunk's newest runs were read. {remedy}.")
        return jobs

    def rerun(self, job_ids: Collection[int | str], budget: int, refusals: Problems) -> int:
        return request_reruns(self._github, self._runs, job_ids, budget, refusals)

    def set_status(self, state: str, description: str) -> None:
        status = {"context": STATUS_NAME, "state": state, "description": description}
        this_run = [os.environ.get(name, "") for name in ("GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID")]
        link = {"target_url": "{}/{}/actions/runs/{}".format(*this_run)} if all(this_run) else {}
        self._github.request("POST", self._github.url(f"statuses/{self._sha}"), status | link)

    def put_comment(self, pull_request: int, markdown: str, *, create: bool) -> None:
        put_comment(self._github, pull_request, markdown, create=create)


def _trunk_runs(github: GitHub, searches: Sequence[Wanted], notes: Problems) -> Iterator[Json]:
    seen: set[int] = set()
    for run in (run for search in searches for run in list_runs(github, search, notes)):
        own = nested(run, "head_repository", "id") == nested(run, "repository", "id")
        on_trunk = own and run["head_branch"] in github.settings.trunk_branches and "pull_request" not in run["event"]
        if on_trunk and run["id"] not in seen:
            seen.add(run["id"])
            yield run


def _trigger(run: Json) -> tuple[object, ...]:
    return run["event"], nested(run, "head_repository", "id"), run["head_branch"]


def _same_workflow(one: Json, other: Json) -> bool:
    return bool(one["workflow_id"] == other["workflow_id"] or one["name"] == other["name"])
