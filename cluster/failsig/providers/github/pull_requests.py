"""Finds the pull request that a run tested. GitHub leaves it out for forks, merge queues, and once the PR is closed."""

import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import islice

from failsig.inputs.values import nested
from failsig.providers.github.api import GitHub
from failsig.providers.github.runs import PULL_REQUEST_EVENTS, created_at
from failsig.providers.rest import PAGE_SIZE, Json
from failsig.providers.transport import RemoteError

_QUEUE_BRANCH = re.compile(r"gh-readonly-queue/(?P<ref>.+)/pr-(?P<number>\d+)-(?P<sha>[0-9a-f]+)")
# A run is created after the event that last touched its PR, and never by this much.
_RUN_DELAY = timedelta(hours=6)


class PullRequests:
    """For one commit it asks about each branch. For a history it lists all PRs, a hundred to a request."""

    def __init__(self, github: GitHub, *, for_history: bool = False) -> None:
        self._github, self._for_history = github, for_history
        self._by_branch: defaultdict[str, dict[int, Json]] = defaultdict(dict)
        self._asked: set[str] = set()
        self._listing = github.pages("pulls", None, {"state": "all", "sort": "updated", "direction": "desc"})
        self._listed_back_to: datetime | None = datetime.max.replace(tzinfo=UTC)
        self._files: dict[int, tuple[str, ...]] = {}

    def of_run(self, run: Json) -> Json | None:
        if run["event"] not in PULL_REQUEST_EVENTS and (queued := _QUEUE_BRANCH.fullmatch(run["head_branch"] or "")):
            base = {"ref": queued["ref"], "sha": queued["sha"]}
            return {"number": int(queued["number"]), "head": {"sha": run["head_sha"]}, "base": base}
        # A run lists every open PR from its branch, also those into other repositories.
        own = (nested(run, "repository", "id"), None)
        pulls = [pull for pull in run.get("pull_requests") or [] if nested(pull, "base", "repo", "id") in own]
        if run["event"] not in PULL_REQUEST_EVENTS:
            # An open PR from trunk into a release branch does not make trunk's own runs that PR's.
            pulls = [] if run["head_branch"] in self._github.settings.trunk_branches else pulls
        elif not pulls:
            pulls = [pull for pull in self._search(run) if is_head_of(pull, run) or _was_open(pull, run)]
        return min(pulls, key=lambda pull: (not is_head_of(pull, run), -pull["number"]), default=None)

    def of_commit(self, sha: str) -> list[Json]:
        try:
            return list(self._github.items(f"commits/{sha}/pulls"))
        except RemoteError as error:
            if error.status in (404, 409, 422):
                return []
            raise

    def changed_files(self, number: int) -> tuple[str, ...]:
        """As the PR is now. For a history, only the first hundred."""
        if number not in self._files:
            files = self._github.items(f"pulls/{number}/files")
            try:
                self._files[number] = paths_of(islice(files, PAGE_SIZE if self._for_history else None))
            except RemoteError as error:
                if error.status not in (404, 422):
                    raise
                self._github.problems.note(f"The files that PR {number} changes are not known: {error}.")
                self._files[number] = ()
        return self._files[number]

    def _search(self, run: Json) -> list[Json]:
        fork, branch = nested(run, "head_repository", "full_name"), run["head_branch"]
        if self._for_history:
            self._list_back_to(created_at(run) - _RUN_DELAY)
        elif not fork:
            # The fork is deleted, so only a commit that was merged can still be traced.
            return self.of_commit(run["head_sha"])
        elif (head := f"{fork.partition('/')[0]}:{branch}") not in self._asked:
            self._remember(list(self._github.items("pulls", state="all", head=head)))
            self._asked.add(head)
        return [pull for pull in self._by_branch[branch].values() if _source(pull) in (fork, None)]

    def _list_back_to(self, moment: datetime) -> None:
        while self._listed_back_to and self._listed_back_to > moment:
            try:
                pulls, _ = next(self._listing, ([], 0))
            except RemoteError as error:
                # The listing cannot be taken up again, and without it the runs of forks would be stored with no PR.
                raise RemoteError(str(error)) from None
            self._remember(pulls)
            self._listed_back_to = datetime.fromisoformat(pulls[-1]["updated_at"]) if pulls else None

    def _remember(self, pulls: Iterable[Json]) -> None:
        for pull in pulls:
            # A whole PR is some 20 KB, and a history has thousands.
            head = {"sha": nested(pull, "head", "sha"), "repo": {"full_name": _source(pull)}}
            base = {field: nested(pull, "base", field) for field in ("ref", "sha")}
            kept = {field: pull.get(field) for field in ("number", "created_at", "closed_at")}
            self._by_branch[nested(pull, "head", "ref")][pull["number"]] = kept | {"head": head, "base": base}


def is_head_of(pull: Json, run: Json) -> bool:
    return bool(nested(pull, "head", "sha") == run["head_sha"])


def paths_of(files: Iterable[Json]) -> tuple[str, ...]:
    return tuple(path for file in files for path in (file.get("filename"), file.get("previous_filename")) if path)


def _source(pull: Json) -> str | None:
    """None once the fork is deleted."""
    return nested(pull, "head", "repo", "full_name") or None


def _was_open(pull: Json, run: Json) -> bool:
    """Branch names are used again, above all `main` and `patch-1` in forks."""
    moment, closed = created_at(run), pull.get("closed_at")
    same_fork = _source(pull) == nested(run, "head_repository", "full_name")
    return same_fork and created_at(pull) <= moment and (not closed or moment <= datetime.fromisoformat(closed))
