"""One commit: the runs of all its workflows, what else bears on them, its status and its comment."""

import os
import re
import time
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from urllib.parse import quote

from failsig.errors import InputError
from failsig.inputs.values import nested
from failsig.providers.github.api import GitHub
from failsig.providers.github.jobs import NOT_PASSED, PulledRun, RunReader, execution_key, executions, latest_executions
from failsig.providers.github.pull_requests import is_head_of, paths_of
from failsig.providers.github.runs import (
    attempt_of,
    created_at,
    is_finished,
    is_on_trunk,
    is_scoring,
    newest_runs,
    passed_at_once,
    runs_of_commit,
    stamp,
)
from failsig.providers.github.skipped import jobs_for_the_gate, skipped_for_a_draft
from failsig.providers.interface import CORRECTION_WORD
from failsig.providers.job_logs import same_job_as
from failsig.providers.rest import Json
from failsig.providers.transport import RemoteError
from failsig.records import Job, Link
from failsig.support.problems import Problems

# The example workflow listens for these. To wait for a run of any other would leave the status pending for good.
SCORED_EVENTS = frozenset({"pull_request", "pull_request_target", "push", "merge_group"})

_SECONDS_FOR_RUNS_TO_APPEAR = 60
_WAITS_FOR_MERGEABLE = (2, 5, 10, 20, 0)
_SKIP_INSTRUCTION = re.compile(r"(?im)\[(?:skip ci|ci skip|no ci|skip actions|actions skip)\]|^skip-checks: ?true")
# Enough to reach past the runs that are still going, and past forks that call their branch main.
_RUNS_LISTED = 30


class GitHubCommit:
    how_to_correct = f"someone with write access can comment `{CORRECTION_WORD} {{}}`"

    def __init__(self, github: GitHub, sha: str) -> None:
        self._github, self._sha, self._reader = github, sha, RunReader(github)
        self._pulled: list[PulledRun] = []
        listed = runs_of_commit(github, sha)
        self._runs = _current(listed)
        self.unfinished: list[Link] = []
        if not self._runs:
            self._without_runs(listed)
        if self._runs:
            pull_of = self._reader.pull_requests.of_run
            heads = [pull for run in self._runs if (pull := pull_of(run)) and is_head_of(pull, run)]
            self.pull_requests = sorted({pull["number"] for pull in heads if not pull.get("closed_at")})
            self.unfinished = [Link(run["name"], run["html_url"]) for run in self._runs if not is_finished(run)]

    def jobs_by_trigger(self) -> list[list[Job]]:
        """Nothing in a run that passed can block, so its jobs are not asked for."""
        reader = self._reader
        by_trigger: defaultdict[tuple[object, ...], list[Job]] = defaultdict(list)
        self._pulled = [reader.read(run) for run in self._runs if run["conclusion"] not in ("success", "skipped")]
        for pulled in self._pulled:
            jobs = reader.with_changed_files(jobs_for_the_gate(reader, pulled))
            if any(job.failures and not job.pr_number for job in jobs):
                files = self._files_beside_trunk()
                jobs = [replace(job, changed_files=files) for job in jobs]
            by_trigger[_trigger(pulled.run)] += jobs
        return list(by_trigger.values())

    def not_tested(self) -> list[Link]:
        return [link for number in self.pull_requests for link in skipped_for_a_draft(self._reader, self._runs, number)]

    def trunk(self, failed: Sequence[Job]) -> Iterator[Job]:
        runs = _trunk_runs(self._github, self._runs_of(failed), {job.base_sha for job in failed})
        for run in {run["id"]: run for run in runs if run["head_sha"] != self._sha}.values():
            yield from self._reader.read(run, needs_log=same_job_as(failed)).jobs

    def other_failed_changes(self, failed: Sequence[Job], since: datetime) -> Iterator[list[Job]]:
        red = self._runs_of(failed)[0]
        seen = {_trigger(red)[1:]}
        for run in newest_runs(self._github, red, _RUNS_LISTED, status="failure", created=f">={stamp(since)}"):
            if (branch := _trigger(run)[1:]) not in seen:
                seen.add(branch)
                yield self._reader.read(run, needs_log=same_job_as(failed)).jobs

    def rerun(self, job_ids: Collection[int | str], budget: int, refusals: Problems) -> int:
        # The jobs of a run that has passed are not read, so each of its reruns counts as one job.
        used = sum(attempt_of(run) - 1 for run in self._runs if run["conclusion"] == "success")
        return request_reruns(self._github, self._pulled, job_ids, budget - used, refusals)

    def set_status(self, state: str, description: str) -> None:
        # GitHub refuses a character above U+FFFF here, such as an emoji in a workflow's name.
        description = " ".join(re.sub("[\U00010000-\U0010ffff]", "", description).split())
        status = {"context": "failsig", "state": state, "description": description}
        this_run = [os.environ.get(name, "") for name in ("GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID")]
        link = {"target_url": "{}/{}/actions/runs/{}".format(*this_run)} if all(this_run) else {}
        self._github.request("POST", self._github.url(f"statuses/{self._sha}"), status | link)

    def put_comment(self, pull_request: int, markdown: str, *, create: bool) -> None:
        path = f"issues/{pull_request}/comments"
        self._github.put_comment(path, markdown, ("PATCH", "issues/comments"), create=create)

    def _runs_of(self, jobs: Sequence[Job]) -> list[Json]:
        return [run for run in self._runs if any(str(job.workflow_id) == str(run["id"]) for job in jobs)]

    def _files_beside_trunk(self) -> tuple[str, ...]:
        """For a branch that has no PR yet. GitHub gives the first 300."""
        for branch in self._github.settings.trunk_branches:
            try:
                return paths_of(self._github.get(f"compare/{quote(branch)}...{self._sha}", per_page="1")["files"])
            except RemoteError as error:
                if error.status != 404:
                    raise
        return ()

    def _without_runs(self, listed: Sequence[Json]) -> None:
        """Path filters can leave a PR nothing to run, and it must get its status. Other causes must not pass."""
        github, pulls = self._github, self._reader.pull_requests
        found = [pull for run in listed if (pull := pulls.of_run(run))] or pulls.of_commit(self._sha)
        numbers = sorted({pull["number"] for pull in found if nested(pull, "head", "sha") == self._sha})
        if not numbers:
            hint = "give a PR's head commit, not its merge commit"
            raise InputError(f"{github.repo} has no workflow runs for {self._sha}; {hint}")
        pushed = max(map(created_at, listed), default=datetime.now(UTC))
        time.sleep(max(_SECONDS_FOR_RUNS_TO_APPEAR - (datetime.now(UTC) - pushed).total_seconds(), 0))
        self._runs = _current(runs_of_commit(github, self._sha))
        details = [_with_mergeable(github, number) for number in numbers]
        self.pull_requests = [pull["number"] for pull in details if not pull.get("closed_at")]
        if any(pull.get("mergeable") is not True for pull in details):
            self.unfinished = [Link("the workflows, which do not start while the PR cannot be merged", "")]
        elif _SKIP_INSTRUCTION.search(github.get(f"git/commits/{self._sha}")["message"]):
            self.unfinished = [Link("the workflows, which the commit's message skips", "")]


def _with_mergeable(github: GitHub, number: int) -> Json:
    """GitHub works out whether a PR can be merged only once it is asked, and says null meanwhile."""
    for seconds in _WAITS_FOR_MERGEABLE:
        if (pull := github.get(f"pulls/{number}")).get("mergeable") is not None or pull.get("closed_at"):
            break
        time.sleep(seconds)
    return pull


def _current(listed: Sequence[Json]) -> list[Json]:
    """The runs that count. Reopening a PR starts a new run of each workflow; a skipped one replaces nothing."""
    runs = [run for run in listed if run["event"] in SCORED_EVENTS and not is_scoring(run)]
    latest = {(run["workflow_id"], _trigger(run), run["conclusion"] == "skipped"): run for run in runs}
    return [run for run in latest.values() if not any(_replaces(other, run) for other in latest.values())]


def _replaces(other: Json, run: Json) -> bool:
    """As when a push and its PR share a concurrency group, so that the later run cancels the earlier."""
    alike = other["workflow_id"] == run["workflow_id"] and _trigger(other)[1:] == _trigger(run)[1:]
    goes_on = other["conclusion"] not in ("cancelled", "skipped")
    return run["conclusion"] == "cancelled" and alike and goes_on and created_at(other) >= created_at(run)


def _trigger(run: Json) -> tuple[object, ...]:
    return run["event"], nested(run, "head_repository", "id"), run["head_branch"]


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


def _plan_reruns(runs: Sequence[PulledRun], worth_it: Collection[int | str], budget: int) -> Iterator[tuple[str, int]]:
    """Paths, with how many jobs each reruns: one at most for each run, since a run that is going takes no more.

    It keeps no state, since the commit's attempts show what was rerun.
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
    for path, jobs in _plan_reruns(runs, worth_it, budget):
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
