"""The verdict on a job, and the one place that decides whether it blocks the merge.

It fails closed: a job that went wrong is let through only if `_objection` finds nothing.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from failsig.history.jobs import FINISHED, JobSummary, Outcome, is_rerun
from failsig.history.states import Doubt
from failsig.history.whole_job import left_undone
from failsig.inputs.job_names import is_listed, is_marked_unstable
from failsig.records import Failure, Link, Verdict
from failsig.settings import NeverExcuse
from failsig.support.plurals import counted
from failsig.verdicts import reasons
from failsig.verdicts.evidence import Batch
from failsig.verdicts.failures import FailureVerdict, Rules

# So many flakes at once are likelier one fault of the change that shows in many places.
_MOST_FLAKY_SIGNATURES = 10
_WORST_FIRST = (Verdict.REAL, Verdict.UNSURE, Verdict.BROKEN_TRUNK, Verdict.FLAKY, Verdict.UNSTABLE)
# A CI stops the siblings of a failed job at once, and gives them five minutes to clean up.
_SECONDS_TO_CANCEL = 600
_CLOCK_SKEW_SECONDS = 120


class JobVerdict(NamedTuple):
    job: JobSummary
    verdict: Verdict
    p_flaky: float
    obstacle: str = ""
    """Why it blocks, as a fixed phrase. Empty if it does not."""
    failures: Sequence[FailureVerdict] = ()
    reasons: Sequence[str] = ()
    links: Sequence[Link] = ()

    @property
    def blocking(self) -> bool:
        return bool(self.obstacle)


def judge_jobs(jobs: Sequence[JobSummary], rules: Rules) -> list[JobVerdict]:
    """In order, those in which something went wrong and that no later attempt has replaced."""
    batch, commits = Batch(jobs), defaultdict(list)
    for job in jobs:
        commits[job.repo, job.sha or job.change].append(job)
    judged = {own.job: own for commit in commits.values() for own in _judge_commit(commit, batch, rules)}
    return [judged[job] for job in jobs if job in judged]


def is_unstable(job: JobSummary, rules: Rules) -> bool:
    return job.allowed_to_fail or is_marked_unstable(job.name, rules.settings.unstable_jobs)


def _judge_commit(jobs: Sequence[JobSummary], batch: Batch, rules: Rules) -> list[JobVerdict]:
    shards = defaultdict(list)
    for job in jobs:
        shards[job.shard].append(job)
    current = (job for job in jobs if not _is_superseded(job, shards[job.shard]))
    own = [_by_itself(job, failures, rules) for job in current if (failures := _judge_failures(job, batch, rules))]
    flakes = len({flake for one in own for flake in _flakes_of(one)})
    follows = {one.job for one in own if _may_follow(one, rules)}
    judged = [_at_the_gate(one, flakes, rules) for one in own if one.job not in follows]
    leaders = [one for one in judged if one.job.outcome == Outcome.FAILED and not one.job.allowed_to_fail]
    return judged + [_at_the_gate(_following(one, leaders), flakes, rules) for one in own if one.job in follows]


def _judge_failures(job: JobSummary, batch: Batch, rules: Rules) -> list[FailureVerdict]:
    failures = [rules.judge(batch, job, failure) for failure in job.failures]
    if not failures and job.outcome in (Outcome.FAILED, Outcome.CANCELLED):
        failures.append(rules.judge(batch, job, None))
    return failures + [rules.judge_retried(job, failure) for failure in job.retried]


def _by_itself(job: JobSummary, failures: Sequence[FailureVerdict], rules: Rules) -> JobVerdict:
    with_text = [own for own in failures if own.failure and not own.failure.generic]
    p_flaky, worst = min(own.p_flaky for own in with_text or failures), min(failures, key=_severity)
    if is_unstable(job, rules):
        said = [reasons.ALLOWED_TO_FAIL if job.allowed_to_fail else reasons.UNSTABLE]
        return JobVerdict(job, Verdict.UNSTABLE, p_flaky, "", _all_as(failures, Verdict.UNSTABLE, ""), said)
    found = JobVerdict(job, worst.verdict, p_flaky, worst.obstacle, failures, worst.reasons, worst.links)
    if worst.verdict.excused and job.outcome != Outcome.PASSED and (rest := _left_over(job)):
        said = [f"Its known failures do not explain it all, since {rest}: read the log, or rerun the job."]
        obstacle = worst.obstacle or "something is left over"
        return found._replace(verdict=Verdict.UNSURE, obstacle=obstacle, reasons=[*said, *worst.reasons])
    if job.account is None and job.outcome == Outcome.FAILED and not worst.blocking:
        return found._replace(reasons=[*worst.reasons, reasons.LINES_ALONE])
    return found


def _may_follow(own: JobVerdict, rules: Rules) -> bool:
    if own.verdict == Verdict.UNSTABLE:
        return False
    if own.job.outcome == Outcome.CANCELLED:
        return not _has_own_fault(own)
    return own.job.outcome != Outcome.PASSED and is_listed(own.job.name, rules.settings.follow_on_jobs)


def _following(own: JobVerdict, leaders: Sequence[JobVerdict]) -> JobVerdict:
    """A cancelled job, or one that only reports on others, takes the verdict of the worst that failed beside it."""
    job, cancelled = own.job, own.job.outcome == Outcome.CANCELLED
    beside = [leader for leader in leaders if not job.workflow or leader.job.workflow in ("", job.workflow)]
    if cancelled:
        # That a job may fail says nothing of the tests that its failure kept from running.
        beside = [leader for leader in beside if leader.verdict != Verdict.UNSTABLE]
        if not any(_may_have_stopped(leader.job, job) for leader in beside):
            return own if own.verdict.excused else own._replace(reasons=[reasons.CANCELLED_ALONE])
    elif not (beside or _has_own_fault(own)):
        beside = list(leaders)
    if not beside:
        return own
    leader = min(beside, key=lambda other: (_severity(other), other.job.name))
    how = "It was cancelled" if cancelled else "It only reports on other jobs"
    said = [f"{how}, so it takes the verdict of {leader.job.name}."]
    return leader._replace(job=job, failures=_all_as(own.failures, leader.verdict, leader.obstacle), reasons=said)


def _at_the_gate(own: JobVerdict, flakes_on_commit: int, rules: Rules) -> JobVerdict:
    if own.job.outcome != Outcome.PASSED and (objection := _objection(own, flakes_on_commit, rules)):
        return own._replace(obstacle=objection.obstacle, reasons=[objection.reason, *own.reasons])
    return own


def _objection(own: JobVerdict, flakes_on_commit: int, rules: Rules) -> Doubt | None:
    """What holds a job besides its failures."""
    if own.job.barred and rules.settings.never_excuse != NeverExcuse():
        reason = f"The entry {own.job.barred!r} of never_excuse fits it, so it blocks until it passes."
        return Doubt("never_excuse lists it", reason)
    if own.blocking or own.verdict == Verdict.UNSTABLE:
        return None
    if flakes_on_commit > _MOST_FLAKY_SIGNATURES and _flakes_of(own):
        reason = f"This change has {flakes_on_commit} flaky signatures, too many for chance, so it blocks."
        return Doubt("too many flakes at once", reason)
    if not rules.settings.excuse_unfinished and (why := _why_unfinished(own, rules)):
        remedy = "rebase once trunk is fixed" if own.verdict == Verdict.BROKEN_TRUNK else "rerun it"
        return Doubt("the job did not finish", f"It blocks because not all was tested ({why}): {remedy}.")
    return None


def _why_unfinished(own: JobVerdict, rules: Rules) -> str:
    job, account = own.job, own.job.account
    if job.outcome == Outcome.CANCELLED:
        return "the job was cancelled"
    if job.conclusion == "timed_out":
        return "the job ran into its time limit"
    if not account or is_listed(job.name, rules.settings.follow_on_jobs):
        return ""
    if not (account.unfinished or account.tests_ran or any(failure.test for failure in job.failures)):
        return "the job failed before any tests had run to their end"
    until = next((failure.evidence.known_until for failure in own.failures if failure.evidence), job.as_of)
    return account.unfinished or left_undone(account, rules.history.extents(job, until))


def _left_over(job: JobSummary) -> str:
    """The first thing that went wrong in it and is not among its failures, as a clause."""
    if not (account := job.account):
        return ""
    if (account.failed_tests or 0) > account.picked_tests:
        tally = counted(account.failed_tests or 0, "failed test")
        return f"the runner counts {tally}, and {account.picked_tests} could be read"
    return next(iter(account.left_over), "")


def _is_superseded(job: JobSummary, same_shard: Sequence[JobSummary]) -> bool:
    """Only a numbered attempt that has finished replaces an earlier one."""
    if any(o.name != job.name and (o.attempt, o.workflow) == (job.attempt, job.workflow) for o in same_shard):
        # One attempt ran this shard on several kinds of runner, so the runner is part of what the job is.
        same_shard = [other for other in same_shard if other.name == job.name]
    reruns = Counter(o.attempt for o in same_shard if o.attempt and o.outcome in FINISHED and is_rerun(o, job))
    # Where jobs share a name, one rerun cannot stand for two that failed.
    failed = (o for o in same_shard if o.outcome == Outcome.FAILED)
    twins = sum((o.attempt, o.workflow) == (job.attempt, job.workflow) for o in failed)
    return bool(reruns) and max(reruns.values()) >= twins


def _may_have_stopped(leader: JobSummary, cancelled: JobSummary) -> bool:
    """A job that ran on long after the other had failed was cancelled for a reason of its own."""
    gap = cancelled.ended - leader.ended
    return not (leader.ended and cancelled.ended) or -_CLOCK_SKEW_SECONDS <= gap <= _SECONDS_TO_CANCEL


def _has_own_fault(own: JobVerdict) -> bool:
    uncounted = (account := own.job.account) and (account.failed_tests or 0) > account.picked_tests
    return bool(uncounted) or any(one.blocking and one.failure and not one.failure.generic for one in own.failures)


def _flakes_of(own: JobVerdict) -> set[str]:
    flaky = [one.failure for one in own.failures if one.verdict == Verdict.FLAKY and one.evidence]
    return {failure.group for failure in flaky if failure}


def _all_as(failures: Sequence[FailureVerdict], verdict: Verdict, obstacle: str) -> list[FailureVerdict]:
    return [own._replace(verdict=verdict, obstacle=obstacle) for own in failures]


def _severity(judged: FailureVerdict | JobVerdict) -> tuple[bool, int]:
    return not judged.blocking, _WORST_FIRST.index(judged.verdict)


def barring_entry(
    job_name: str, failures: Iterable[Failure], listed: NeverExcuse, left_over: Sequence[str] = ()
) -> str:
    """The first entry that fits the job, a failure or what its account has left over, or an empty string."""
    entries = [entry for entry in listed.jobs if is_listed(job_name, [entry])]
    for failure in failures if listed.tests or listed.patterns else ():
        name, text = failure.test, f"{failure.text}\n{failure.tail}"
        entries += [entry for entry in listed.tests if name and (entry in name or fnmatchcase(name, f"*{entry}*"))]
        entries += [entry for entry in listed.patterns if re.search(entry, text, re.MULTILINE)]
    entries += [entry for entry in listed.patterns for clause in left_over if re.search(entry, clause)]
    return entries[0] if entries else ""
