"""`publish`: scores a commit's jobs, then posts one comment, one commit status and any reruns."""

import logging
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from failsig.pipeline.outages import jobs_hit_alike
from failsig.pipeline.pulling import check_sha
from failsig.providers.interface import CommitRuns, Provider
from failsig.providers.transport import Server
from failsig.records import Job, Link, Scores
from failsig.report.scores.escaping import markdown_link, markdown_text, shorten, terminal_text
from failsig.report.scores.groups import headline
from failsig.report.scores.markdown import render_markdown
from failsig.support.plurals import counted
from failsig.support.problems import Problems

POLL_SECONDS = 30.0

_MAX_NAMED_RUNS = 5
_MAX_NAME = 80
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
    wait_minutes: float = 0
    """How long to wait for unfinished jobs and reruns, where nothing will start `publish` again."""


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
    policy: Policy,
    on_scored: Callable[[Scores], None] | None,
) -> Published:
    check_sha(sha)
    server, deadline = provider.server, time.monotonic() + policy.wait_minutes * 60
    max_requests, published = server.limit, None
    while published is None or (published.state == "pending" and time.monotonic() < deadline):
        if published:
            time.sleep(POLL_SECONDS)
        server.limit, server.problems = server.spent + max_requests, Problems()
        commit = provider.commit(sha, to_write=not policy.dry_run)
        if published is None or not commit.unfinished:
            published = _publish_once(server, sha, commit, score, policy, on_scored)
    return published


def _publish_once(
    server: Server,
    sha: str,
    commit: CommitRuns,
    score: Callable[..., Scores],
    policy: Policy,
    on_scored: Callable[[Scores], None] | None,
) -> Published:
    scores = _score_commit(commit, score, server.problems)
    if on_scored:
        on_scored(scores)
    if policy.dry_run:
        return Published(scores, _status(commit, scores, policy, 0)[0])
    server.limit += _REQUESTS_TO_WRITE
    refusals = Problems()
    # A commit that is no longer a PR's head is not worth a machine's time.
    worth_it = {scored.job.id for scored in scores.jobs if scored.worth_rerun and commit.pull_requests}
    rerunning = commit.rerun(worth_it, policy.reruns, refusals)
    scores = replace(scores, warnings=(*refusals.messages, *scores.warnings))
    # The status comes first, so that a PR whose comments are locked is still gated.
    state, description = _status(commit, scores, policy, rerunning)
    commit.set_status(state, shorten(description, _MAX_DESCRIPTION))
    logger.info("Set the commit status to %s: %s.", state, description)
    note = _note(sha, commit, scores, policy, rerunning)
    markdown = render_markdown(scores, notes=[note], how_to_correct=commit.how_to_correct)
    for number in commit.pull_requests:
        commit.put_comment(number, markdown, create=bool(scores.jobs) or scores.blocking)
    if not commit.pull_requests:
        logger.info("No open pull request has this commit as its head, so no comment is written.")
    return Published(scores, state, rerunning)


def _score_commit(commit: CommitRuns, score: Callable[..., Scores], problems: Problems) -> Scores:
    def scored(context: list[Job]) -> Scores:
        jobs = [job for part in parts for job in score(part, context=context, problems=problems).jobs]
        return Scores(tuple(jobs), tuple(dict.fromkeys(problems.messages)), problems.complete)

    parts = commit.jobs_by_trigger()
    failed = [job for part in parts for job in part if job.failed and not job.allowed_to_fail]
    trunk = commit.trunk(failed) if failed else []
    scores = scored(trunk)
    return scored(trunk + others) if (others := jobs_hit_alike(commit, scores)) else scores


def _status(commit: CommitRuns, scores: Scores, policy: Policy, rerunning: int) -> tuple[str, str]:
    if commit.unfinished:
        return "pending", f"Waiting for {_plain_names(commit.unfinished)}. {headline(scores)}"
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


def _plain_names(runs: Sequence[Link]) -> str:
    return shorten(terminal_text(runs[0].text), _MAX_NAME) + (f" and {len(runs) - 1} more" if runs[1:] else "")


def _names(runs: Sequence[Link]) -> str:
    shown = runs[:_MAX_NAMED_RUNS]
    names = [markdown_link(markdown_text(shorten(run.text or "a workflow", _MAX_NAME)), run.url) for run in shown]
    return ", ".join(names) + (f" and {len(runs) - len(names)} more" if len(runs) > len(names) else "")
