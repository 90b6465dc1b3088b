"""`publish`: scores a commit's jobs, then posts one comment, one commit status and any reruns."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple

from failsig.output.escaping import markdown_link, markdown_text, shorten
from failsig.output.groups import headline
from failsig.output.markdown import render_markdown
from failsig.records import Link, Scores
from failsig.remote.interface import CommitRuns, Provider
from failsig.support.plurals import counted
from failsig.support.problems import Problems

_MAX_NAMED_RUNS = 5
_MAX_NAME = 100
_MAX_DESCRIPTION = 140
# Writing is never cut short by what reading has spent.
_REQUESTS_TO_WRITE = 100

logger = logging.getLogger("failsig")


class Policy(NamedTuple):
    gate: bool
    """Whether a blocking job fails the commit status."""
    reruns: int
    """How many jobs may be rerun on one commit."""
    dry_run: bool


@dataclass(frozen=True)
class Published:
    scores: Scores
    state: str
    """The commit status: pending, success or failure. A dry run gives the one that it would set."""
    rerunning: int = 0


def publish(
    provider: Provider,
    sha: str,
    score: Callable[..., Scores],
    model_time: datetime | None,
    policy: Policy,
    on_scored: Callable[[Scores], None] | None,
) -> Published:
    commit, problems = provider.commit(sha, to_write=not policy.dry_run), provider.server.problems
    trunk = commit.trunk(model_time)
    jobs = [job for part in commit.jobs_by_trigger for job in score(part, context=trunk, problems=problems).jobs]
    scores = Scores(tuple(jobs), tuple(dict.fromkeys(problems.messages)), problems.complete)
    if on_scored:
        on_scored(scores)
    if policy.dry_run:
        return Published(scores, _status(commit, scores, policy, 0)[0])
    provider.server.limit += _REQUESTS_TO_WRITE
    refusals = Problems()
    # A commit that is no longer a PR's head is not worth a machine's time.
    worth_it = {scored.job.id for scored in scores.jobs if scored.worth_rerun and commit.pull_requests}
    rerunning = commit.rerun(worth_it, policy.reruns, refusals)
    scores = replace(scores, warnings=(*refusals.messages, *scores.warnings))
    # The status comes first, so that a PR whose comments are locked is still gated.
    state, description = _status(commit, scores, policy, rerunning)
    commit.set_status(state, shorten(description, _MAX_DESCRIPTION))
    logger.info("Set the commit status to %s: %s.", state, description)
    markdown = render_markdown(scores, notes=[_note(sha, commit, scores, policy, rerunning)])
    for number in commit.pull_requests:
        commit.put_comment(number, markdown, create=bool(scores.jobs) or scores.blocking)
    if not commit.pull_requests:
        logger.info("No open pull request has this commit as its head, so no comment is written.")
    return Published(scores, state, rerunning)


def _status(commit: CommitRuns, scores: Scores, policy: Policy, rerunning: int) -> tuple[str, str]:
    if commit.unfinished:
        return "pending", f"Waiting for {counted(len(commit.unfinished), 'workflow')}. {headline(scores)}"
    if rerunning:
        return "pending", f"Rerunning {counted(rerunning, 'job')}. {headline(scores)}"
    if scores.blocking and not policy.gate:
        return "success", f"Advisory. {headline(scores)}"
    return "failure" if scores.blocking else "success", headline(scores)


def _note(sha: str, commit: CommitRuns, scores: Scores, policy: Policy, rerunning: int) -> str:
    sentences = [f"For commit {sha}."]
    if commit.unfinished:
        sentences.append(f"**Not final:** waiting for {_names(commit.unfinished)}.")
    if rerunning:
        sentences.append(f"Rerunning {counted(rerunning, 'job')}.")
    if scores.blocking and not policy.gate:
        sentences.append("These verdicts are advisory: they do not stop a merge.")
    return " ".join(sentences)


def _names(runs: Sequence[Link]) -> str:
    shown = runs[:_MAX_NAMED_RUNS]
    names = [markdown_link(markdown_text(shorten(run.text or "a workflow", _MAX_NAME)), run.url) for run in shown]
    return ", ".join(names) + (f" and {len(runs) - len(names)} more" if len(runs) > len(names) else "")
