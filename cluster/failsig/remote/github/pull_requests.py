"""Finds the pull request that a run tested. GitHub leaves it out for forks, and once the PR is closed."""

from datetime import datetime

from failsig.readers.values import nested
from failsig.remote.github.api import GitHub, Json
from failsig.remote.github.runs import created_at
from failsig.remote.transport import RemoteError

PULL_REQUEST_EVENTS = frozenset(
    {"pull_request", "pull_request_target", "pull_request_review", "pull_request_review_comment"}
)


class PullRequests:
    """Asks once for each branch."""

    def __init__(self, github: GitHub) -> None:
        self._github = github
        self._by_head: dict[str, list[Json]] = {}

    def of_run(self, run: Json) -> Json | None:
        # A run lists every open PR from its branch, also those into other repositories.
        own = (nested(run, "repository", "id"), None)
        pulls = [pull for pull in run.get("pull_requests") or [] if nested(pull, "base", "repo", "id") in own]
        if run["event"] not in PULL_REQUEST_EVENTS:
            # An open PR from trunk into a release branch does not make trunk's own runs that PR's.
            pulls = [] if run["head_branch"] in self._github.settings.trunk_branches else pulls
        elif not pulls:
            pulls = [pull for pull in self._search(run) if is_head_of(pull, run) or _was_open(pull, created_at(run))]
        return min(pulls, key=lambda pull: (not is_head_of(pull, run), -pull["number"]), default=None)

    def _search(self, run: Json) -> list[Json]:
        if fork := nested(run, "head_repository", "full_name"):
            head = f"{fork.partition('/')[0]}:{run['head_branch']}"
            if head not in self._by_head:
                self._by_head[head] = list(self._github.items("pulls", state="all", head=head))
            return [pull for pull in self._by_head[head] if nested(pull, "head", "repo", "full_name") in (fork, None)]
        # The fork is deleted, so only a commit that was merged can still be traced.
        try:
            return list(self._github.items(f"commits/{run['head_sha']}/pulls"))
        except RemoteError as error:
            if error.status in (404, 409, 422):
                return []
            raise


def is_head_of(pull: Json, run: Json) -> bool:
    return bool(nested(pull, "head", "sha") == run["head_sha"])


def _was_open(pull: Json, moment: datetime) -> bool:
    """Branch names are used again, above all `main` and `patch-1` in forks."""
    closed = pull.get("closed_at")
    return created_at(pull) <= moment and (not closed or moment <= datetime.fromisoformat(closed))
