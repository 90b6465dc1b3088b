"""Keeps one comment on a pull request up to date."""

from collections.abc import Callable

from failsig.providers.rest import Json, RestServer
from failsig.providers.transport import retried

MARKER = "<!-- failsig -->"


def put_comment(
    server: RestServer,
    path: str,
    markdown: str,
    is_own: Callable[[Json], bool],
    edit: Callable[[int, Json], object],
    *,
    create: bool,
) -> None:
    """Anyone can post the marker, and could then edit the verdicts that we wrote into their comment: hence `is_own`."""
    body = f"{MARKER}\n{markdown}"

    def once() -> None:
        marked = (comment for comment in server.items(path) if (comment.get("body") or "").startswith(MARKER))
        own = next(filter(is_own, marked), None)
        if own is None and create:
            server.create(path, {"body": body})
        elif own is not None and own["body"] != body:
            edit(own["id"], {"body": body})

    # Each try looks first: a comment may have been made although its answer was lost.
    retried(once)
