"""Keeps one comment on a pull request up to date."""

from failsig.readers.values import nested
from failsig.remote.github.api import GitHub, Json
from failsig.remote.transport import RemoteError, retried

MARKER = "<!-- failsig -->"


def put_comment(github: GitHub, pull_request: int, markdown: str, *, create: bool) -> None:
    """Without `create`, a PR that has no comment yet gets none."""
    body = f"{MARKER}\n{markdown}"
    path = f"issues/{pull_request}/comments"

    def once() -> None:
        marked = [comment for comment in github.items(path) if (comment.get("body") or "").startswith(MARKER)]
        login = _own_login(github) if marked else None
        own = next((comment for comment in marked if _is_own(comment, login)), None)
        if own is None and create:
            github.request_once("POST", github.url(path), {"body": body})
        elif own is not None and own["body"] != body:
            github.request_once("PATCH", github.url(f"issues/comments/{own['id']}"), {"body": body})

    # Each try looks first: a comment may have been made although its answer was lost.
    retried(once)


def _own_login(github: GitHub) -> str | None:
    """None for a workflow's or an app's token, which may not ask."""
    try:
        return str(github.get("/user")["login"])
    except RemoteError as error:
        if error.status != 403:
            raise
        return None


def _is_own(comment: Json, login: str | None) -> bool:
    """Anyone can post the marker, and could then edit the verdicts that we wrote into their comment."""
    return bool(nested(comment, "user", "login") == login if login else nested(comment, "user", "type") == "Bot")
