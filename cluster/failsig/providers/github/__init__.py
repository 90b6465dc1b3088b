"""GitHub Actions behind the providers' interface."""

import logging
from collections.abc import Callable, Iterator, Mapping

from failsig.errors import InputError
from failsig.providers.github import artifacts, issues
from failsig.providers.github.api import GitHub
from failsig.providers.github.commit import GitHubCommit
from failsig.providers.github.history import RunPuller
from failsig.providers.github.jobs import RunReader
from failsig.providers.github.runs import is_wanted
from failsig.providers.interface import Batch, CommitRuns, CorrectionRequest, Files, Provider, Tracker, Wanted
from failsig.providers.job_logs import with_ending, with_log
from failsig.providers.transport import RemoteError
from failsig.records import Job
from failsig.settings import Settings

logger = logging.getLogger("failsig")


class GitHubProvider(Provider):
    server: GitHub
    options = ("branch", "workflow", "run", "sha", "every_run", "run_records")

    def __init__(self, project: str, settings: Settings, api_url: str | None, max_requests: int | None) -> None:
        self.server = GitHub(project, settings, api_url, max_requests or 900)
        self.bookmark_prefix = f"github/{self.server.root.host}/{project.lower()}/"

    def history(self, wanted: Wanted, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
        if not self.server.has_token:
            logger.warning("With no token in GH_TOKEN or GITHUB_TOKEN, GitHub gives 60 requests an hour and no logs.")
        if wanted.run_records and wanted.since:
            # First, since each of them is a label.
            yield from artifacts.run_records(self.server, wanted.since, self.bookmark_prefix, bookmarks)
        yield from RunPuller(self.server, wanted, self.bookmark_prefix, bookmarks).batches()

    def completed(self, job: Job) -> Job:
        if not isinstance(job.id, int):
            raise InputError(f"the id of a GitHub job is a number, not {job.id!r}")
        github, reader = self.server, RunReader(self.server)
        listed = github.get(f"actions/jobs/{job.id}")
        run = github.get(f"actions/runs/{listed['run_id']}")
        if not is_wanted(run, Wanted()):
            # Its log could be a fork's, and would pass for trunk's.
            return job
        job = reader.job(listed, run, reader.annotations(listed) if job.failed or job.cancelled else ())
        try:
            job = with_log(github, job) if job.failed else job
        except RemoteError:
            # A runner that was lost sends no log.
            if not job.failure_lines:
                raise
        return reader.with_changed_files([with_ending(job)])[0]

    def commit(self, sha: str, *, to_write: bool) -> CommitRuns:
        self.server.require_token(to_write, "publishing")
        return GitHubCommit(self.server, sha)

    def tracker(self, *, to_write: bool) -> Tracker:
        self.server.require_token(to_write, "keeping issues")
        return issues.GitHubTracker(self.server)

    def last_night(self, model_only: bool, keep: Callable[[Files], None]) -> bool:
        return artifacts.last_artifact(self.server, "failsig-model" if model_only else "failsig-store", keep)

    def correction_requests(self, bookmarks: Mapping[str, str]) -> Iterator[CorrectionRequest]:
        self.server.require_token(True, "reading corrections")
        return issues.correction_requests(self.server, self.bookmark_prefix, bookmarks)
