"""GitLab CI behind the providers' interface."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import datetime
from itertools import islice

from failsig.errors import InputError
from failsig.providers.gitlab.api import GitLab, GitLabTracker
from failsig.providers.gitlab.commit import GitLabCommit
from failsig.providers.gitlab.pipelines import ENDED, PipelineReader, list_pipelines
from failsig.providers.interface import Batch, CommitRuns, Files, Provider, Tracker, Wanted, dated, value_of
from failsig.providers.job_logs import PassingLogs, Unreadable
from failsig.providers.rest import Json
from failsig.providers.transport import RemoteError, retried, unzipping
from failsig.settings import Settings
from failsig.support.opening import MAX_UNPACKED_MEGABYTES

# As the template has them.
_NIGHTLY_JOB, _MODEL_PATH = "failsig-nightly", ".failsig/model.failsig"
# Of each kind, scheduled and started by hand: more than a project's other schedules start between two nights.
_PIPELINES_SEARCHED = 100


class GitLabProvider(Provider):
    server: GitLab
    options = ("branch", "run", "sha")

    def __init__(self, project: str, settings: Settings, api_url: str | None, max_requests: int | None) -> None:
        self.server = GitLab(project, settings, api_url, max_requests or 10_000)
        self.bookmark_prefix = f"gitlab/{self.server.root.host}/{project.lower()}/"

    def history(self, wanted: Wanted, bookmarks: Mapping[str, str]) -> Iterator[Batch]:
        """A pipeline's bookmark is the time of its last change, which a retry moves on."""
        gitlab, one_change = self.server, self.is_one_change(wanted)
        reader, passing_logs = PipelineReader(gitlab), PassingLogs(gitlab, self.bookmark_prefix, bookmarks)
        unreadable = Unreadable(gitlab, one_change)
        for pipeline in self._pipelines(wanted):
            key, changed = f"{self.bookmark_prefix}{pipeline['id']}", pipeline["updated_at"]
            if value_of(bookmarks.get(key)) == changed:
                continue
            try:
                listed = reader.list_jobs(pipeline)
                jobs, has_logs = reader.read(pipeline, listed)
            except RemoteError as error:
                unreadable.leave_out(f"Pipeline {pipeline['id']}", error)
                continue
            unreadable.reset()
            settled = all(job["status"] in (*ENDED, "manual") for job in listed) or pipeline["status"] == "manual"
            if one_change and not settled:
                gitlab.problems.note(f"Pipeline {pipeline['id']} has not finished, so some of its jobs are missing.")
            batch = Batch(jobs, {key: dated(changed, datetime.fromisoformat(changed))} if settled and has_logs else {})
            yield batch if one_change else passing_logs.added_to(batch)

    def commit(self, sha: str, *, to_write: bool) -> CommitRuns:
        self.server.require_token(to_write, "publishing")
        return GitLabCommit(self.server, sha)

    def tracker(self, *, to_write: bool) -> Tracker:
        self.server.require_token(to_write, "keeping issues")
        return GitLabTracker(self.server)

    def last_night(self, model_only: bool, keep: Callable[[Files], None]) -> bool:
        if (job := self._last_nightly_job()) is None:
            return False
        path, read = f"jobs/{job['id']}/artifacts", unzipping(keep)
        if model_only:
            path, read = f"{path}/{_MODEL_PATH}", lambda chunks: keep({_MODEL_PATH: chunks})
        retried(lambda: self.server.download_once(path, read, MAX_UNPACKED_MEGABYTES))
        return True

    def _last_nightly_job(self) -> Json | None:
        """A merge request's pipeline never has the default branch as its ref."""
        gitlab = self.server
        searches = (list_pipelines(gitlab, ref=gitlab.project["default_branch"], source=s) for s in ("schedule", "web"))
        ids = sorted(pipeline["id"] for search in searches for pipeline in islice(search, _PIPELINES_SEARCHED))
        jobs = (job for pipeline in reversed(ids) for job in gitlab.items(f"pipelines/{pipeline}/jobs"))
        return next((job for job in jobs if job["name"] == _NIGHTLY_JOB and job.get("artifacts_file")), None)

    def _pipelines(self, wanted: Wanted) -> Iterable[Json]:
        if wanted.run is not None:
            if any((wanted.since, wanted.branch, wanted.sha)):
                raise InputError("--run names one pipeline, so it takes no other filter")
            return [self.server.get(f"pipelines/{wanted.run}")]
        query = {"ref": wanted.branch, "sha": wanted.sha, "updated_after": wanted.since and wanted.since.isoformat()}
        return list_pipelines(self.server, **{name: value for name, value in query.items() if value})
