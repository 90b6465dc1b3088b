"""`publish`: scores a commit's jobs, then posts one comment, one commit status and any reruns."""

import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from failsig.output.escaping import markdown_link, markdown_text, shorten
from failsig.output.groups import headline
from failsig.output.markdown import render_markdown
from failsig.records import Scores
from failsig.remote.github.api import GitHub, Json
from failsig.remote.github.comment import put_comment
from failsig.remote.github.commit import Commit, read_commit, read_trunk
from failsig.remote.github.reruns import plan_reruns, request_reruns
from failsig.settings import Settings
from failsig.support.plurals import counted
from failsig.support.problems import Problems

if TYPE_CHECKING:
    from failsig.triage import Triage

STATUS_CONTEXT = "failsig"

_MAX_NAMED_RUNS = 5
_MAX_NAME = 100
_MAX_DESCRIPTION = 140
# Writing is never cut short by what reading has spent.
_REQUESTS_TO_WRITE = 100

logger = logging.getLogger("failsig")


@dataclass(frozen=True)
class Policy:
    gate: bool = False
    """Whether a blocking job fails the commit status."""
    reruns: int = 0
    """How many jobs may be rerun on one commit."""


def score_commit(
    github: GitHub, sha: str, triage: "Triage", settings: Settings, model: Path | None, problems: Problems
) -> tuple[Commit, Scores]:
    commit = read_commit(github, sha, settings, problems)
    trunk = read_trunk(github, commit, triage.model_time(model), settings, problems)
    parts = [triage.score_jobs(jobs, model=model, context=trunk, problems=problems) for jobs in commit.jobs_by_trigger]
    return commit, Scores(
        tuple(scored for part in parts for scored in part.jobs),
        tuple(dict.fromkeys(warning for part in parts for warning in part.warnings)),
        all(part.complete for part in parts),
    )


def publish_scores(github: GitHub, commit: Commit, scores: Scores, policy: Policy) -> None:
    github.budget.limit += _REQUESTS_TO_WRITE
    refusals = Problems()
    # A commit that is no longer a PR's head is not worth a machine's time.
    planned = list(plan_reruns(commit, scores, policy.reruns)) if commit.pull_requests else []
    rerunning = request_reruns(github, planned, refusals)
    scores = replace(scores, warnings=(*refusals.messages, *scores.warnings))
    # The status comes first, so that a PR whose comments are locked is still gated.
    status = _status(commit, scores, policy, rerunning)
    github.request("POST", github.url(f"statuses/{commit.sha}"), status)
    logger.info("Set the commit status to %s: %s.", status["state"], status["description"])
    markdown = render_markdown(scores, notes=_notes(commit, scores, policy, rerunning))
    for number in commit.pull_requests:
        put_comment(github, number, markdown, create=bool(scores.jobs) or scores.blocking)
    if not commit.pull_requests:
        logger.info("No open pull request has this commit as its head, so no comment is written.")


def _status(commit: Commit, scores: Scores, policy: Policy, rerunning: int) -> Json:
    description = headline(scores)
    if commit.unfinished:
        state, description = "pending", f"Waiting for {counted(len(commit.unfinished), 'workflow')}. {description}"
    elif rerunning:
        state, description = "pending", f"Rerunning {counted(rerunning, 'job')}. {description}"
    elif scores.blocking and not policy.gate:
        state, description = "success", f"Advisory. {description}"
    else:
        state = "failure" if scores.blocking else "success"
    status = {"context": STATUS_CONTEXT, "state": state, "description": shorten(description, _MAX_DESCRIPTION)}
    this_run = [os.environ.get(name, "") for name in ("GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_RUN_ID")]
    return status | {"target_url": "{}/{}/actions/runs/{}".format(*this_run)} if all(this_run) else status


def _notes(commit: Commit, scores: Scores, policy: Policy, rerunning: int) -> list[str]:
    sentences = [f"For commit {commit.sha}."]
    if commit.unfinished:
        sentences.append(f"**Not final:** waiting for {_names(commit.unfinished)}.")
    if rerunning:
        sentences.append(f"Rerunning {counted(rerunning, 'job')}.")
    if scores.blocking and not policy.gate:
        sentences.append("These verdicts are advisory: they do not stop a merge.")
    return [" ".join(sentences)]


def _names(runs: Sequence[Json]) -> str:
    names = [
        markdown_link(markdown_text(shorten(run["name"] or "a workflow", _MAX_NAME)), run["html_url"])
        for run in runs[:_MAX_NAMED_RUNS]
    ]
    return ", ".join(names) + (f" and {len(runs) - len(names)} more" if len(runs) > len(names) else "")
