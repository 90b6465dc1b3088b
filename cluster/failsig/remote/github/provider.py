"""GitHub Actions behind the providers' interface."""

import logging
import math
from collections.abc import Iterator, Mapping

from failsig.errors import InputError
from failsig.records import FAILED_CONCLUSIONS
from failsig.remote.github.api import PAGE_SIZE, GitHub, Json
from failsig.remote.github.commit import GitHubCommit
from failsig.remote.github.jobs import RunReader
from failsig.remote.github.pull_requests import PULL_REQUEST_EVENTS
from failsig.remote.github.runs import attempt_of, is_finished, is_wanted, run_pages
from failsig.remote.interface import Batch, CommitRuns, Provider, Wanted
from failsig.settings import Settings

_PROGRESS_EVERY = 100

logger = logging.getLogger("failsig")


class GitHubProvider(Provider):
    server: GitHub

    def __init__(self, project: str, settings: Settings, api_url: str | None, max_requests: int) -> None:
        self.server = GitHub(project, settings, api_url, max_requests)
        self.bookmark_prefix = f"github/{self.server.root.host}/{project.lower()}/"

    def history(self, wanted: Wanted, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
        """One batch for each run, newest first. A run's bookmark is the last attempt that is stored in full.

        Runs are listed again on every pull, because an old run can be rerun and GitHub has no filter for that.
        """
        github, prefix = self.server, self.bookmark_prefix
        if not github.has_token:
            logger.warning("With no token in GH_TOKEN or GITHUB_TOKEN, GitHub gives 60 requests an hour and no logs.")
        reader = RunReader(github, github.problems)
        pulled = 0
        for page, (runs, total) in enumerate(run_pages(github, wanted, github.problems)):
            known = {run["id"]: int(bookmarks.get(f"{prefix}{run['id']}", 0)) for run in runs}
            new = [run for run in runs if is_wanted(run, wanted) and attempt_of(run) > known[run["id"]]]
            if page == 0 and runs:
                _estimate(github, runs, new, total)
            for run in new:
                if self.is_one_change(wanted) and not is_finished(run):
                    github.problems.note(f"Run {run['id']} has not finished, so some of its jobs are missing.")
                if run["conclusion"] in ("skipped", "action_required") and attempt_of(run) == 1:
                    continue
                result = reader.read(run, known[run["id"]])
                yield Batch(result.jobs, {f"{prefix}{run['id']}": str(attempt_of(run))} if result.settled else {})
                if (pulled := pulled + 1) % _PROGRESS_EVERY == 0:
                    logger.info("Pulled %d runs, back to %s, in %d requests.", pulled, run["created_at"], github.spent)

    def commit(self, sha: str, *, to_write: bool) -> CommitRuns:
        if to_write and not self.server.has_token:
            raise InputError("publishing needs a token in GH_TOKEN or GITHUB_TOKEN")
        return GitHubCommit(self.server, sha)


connect = GitHubProvider


def _estimate(github: GitHub, runs: list[Json], new: list[Json], total: int) -> None:
    """Takes the first page as typical, since listing all runs first could use up the budget."""
    requests = sum(map(_least_requests, new)) * total / len(runs) + math.ceil(total / PAGE_SIZE)
    logger.info(
        "Runs that match: %s. New among the newest %d: %d. At that rate the pull takes about %s requests; "
        "it stops at %s.",
        *(f"{total:,}", len(runs), len(new), f"{math.ceil(requests):,}", f"{github.limit:,}"),
    )


def _least_requests(run: Json) -> int:
    """One for its jobs, one log for each failed attempt, and one to find its PR."""
    logs = attempt_of(run) - 1 + (run["conclusion"] in FAILED_CONCLUSIONS)
    return 1 + int(logs) + (run["event"] in PULL_REQUEST_EVENTS and not run.get("pull_requests"))
