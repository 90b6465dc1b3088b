"""`publish`: scores a commit's jobs, then posts one comment, one commit status and any reruns."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from failsig.history.jobs import summary_of_failure
from failsig.history.kinds import Kind, kind_of
from failsig.inputs.job_failures import fingerprint
from failsig.pipeline.pulling import check_sha
from failsig.providers.interface import CommitRuns, Provider
from failsig.providers.transport import BudgetSpentError, RemoteError, Server
from failsig.records import Job, Link, Scores
from failsig.report.scores.escaping import markdown_link, markdown_text, shorten, terminal_text
from failsig.report.scores.groups import headline
from failsig.report.scores.text_formats import render_markdown
from failsig.support.plurals import counted
from failsig.support.problems import Problems
from failsig.verdicts.failures import OUTAGE_HOURS

FIRST_PAUSE_SECONDS = 30.0

_LONGEST_PAUSE_SECONDS = 300
_MAX_NAMED_RUNS = 5
_MAX_NAME = 80
_MAX_DESCRIPTION = 140
# Writing is never cut short by what reading has spent.
_REQUESTS_TO_WRITE = 100
# A few more than the gate asks for, since some may share an author.
_MOST_CHANGES = 5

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
    max_requests, pause = server.limit, FIRST_PAUSE_SECONDS
    published: Published | None = None
    while True:
        server.limit, server.problems = server.spent + max_requests, Problems()
        commit = provider.commit(sha, to_write=not policy.dry_run)
        if published is None or not commit.unfinished:
            published = _publish_once(server, sha, commit, score, policy, on_scored)
        if not (commit.unfinished or published.rerunning) or time.monotonic() >= deadline:
            return published
        # Ever more seldom, since all of a repository's jobs share one rate limit.
        time.sleep(min(pause, max(deadline - time.monotonic(), 0)))
        pause = min(pause * 1.5, _LONGEST_PAUSE_SECONDS)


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
    server.limit += _REQUESTS_TO_WRITE
    refusals = Problems()
    # A commit that is no longer a PR's head is not worth a machine's time.
    worth_it = {scored.job.id for scored in scores.jobs if scored.worth_rerun and commit.pull_requests}
    rerunning = 0 if policy.dry_run else commit.rerun(worth_it, policy.reruns, refusals)
    scores = replace(scores, warnings=(*refusals.messages, *scores.warnings))
    awaited = commit.unfinished or ([] if rerunning or scores.blocking else commit.not_tested())
    state, description = _status(awaited, scores, policy, rerunning)
    if policy.dry_run:
        return Published(scores, state)
    note = _note(sha, awaited, scores, policy, rerunning)
    markdown = render_markdown(scores, notes=[note], how_to_correct=commit.how_to_correct)
    # Each is written even if the other is refused: a PR whose comments are locked is still gated.
    try:
        commit.set_status(state, shorten(description, _MAX_DESCRIPTION))
        logger.info("Set the commit status to %s: %s.", state, description)
    finally:
        for number in commit.pull_requests:
            commit.put_comment(number, markdown, create=bool(scores.jobs) or scores.blocking)
    if not commit.pull_requests:
        logger.info("No open pull request has this commit as its head, so no comment is written.")
    return Published(scores, state, rerunning)


def trunk_jobs(commit: CommitRuns, failed: Sequence[Job], problems: Problems) -> list[Job]:
    """All or none: a failure without the pass that followed it would excuse too much."""
    try:
        return list(commit.trunk(failed)) if failed else []
    except BudgetSpentError:
        problems.note("Not all of trunk's runs that bear on this commit could be read. Raise --max-requests.")
        return []


def _score_commit(commit: CommitRuns, score: Callable[..., Scores], problems: Problems) -> Scores:
    def scored(context: list[Job]) -> Scores:
        jobs = [job for part in parts for job in score(part, context=context, problems=problems).jobs]
        return Scores(tuple(jobs), tuple(dict.fromkeys(problems.messages)), problems.complete)

    parts = commit.jobs_by_trigger()
    failed = [job for part in parts for job in part if job.failed and not job.allowed_to_fail]
    trunk = trunk_jobs(commit, failed, problems)
    scores = scored(trunk)
    return scored(trunk + others) if (others := _outage_jobs(commit, scores)) else scores


def _status(awaited: Sequence[Link], scores: Scores, policy: Policy, rerunning: int) -> tuple[str, str]:
    if awaited:
        return "pending", f"Waiting for {_plain_names(awaited)}. {headline(scores)}"
    if rerunning:
        return "pending", f"Rerunning {counted(rerunning, 'job')}. {headline(scores)}"
    if scores.blocking and not policy.gate:
        return "success", f"Advisory. {headline(scores)}"
    return "failure" if scores.blocking else "success", headline(scores)


def _note(sha: str, awaited: Sequence[Link], scores: Scores, policy: Policy, rerunning: int) -> str:
    sentences = [f"For commit {sha}."]
    if awaited:
        sentences.append(f"**Not final:** waiting for {_names(awaited)}.")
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


def _outage_jobs(commit: CommitRuns, scores: Scores) -> list[Job]:
    """The other changes that an outside fault is hitting right now, which no nightly model has seen.

    It asks only if such a fault blocks the commit, and only while most of the newest failed changes have it too.
    """
    hit = [one.job for one in scores.jobs if one.blocking and _outside_faults([one.job])]
    if not hit:
        return []
    own, since = _outside_faults(hit), min(job.time or datetime.now(UTC) for job in hit) - timedelta(hours=OUTAGE_HOURS)
    found: list[Job] = []
    alike = unlike = 0
    try:
        for jobs in commit.other_failed_changes(hit, since):
            if own & _outside_faults(jobs):
                found, alike = found + jobs, alike + 1
            else:
                unlike += 1
            if unlike > alike or alike == _MOST_CHANGES:
                break
    except (BudgetSpentError, RemoteError):
        # Without them the job blocks, which is safe.
        pass
    return found


def _outside_faults(jobs: Iterable[Job]) -> set[str]:
    prints = (fingerprint(failure) for job in jobs for failure in job.failures)
    return {own.message for own in prints if kind_of(summary_of_failure(own, None, own.generic)) is Kind.OUTSIDE}
