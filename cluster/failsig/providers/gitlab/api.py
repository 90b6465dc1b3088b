"""A client for one project of GitLab's REST API."""

import os
import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TypeVar
from urllib.parse import quote

from failsig.errors import InputError
from failsig.inputs.values import nested
from failsig.providers.rest import Json, RestServer
from failsig.providers.transport import retried
from failsig.records import Job
from failsig.settings import Settings
from failsig.support.opening import decoded

T = TypeVar("T")

_PROJECT = re.compile(r"\d+|\w[\w.-]*(?:/[\w.-]+)+", re.ASCII)


class GitLab(RestServer):
    service = "GitLab"
    token_variables = ("GITLAB_TOKEN",)
    api_path = "/api/v4"

    def __init__(self, project: str, settings: Settings, api_url: str | None, max_requests: int) -> None:
        if not _PROJECT.fullmatch(project):
            raise InputError(f"the project must be given as GROUP/PROJECT or by its id, not {project!r}")
        api_url = api_url or os.environ.get("CI_API_V4_URL") or "https://gitlab.com/api/v4"
        super().__init__(api_url, f"projects/{quote(project, safe='')}", settings, max_requests)

    @cached_property
    def project(self) -> Json:
        project = self.get("")
        if not {"id", "path_with_namespace"} <= project.keys():
            raise self.not_this_service()
        return project

    def log(self, job: Job, read: Callable[[Iterator[str]], T]) -> T:
        path, megabytes = f"jobs/{job.id}/trace", self.settings.max_download_megabytes
        return retried(lambda: self.download_once(path, lambda chunks: read(decoded(chunks)), megabytes))

    def is_own(self, note: Json) -> bool:
        return bool(nested(note, "author", "id") == self._user_id)

    @cached_property
    def _user_id(self) -> int:
        return int(self.get("/user")["id"])

    def _headers(self) -> dict[str, str]:
        return {"PRIVATE-TOKEN": self._token} if self._token else {}
