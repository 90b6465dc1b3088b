"""On a busy repository, reads a sample of the runs that passed, and infers the jobs of the others.

Listing a run's jobs costs a request, and five runs in six pass. Without their jobs, every rate would be too high.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby, pairwise

from failsig.inputs.values import nested
from failsig.providers.github.api import GitHub
from failsig.providers.github.jobs import PulledRun, RunReader
from failsig.providers.github.runs import attempt_of, created_at, is_on_trunk, passed_at_once
from failsig.providers.rest import Json
from failsig.records import FAILED_CONCLUSIONS, Job

# Up to here, reading every run costs no more than sampling costs at 500 a day.
_QUIET_RUNS_A_DAY = 150


def is_busy(listed: Sequence[Json]) -> bool:
    """`listed` comes newest first, here and below."""
    day = timedelta(days=1)
    # A listing leaves out the days that an earlier pull has done.
    days = sum(min((newer - older) / day, 1) for newer, older in pairwise(map(created_at, listed)))
    return len(listed) > _QUIET_RUNS_A_DAY * max(days, 1)


def replaced_runs(listed: Sequence[Json]) -> set[int]:
    """Those that were cancelled for a newer run on their branch. Their failures and passes are left out alike."""
    by_branch = defaultdict(list)
    for run in listed:
        by_branch[run["workflow_id"], nested(run, "head_repository", "id"), run["head_branch"]].append(run)
    return {
        run["id"]
        for runs in by_branch.values()
        for newer, run in pairwise(runs)
        if run["conclusion"] == "cancelled" and attempt_of(run) == 1 and _ended_after(run, created_at(newer))
    }


class Sample:
    """Offer it the new runs newest first. Of each kind it asks for the first and then every so many."""

    def __init__(self, github: GitHub, reader: RunReader, listed: Sequence[Json], new: Sequence[Json]) -> None:
        self._github, self._reader = github, reader
        telling = {*_beside_a_failure(listed), *_around_breakages([run for run in listed if is_on_trunk(github, run)])}
        self._ordinary = {run["id"]: self._kind(run) for run in new if passed_at_once(run) and run["id"] not in telling}
        # Half the square root of their number are read: 4 of a night's 50 runs, 11 of a fortnight's 500.
        self._steps = {kind: math.ceil(2 * math.sqrt(runs)) for kind, runs in Counter(self._ordinary.values()).items()}
        self._patterns: dict[object, PulledRun] = {}
        self._uses: Counter[object] = Counter()
        self._allowed_to_fail: set[str] = set()

    def infers(self, run: Json) -> bool:
        kind = self._ordinary.get(run["id"])
        return kind in self._patterns and self._uses[kind] < self._steps[kind]

    def learn(self, pulled: PulledRun) -> None:
        # Such a job's failures are seen only in the sample, so its passes must be counted only there too.
        self._allowed_to_fail.update(job.name for job in pulled.jobs if job.allowed_to_fail)
        if (kind := self._ordinary.get(pulled.run["id"])) is not None:
            self._patterns[kind], self._uses[kind] = pulled, 1

    def inferred_jobs(self, run: Json) -> list[Job]:
        """The passes of the last run that was read, moved to this one."""
        kind = self._ordinary[run["id"]]
        self._uses[kind] += 1
        pattern = self._patterns[kind]
        shift = created_at(run) - created_at(pattern.run)
        blank = self._reader.job({"id": 0, "name": "-", "conclusion": "success", "html_url": run.get("html_url")}, run)
        if not blank.pr_number:
            # The job may have been skipped here. On trunk, a false pass would make a breakage look like a flake.
            blank = replace(blank, head_sha="", head_branch="")
        return [
            replace(
                blank,
                id=f"inferred-{run['id']}-{number}",
                name=job.name,
                job_name=job.job_name,
                time=job.time and job.time + shift,
                completed_at=job.completed_at and job.completed_at + shift,
            )
            for number, job in enumerate(pattern.jobs)
            if job.conclusion == "success" and job.name not in self._allowed_to_fail
        ]

    def _kind(self, run: Json) -> object:
        return run["workflow_id"], run["event"], is_on_trunk(self._github, run)


def _ended_after(run: Json, moment: datetime) -> bool:
    return datetime.fromisoformat(run.get("updated_at") or run["created_at"]) >= moment


def _beside_a_failure(listed: Sequence[Json]) -> Iterator[int]:
    """A pass on a commit where the same workflow failed labels a flake, so it must be a real one."""
    failed = {(run["workflow_id"], run["head_sha"]) for run in listed if _is_red(run) or attempt_of(run) > 1}
    return (run["id"] for run in listed if (run["workflow_id"], run["head_sha"]) in failed)


def _around_breakages(trunk: Sequence[Json]) -> Iterator[int]:
    """The pass that ends each series of failures, and the last one before a series that was not over at once."""
    by_workflow = defaultdict(list)
    for run in trunk:
        if _is_red(run) or run["conclusion"] == "success":
            by_workflow[run["workflow_id"], run["head_branch"]].append(run)
    for runs in by_workflow.values():
        series = [list(alike) for _, alike in groupby(runs, _is_red)]
        for position, (newer, older) in enumerate(pairwise(series)):
            if _is_red(older[0]):
                yield newer[-1]["id"]
            elif len(newer) > 1 or position == 0:
                yield older[0]["id"]


def _is_red(run: Json) -> bool:
    return run["conclusion"] in FAILED_CONCLUSIONS
