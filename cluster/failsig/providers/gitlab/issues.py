"""A project's issues."""

from collections.abc import Sequence
from datetime import datetime

from failsig.providers.gitlab.api import GitLab
from failsig.providers.interface import COMMITS_TRACED, Issue, MergedChange
from failsig.providers.rest import Json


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
