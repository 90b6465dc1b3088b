"""`pull github`: the runs that are new since the last pull, newest first."""

import logging
import math
from collections.abc import Iterator, Mapping

from failsig.records import FAILED_CONCLUSIONS
from failsig.remote.github.api import PAGE_SIZE, GitHub, Json
from failsig.remote.github.jobs import RunReader
from failsig.remote.github.pull_requests import PULL_REQUEST_EVENTS
from failsig.remote.github.runs import RunFilter, attempt_of, is_finished, run_pages
from failsig.settings import Settings
from failsig.support.problems import Problems
from failsig.sync.destinations import Batch

_PROGRESS_EVERY = 100

logger = logging.getLogger("failsig")


def bookmark_prefix(github: GitHub) -> str:
    return f"github/{github.root.host}/{github.repo.lower()}/"


def pull_github(
    github: GitHub, wanted: RunFilter, bookmarks: Mapping[str, str], settings: Settings, problems: Problems
) -> Iterator[Batch]:
    """One batch for each run. A run's bookmark is the last attempt that is stored in full.

    Runs are listed again on every pull, because an old run can be rerun and GitHub has no filter for that.
    """
    prefix = bookmark_prefix(github)
    reader = RunReader(github, settings, problems)

    def known_attempts(run: Json) -> int:
        return int(bookmarks.get(f"{prefix}{run['id']}", 0))

    pulled = 0
    for page, (runs, total) in enumerate(run_pages(github, wanted, problems)):
        new = [run for run in runs if wanted.wants(run) and attempt_of(run) > known_attempts(run)]
        if page == 0:
            _estimate(github, runs, new, total)
        for run in new:
            if (wanted.sha or wanted.run) and not is_finished(run):
                problems.note(f"Run {run['id']} has not finished, so some of its jobs are missing.")
            if run["conclusion"] in ("skipped", "action_required") and attempt_of(run) == 1:
                continue
            result = reader.read(run, known_attempts(run))
            yield Batch(result.jobs, {f"{prefix}{run['id']}": str(attempt_of(run))} if result.settled else {})
            if (pulled := pulled + 1) % _PROGRESS_EVERY == 0:
                logger.info(
                    "Pulled %d runs, back to %s, in %d requests.", pulled, run["created_at"], github.budget.spent
                )


def _estimate(github: GitHub, runs: list[Json], new: list[Json], total: int) -> None:
    """Takes the first page as typical, since listing all runs first could use up the budget."""
    if not runs:
        return
    requests = sum(map(_least_requests, new)) * total / len(runs) + math.ceil(total / PAGE_SIZE)
    logger.info(
        "Runs that match: %s. New among the newest %d: %d. At that rate the pull takes about %s requests; "
        "it stops at %s.",
        *(f"{total:,}", len(runs), len(new), f"{math.ceil(requests):,}", f"{github.budget.limit:,}"),
    )


def _least_requests(run: Json) -> int:
    """One for its jobs, one log for each failed attempt, and one to find its PR."""
    logs = attempt_of(run) - 1 + (run["conclusion"] in FAILED_CONCLUSIONS)
    return 1 + int(logs) + (run["event"] in PULL_REQUEST_EVENTS and not run.get("pull_requests"))
