"""A repository's issues, and the corrections that people ask for in comments."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial

from failsig.inputs.values import nested
from failsig.providers.github.api import GitHub
from failsig.providers.github.pull_requests import PullRequests
from failsig.providers.github.runs import created_at, stamp
from failsig.providers.interface import COMMITS_TRACED, CORRECTION_WORD, CorrectionRequest, Issue, MergedChange
from failsig.providers.rest import Json
from failsig.providers.transport import RemoteError

# Of workflow runs that wait for each other GitHub keeps only the last, so each looks at all recent comments.
_COMMENTS_READ = timedelta(days=1)


class GitHubTracker:
    def __init__(self, github: GitHub) -> None:
        self._github = github

    def issues(self, label: str) -> list[Issue]:
        listed = self._github.items("issues", labels=label, state="all")
        return [_issue(issue) for issue in listed if "pull_request" not in issue]

    def open_issue(self, title: str, body: str, labels: Sequence[str]) -> Issue:
        return _issue(self._github.create("issues", {"title": title, "body": body, "labels": list(labels)}))

    def edit_issue(self, number: int, *, body: str | None = None, open: bool | None = None) -> None:
        changes = {"body": body, "state": None if open is None else "open" if open else "closed"}
        given = {field: value for field, value in changes.items() if value is not None}
        self._github.request("PATCH", self._github.url(f"issues/{number}"), given)

    def comment_on_issue(self, number: int, text: str) -> None:
        self._github.create(f"issues/{number}/comments", {"body": text})

    def pull_requests_between(self, good_sha: str, bad_sha: str) -> list[MergedChange]:
        commits = self._github.get(f"compare/{good_sha}...{bad_sha}")["commits"][-COMMITS_TRACED:]
        pulls = [pull for commit in commits for pull in PullRequests(self._github).of_commit(commit["sha"])]
        merged = (MergedChange(pull["number"], pull["title"], pull["html_url"]) for pull in pulls if pull["merged_at"])
        return list(dict.fromkeys(merged))


def correction_requests(github: GitHub, prefix: str, bookmarks: Mapping[str, str]) -> Iterator[CorrectionRequest]:
    """Oldest first. An edit does not make an old comment a new request."""
    since = datetime.now(UTC) - _COMMENTS_READ
    for comment in list(github.items("issues/comments", since=stamp(since), sort="created", direction="asc")):
        word, _, text = " ".join((comment.get("body") or "").strip().partition("\n")[0].split()).partition(" ")
        bookmark, author = f"{prefix}comments/{comment['id']}", nested(comment, "user", "login")
        is_new = bookmark not in bookmarks and created_at(comment) >= since
        if word != CORRECTION_WORD or not is_new or "/pull/" not in comment["html_url"]:
            continue
        if not _may_write(github, author):
            github.problems.note(f"{author} has no write access, so {comment['html_url']} is not a correction.")
            continue
        number = int(comment["issue_url"].rpartition("/")[2])
        reply = partial(GitHubTracker(github).comment_on_issue, number)
        head = github.get(f"pulls/{number}")["head"]["sha"]
        yield CorrectionRequest(bookmark, created_at(comment), author, text, head, reply)


def _may_write(github: GitHub, login: str) -> bool:
    """A comment's `author_association` does not tell: a member or a collaborator may have read access only."""
    try:
        return github.get(f"collaborators/{login}/permission").get("permission") in ("admin", "write")
    except RemoteError as error:
        if error.status != 404:
            raise
        return False


def _issue(issue: Json) -> Issue:
    closed = issue.get("closed_at")
    return Issue(
        issue["number"],
        issue["html_url"],
        issue["title"],
        issue.get("body") or "",
        issue["state"] == "open",
        datetime.fromisoformat(closed) if closed else None,
        tuple(label["name"] for label in issue.get("labels", ())),
    )
