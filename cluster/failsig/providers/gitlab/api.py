"""A client for one project of GitLab's REST API, and its issues."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import TypeVar
from urllib.parse import quote

from failsig.errors import InputError
from failsig.inputs.values import nested
from failsig.providers.interface import COMMITS_TRACED, Issue, MergedChange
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

    def _is_own(self, comment: Json) -> bool:
        return bool(nested(comment, "author", "id") == self._user_id)

    @cached_property
    def _user_id(self) -> int:
        return int(self.get("/user")["id"])

    def _headers(self) -> dict[str, str]:
        return {"PRIVATE-TOKEN": self._token} if self._token else {}


class GitLabTracker:
    def __init__(self, gitlab: GitLab) -> None:
        self._gitlab = gitlab

    def issues(self, label: str) -> list[Issue]:
        return [_issue(issue) for issue in self._gitlab.items("issues", labels=label, scope="all")]

    def open_issue(self, title: str, body: str, labels: Sequence[str]) -> Issue:
        return _issue(self._gitlab.create("issues", {"title": title, "description": body, "labels": ",".join(labels)}))

    def edit_issue(self, number: int, *, body: str | None = None, open: bool | None = None) -> None:
        changes = {"description": body, "state_event": None if open is None else "reopen" if open else "close"}
        given = {field: value for field, value in changes.items() if value is not None}
        self._gitlab.request("PUT", self._gitlab.url(f"issues/{number}"), given)

    def comment_on_issue(self, number: int, text: str) -> None:
        self._gitlab.create(f"issues/{number}/notes", {"body": text})

    def pull_requests_between(self, good_sha: str, bad_sha: str) -> list[MergedChange]:
        gitlab = self._gitlab
        commits = gitlab.get("repository/compare", **{"from": good_sha, "to": bad_sha})["commits"][-COMMITS_TRACED:]
        found = [one for commit in commits for one in gitlab.items(f"repository/commits/{commit['id']}/merge_requests")]
        merged = (MergedChange(one["iid"], one["title"], one["web_url"]) for one in found if one["state"] == "merged")
        return list(dict.fromkeys(merged))


def _issue(issue: Json) -> Issue:
    closed = issue.get("closed_at")
    return Issue(
        issue["iid"],
        issue["web_url"],
        issue["title"],
        issue.get("description") or "",
        issue["state"] == "opened",
        datetime.fromisoformat(closed) if closed else None,
        tuple(issue.get("labels", ())),
    )
