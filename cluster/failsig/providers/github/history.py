"""`pull github`: the runs that are new since the last pull, those that teach most first."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice

from failsig.providers.github.api import GitHub
from failsig.providers.github.jobs import RunReader
from failsig.providers.github.runs import attempt_of, created_at, is_finished, is_wanted, run_pages, stamp
from failsig.providers.github.sampling import Sample, is_busy, replaced_runs
from failsig.providers.interface import Batch, Wanted, dated, value_of
from failsig.providers.job_logs import PassingLogs, Unreadable, is_final
from failsig.providers.rest import Json
from failsig.providers.transport import RemoteError

# GitHub has no filter for runs that were rerun, so they are listed again for this long: enough for a weekend.
_RERUN_WITHIN = timedelta(days=3)
# Runs are put in order a stretch at a time. Listing one takes at most these requests, and a tenth of the budget.
_PAGES_IN_A_STRETCH = 50
# On a busy repository, the files of all PRs would be a tenth of a first pull. Every night's new PRs get theirs.
_CHANGED_FILES_WITHIN = timedelta(days=10)
_PROGRESS_EVERY = 500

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
