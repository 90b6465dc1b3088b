"""Lists a repository's workflow runs, newest first, past the 1,000 results at which GitHub cuts a search."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

from failsig.errors import InputError
from failsig.remote.github.api import GitHub, Json
from failsig.remote.interface import Wanted
from failsig.remote.transport import RemoteError
from failsig.support.problems import Problems

SEARCH_CAP = 1000

_FULL_SHA = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_WORKFLOW_ID_OR_FILE = re.compile(r"\d+|.+\.ya?ml")
# GitHub files these runs under trunk's latest commit, whatever they work on. failsig's own scoring runs are among them.
_EVENTS_BESIDE_CI = frozenset(
    {"workflow_run", "issue_comment", "issues", "discussion", "discussion_comment", "check_run", "check_suite"}
    | {"status", "label", "watch", "fork", "delete", "dynamic"}
)
_RUN_FIELDS = frozenset({"id", "created_at", "event", "status", "conclusion", "head_sha", "head_branch"})
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def run_pages(github: GitHub, wanted: Wanted, problems: Problems) -> Iterator[tuple[list[Json], int]]:
    """Pages of runs, each run once, with the number that its search matched. The caller applies `is_wanted`."""
    if wanted.sha is not None and not _FULL_SHA.fullmatch(wanted.sha):
        raise InputError(f"--sha must be a commit's full hash in lower case, not {wanted.sha!r}")
    if wanted.run is not None:
        if wanted != Wanted(run=wanted.run):
            raise InputError("--run names one run, so it takes no other filter")
        yield _checked(github, [github.get(f"actions/runs/{wanted.run}")]), 1
        return
    path = f"actions/workflows/{_workflow(github, wanted.workflow)}/runs" if wanted.workflow else "actions/runs"
    query = {name: value for name, value in (("branch", wanted.branch), ("head_sha", wanted.sha)) if value}
    since = (wanted.since or _EPOCH).replace(microsecond=0)
    if wanted.since:
        query["created"] = f">={_stamp(since)}"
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
            if listed >= SEARCH_CAP:
                break
        if listed < SEARCH_CAP:
            return
        if until is not None and oldest >= until:
            problems.lost(f"GitHub lists only {SEARCH_CAP:,} of the runs created at {_stamp(until)}.")
            oldest = until - timedelta(seconds=1)
        until = oldest
        query["created"] = f"{_stamp(since)}..{_stamp(until)}"


def list_runs(github: GitHub, wanted: Wanted, problems: Problems) -> Iterator[Json]:
    return (run for runs, _ in run_pages(github, wanted, problems) for run in runs if is_wanted(run, wanted))


def is_wanted(run: Json, wanted: Wanted) -> bool:
    return bool(wanted.run or wanted.workflow) or run["event"] not in _EVENTS_BESIDE_CI


def created_at(run: Json) -> datetime:
    return datetime.fromisoformat(run["created_at"])


def attempt_of(run_or_job: Json) -> int:
    return int(run_or_job.get("run_attempt") or 1)


def is_finished(run: Json) -> bool:
    """A fork's run that waits for a maintainer's approval is called completed, though nothing has run."""
    return bool(run["status"] == "completed" and run["conclusion"] != "action_required")


def _checked(github: GitHub, runs: list[Json]) -> list[Json]:
    for run in runs:
        if missing := sorted(_RUN_FIELDS - run.keys()):
            raise RemoteError(f"{github.root} does not answer as GitHub's API does: a run lacks {', '.join(missing)}")
    return runs


def _workflow(github: GitHub, workflow: str) -> str:
    if _WORKFLOW_ID_OR_FILE.fullmatch(workflow):
        return quote(workflow.rpartition("/")[2], safe="")
    ids = {listed["name"]: listed["id"] for listed in github.items("actions/workflows", "workflows")}
    if workflow not in ids:
        raise InputError(f"{github.repo} has no workflow {workflow!r}; it has {', '.join(sorted(ids)) or 'none'}")
    return str(ids[workflow])


def _stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
