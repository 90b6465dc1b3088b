"""Lists a repository's workflow runs, newest first, past the 1,000 results at which GitHub cuts a search."""

import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from failsig.errors import InputError
from failsig.inputs.values import nested
from failsig.providers.github.api import GitHub
from failsig.providers.interface import Wanted
from failsig.providers.rest import Json

SEARCH_CAP = 1000
PULL_REQUEST_EVENTS = frozenset(
    {"pull_request", "pull_request_target", "pull_request_review", "pull_request_review_comment"}
)

_WORKFLOW_ID_OR_FILE = re.compile(r"\d+|.+\.ya?ml")
# GitHub files these runs under trunk's latest commit, whatever they work on. failsig's own scoring runs are among them.
_EVENTS_BESIDE_CI = frozenset(
    {"workflow_run", "issue_comment", "issues", "discussion", "discussion_comment", "check_run", "check_suite"}
    | {"status", "label", "watch", "fork", "delete", "dynamic"}
)
_RUN_FIELDS = frozenset({"id", "workflow_id", "created_at", "event", "status", "conclusion", "head_sha", "head_branch"})
_SCORING_WORKFLOW, _STARTING_WORKFLOW = "failsig-score.yml", "failsig-start.yml"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def run_pages(
    github: GitHub, wanted: Wanted, known: tuple[datetime, datetime] | None = None
) -> Iterator[tuple[list[Json], int]]:
    """Pages of runs, each run once, with the number that its search matched. The caller applies `is_wanted`.

    Past the newest `SEARCH_CAP` runs, the span of time `known` is left out.
    """
    if wanted.run is not None:
        if any((wanted.since, wanted.branch, wanted.workflow, wanted.sha)):
            raise InputError("--run names one run, so it takes no other filter")
        yield _checked(github, [github.get(f"actions/runs/{wanted.run}")]), 1
        return
    path = f"actions/workflows/{_workflow(github, wanted.workflow)}/runs" if wanted.workflow else "actions/runs"
    query = {name: value for name, value in (("branch", wanted.branch), ("head_sha", wanted.sha)) if value}
    since = (wanted.since or _EPOCH).replace(microsecond=0)
    if wanted.since:
        query["created"] = f">={stamp(since)}"
    seen: set[int] = set()
    until: datetime | None = None
    while until is None or until >= since:
        listed, oldest = 0, since
        for runs, total in github.pages(path, "workflow_runs", query):
            if _checked(github, runs):
                listed, oldest = listed + len(runs), created_at(runs[-1])
            # A run that starts while we page pushes the others down, and windows overlap by a second.
            yield [run for run in runs if run["id"] not in seen], total
            seen.update(run["id"] for run in runs)
            if known and len(seen) >= SEARCH_CAP and known[0] < oldest < known[1]:
                oldest, known = known[0], None
                break
            if listed >= SEARCH_CAP:
                break
        else:
            return
        if until is not None and oldest >= until:
            github.problems.lost(f"GitHub lists only {SEARCH_CAP:,} of the runs created at {stamp(until)}.")
            oldest = until - timedelta(seconds=1)
        until = oldest
        query["created"] = f"{stamp(since)}..{stamp(until)}"


def runs_of_commit(github: GitHub, sha: str) -> list[Json]:
    """Oldest first."""
    return sorted((run for runs, _ in run_pages(github, Wanted(sha=sha)) for run in runs), key=lambda run: run["id"])


def newest_runs(github: GitHub, like: Json, count: int, **query: str) -> list[Json]:
    """Of the workflow of the run `like`, in one request."""
    path = f"actions/workflows/{like['workflow_id']}/runs"
    return _checked(github, github.first_items(count, path, "workflow_runs", **query))


def is_wanted(run: Json, wanted: Wanted) -> bool:
    return bool(wanted.run or wanted.workflow) or not (run["event"] in _EVENTS_BESIDE_CI or is_scoring(run))


def is_scoring(run: Json) -> bool:
    """failsig starts a workflow on each PR, to cover one that runs nothing else. It is no part of the PR's CI."""
    own = (_SCORING_WORKFLOW, file_name(os.environ.get("GITHUB_WORKFLOW_REF", "")))
    file = file_name(str(run.get("path")))
    return file == _STARTING_WORKFLOW or (run["event"] == "pull_request_target" and file in own)


def file_name(workflow: str) -> str:
    return workflow.partition("@")[0].rpartition("/")[2]


def created_at(run: Json) -> datetime:
    return datetime.fromisoformat(run["created_at"])


def attempt_of(run_or_job: Json) -> int:
    return int(run_or_job.get("run_attempt") or 1)


def is_finished(run: Json) -> bool:
    """A fork's run that waits for a maintainer's approval is called completed, though nothing has run."""
    return bool(run["status"] == "completed" and run["conclusion"] != "action_required")


def passed_at_once(run: Json) -> bool:
    return run["conclusion"] == "success" and attempt_of(run) == 1


def is_on_trunk(github: GitHub, run: Json) -> bool:
    own = nested(run, "head_repository", "id") == nested(run, "repository", "id")
    tests_its_commit = run["event"] not in PULL_REQUEST_EVENTS | _EVENTS_BESIDE_CI
    return own and tests_its_commit and run["head_branch"] in github.settings.trunk_branches


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def _checked(github: GitHub, runs: list[Json]) -> list[Json]:
    for run in runs:
        if missing := sorted(_RUN_FIELDS - run.keys()):
            raise github.not_this_service(f"a run lacks {', '.join(missing)}")
    return runs


def _workflow(github: GitHub, workflow: str) -> str:
    if _WORKFLOW_ID_OR_FILE.fullmatch(workflow):
        return quote(workflow.rpartition("/")[2], safe="")
    ids = {name: workflow_id for workflow_id, name in github.workflow_names.items()}
    if workflow not in ids:
        raise InputError(f"{github.repo} has no workflow {workflow!r}; it has {', '.join(sorted(ids)) or 'none'}")
    return str(ids[workflow])
