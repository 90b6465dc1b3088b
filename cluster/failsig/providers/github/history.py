"""`pull github`: the runs that are new since the last pull, those that teach most first.

Listing a run's jobs costs a request, and five runs in six pass. So on a busy repository it reads a sample of the runs
that passed, and infers the jobs of the others. Without those, every rate would be too high.
"""

from __future__ import annotations

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import groupby, islice, pairwise

from failsig.inputs.values import nested
from failsig.providers.github.api import GitHub
from failsig.providers.github.jobs import PulledRun, RunReader
from failsig.providers.github.runs import (
    attempt_of,
    created_at,
    is_finished,
    is_on_trunk,
    is_wanted,
    passed_at_once,
    run_pages,
    stamp,
)
from failsig.providers.interface import Batch, Wanted, dated, value_of
from failsig.providers.job_logs import PassingLogs, Unreadable, is_final
from failsig.providers.rest import Json
from failsig.providers.transport import RemoteError
from failsig.records import FAILED_CONCLUSIONS, Job

# GitHub has no filter for runs that were rerun, so they are listed again for this long: enough for a weekend.
_RERUN_WITHIN = timedelta(days=3)
# Runs are put in order a stretch at a time. Listing one takes at most these requests, and a tenth of the budget.
_PAGES_IN_A_STRETCH = 50
# On a busy repository, the files of all PRs would be a tenth of a first pull. Every night's new PRs get theirs.
_CHANGED_FILES_WITHIN = timedelta(days=10)
_PROGRESS_EVERY = 500

# Up to here, reading every run costs no more than sampling costs at 500 a day.
_QUIET_RUNS_A_DAY = 150

logger = logging.getLogger("failsig")


class RunPuller:
    """A run's bookmark is its last attempt that is stored in full. One more bookmark gives the span that is done."""

    def __init__(self, github: GitHub, wanted: Wanted, prefix: str, bookmarks: Mapping[str, str]) -> None:
        self._github, self._wanted, self._prefix, self._bookmarks = github, wanted, prefix, bookmarks
        self._one_change = bool(wanted.run or wanted.sha)
        self._reader = RunReader(github, for_history=not self._one_change)
        self._passing_logs = PassingLogs(github, prefix, bookmarks)
        self._began = self._done_until = datetime.now(UTC)
        self._unreadable = Unreadable(github, self._one_change)
        self._pulled = 0

    def batches(self) -> Iterator[Batch]:
        key = f"{self._prefix}done/{self._wanted.branch or ''}/{self._wanted.workflow or ''}"
        done = [] if self._one_change else list(map(datetime.fromisoformat, self._bookmarks.get(key, "").split()))
        pages = run_pages(self._github, self._wanted, (done[0], done[1] - _RERUN_WITHIN) if done else None)
        size = max(1, min(_PAGES_IN_A_STRETCH, self._github.limit // 10))
        while stretch := list(islice(pages, size)):
            listed = [run for runs, _ in stretch for run in runs]
            yield from self._batches_of([run for run in listed if is_wanted(run, self._wanted)])
            if listed and not self._one_change:
                oldest = created_at(listed[-1])
                oldest = min(oldest, done[0]) if done and oldest <= done[1] else oldest
                yield Batch([], {key: f"{stamp(oldest)} {stamp(self._done_until)}"})

    def _batches_of(self, listed: Sequence[Json]) -> Iterator[Batch]:
        new = [run for run in listed if attempt_of(run) > self._known_attempts(run) and self._has_jobs(run)]
        sampled = is_busy(listed) and not (self._wanted.every_run or self._one_change)
        if sampled:
            replaced = replaced_runs(listed)
            new = _most_telling_first([run for run in new if run["id"] not in replaced])
        if new:
            how = " Of those that passed, a sample is read." * sampled
            oldest = listed[-1]["created_at"]
            logger.info("Runs back to %s: %d, of which %d are new.%s", oldest, len(listed), len(new), how)
        sample = Sample(self._github, self._reader, listed, new if sampled else ())
        inferred = Batch([], {})
        for run in new:
            if sample.infers(run):
                jobs = [*inferred.jobs, *sample.inferred_jobs(run)]
                inferred = Batch(jobs, inferred.bookmarks | self._bookmark(run))
                continue
            if inferred.bookmarks:
                yield inferred
                inferred = Batch([], {})
            yield from self._read(run, sample, not sampled or self._began - created_at(run) < _CHANGED_FILES_WITHIN)
        if inferred.bookmarks:
            yield inferred

    def _has_jobs(self, run: Json) -> bool:
        if self._one_change and not is_finished(run):
            self._github.problems.note(f"Run {run['id']} has not finished, so some of its jobs are missing.")
        return run["conclusion"] not in ("skipped", "action_required") or attempt_of(run) > 1

    def _read(self, run: Json, sample: Sample, with_files: bool) -> Iterator[Batch]:
        try:
            pulled = self._reader.read(run, self._known_attempts(run))
            jobs = self._reader.with_changed_files(pulled.jobs) if with_files else pulled.jobs
        except RemoteError as error:
            self._unreadable.leave_out(f"Run {run['id']}", error)
            if not is_final(error):
                self._ask_again(run)
            return
        self._unreadable.reset()
        sample.learn(pulled)
        if not pulled.has_logs:
            self._ask_again(run)
        batch = Batch(jobs, self._bookmark(run) if pulled.has_logs and is_finished(run) else {})
        yield batch if self._one_change else self._passing_logs.added_to(batch)
        self._pulled += 1
        if self._pulled % _PROGRESS_EVERY == 0:
            logger.info("Read %d runs, in %d requests.", self._pulled, self._github.spent)

    def _ask_again(self, run: Json) -> None:
        self._done_until = min(self._done_until, created_at(run))

    def _known_attempts(self, run: Json) -> int:
        return int(value_of(self._bookmarks.get(f"{self._prefix}{run['id']}")) or 0)

    def _bookmark(self, run: Json) -> dict[str, str]:
        return {f"{self._prefix}{run['id']}": dated(attempt_of(run), created_at(run))}


def _most_telling_first(runs: Sequence[Json]) -> list[Json]:
    """Reruns label the flakes, passes keep their rates true, and the last day shows what is broken now.

    Older failures that nobody reran cost the most and can wait.
    """
    last_day = created_at(runs[0]) - timedelta(days=1) if runs else datetime.now(UTC)

    def can_wait(run: Json) -> bool:
        return attempt_of(run) == 1 and run["conclusion"] != "success" and created_at(run) < last_day

    return sorted(runs, key=can_wait)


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
