"""A client for one repository of GitHub's REST API."""

import os
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import TypeVar

from failsig.errors import InputError
from failsig.inputs.values import nested
from failsig.providers.rest import Json, RestServer
from failsig.providers.transport import RemoteError, TransientError, retried
from failsig.records import Job
from failsig.settings import Settings
from failsig.support.opening import decoded

T = TypeVar("T")

_REPO = re.compile(r"[\w-][\w.-]*/(?!\.\.?$)[\w.-]+", re.ASCII)
_LOG_UPLOAD_TIME = timedelta(minutes=5)


class GitHub(RestServer):
    service = "GitHub"
    token_variables = ("GH_TOKEN", "GITHUB_TOKEN")
    api_path = "/api/v3"

    def __init__(self, repo: str, settings: Settings, api_url: str | None, max_requests: int) -> None:
        if not _REPO.fullmatch(repo):
            raise InputError(f"the repository must be given as OWNER/REPO, not {repo!r}")
        self.repo = repo
        api_url = api_url or os.environ.get("GITHUB_API_URL") or "https://api.github.com"
        super().__init__(api_url, f"repos/{repo}", settings, max_requests)

    def log(self, job: Job, read: Callable[[Iterator[str]], T]) -> T:
        def once() -> T:
            try:
                path, megabytes = f"actions/jobs/{job.id}/logs", self.settings.max_download_megabytes
                return self.download_once(path, lambda chunks: read(decoded(chunks)), megabytes)
            except RemoteError as error:
                if error.status == 404 and job.completed_at and datetime.now(UTC) - job.completed_at < _LOG_UPLOAD_TIME:
                    raise TransientError("GitHub has not stored it yet") from None
                raise

        return retried(once)

    def workflow_name(self, run: Json) -> str:
        """`run-name:` replaces both a run's name and its title, and then only the list of workflows has the name."""
        name = str(run.get("name") or "")
        return name if name != run.get("display_title", name) else self.workflow_names.get(run["workflow_id"], "")

    @cached_property
    def workflow_names(self) -> dict[int, str]:
        return {workflow["id"]: workflow["name"] for workflow in self.items("actions/workflows", "workflows")}

    def _is_own(self, comment: Json) -> bool:
        user = comment.get("user")
        return bool(nested(user, "login") == self._login if self._login else nested(user, "type") == "Bot")

    @cached_property
    def _login(self) -> str | None:
        """None for a workflow's or an app's token, which may not ask."""
        try:
            return None if self._token.startswith("ghs_") else str(self.get("/user")["login"])
        except RemoteError as error:
            if error.status != 403:
                raise
            return None

    def _headers(self) -> dict[str, str]:
        return super()._headers() | {"Accept": "application/vnd.github+json"}
