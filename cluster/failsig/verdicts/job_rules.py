"""The verdict on a job, from those on its failures and on the jobs beside it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from failsig.history.evidence import alike_key, count_alike
from failsig.history.labels import is_rerun
from failsig.history.timeline import Identity, Run, State
from failsig.readers.job_names import is_listed, says_unstable
from failsig.records import Link, Verdict
from failsig.verdicts import reasons
from failsig.verdicts.failure_rules import FailureRules, Ruling

MOST_FLAKY_SIGNATURES = 10
_WORST_FIRST = (Verdict.REAL, Verdict.UNSURE, Verdict.BROKEN_TRUNK, Verdict.FLAKY, Verdict.UNSTABLE)
_EXPLAINED_FAILURES = 3
_LONGEST_NAME = 60
_STOPPED = re.compile(r"cancel|interrupt|terminated|aborted by|SIG(?:TERM|INT)|code 1(?:30|43)\b", re.IGNORECASE)


@dataclass
class Judgement:
    run: Run
    verdict: Verdict
    blocking: bool
    p_flaky: float
    findings: list[Ruling]
    reasons: list[str]
    links: list[Link] = field(default_factory=list)


def judge_jobs(runs: Sequence[Run], rules: FailureRules) -> list[Judgement]:
    """Judges, in order, the runs in which something went wrong."""
    commits = defaultdict(list)
    for run in runs:
        commits[run.repo, run.sha or run.change].append(run)
    judged = {j.run.key: j for commit in commits.values() for j in _judge_commit(commit, rules)}
    return [judged[run.key] for run in runs if run.key in judged]


def _judge_commit(runs: Sequence[Run], rules: FailureRules) -> list[Judgement]:
    alike = count_alike(runs)
    shards = defaultdict(list)
    for run in runs:
        shards[run.shard].append(run)
    judgements = []
    for run in runs:
        if run.state not in (State.FAILED, State.CANCELLED) and not run.retried:
            continue
        earlier = [other for other in shards[run.shard] if is_rerun(run, other)]
        before = {failure.group for other in earlier if other.state == State.FAILED for failure in other.failures}
        findings = [
            rules.judge(run, failure, max(alike[alike_key(run, failure)] - 1, 0), failure.group in before)
            for failure in run.failures
        ]
        if not findings and run.state in (State.FAILED, State.CANCELLED):
            findings.append(rules.judge(run, None))
        findings += [Ruling(failure, Verdict.FLAKY, False, 1.0, [reasons.RETRIED]) for failure in run.retried]
        judgements.append(_combine(run, findings, rules))
    current = [j for j in judgements if not is_superseded(j.run, shards[j.run.shard])]
    _distrust_many_flakes(current)
    followers = [j for j in judgements if _follows(j, rules)]
    leaders = [j for j in current if j.run.state == State.FAILED and not _follows(j, rules)]
    for follower in followers:
        _take_verdict(follower, leaders)
    return judgements


def is_superseded(run: Run, same_shard: Sequence[Run]) -> bool:
    """Only a numbered attempt that has finished replaces an earlier one."""
    finished = (State.PASSED, State.FAILED)
    reruns = Counter(o.attempt for o in same_shard if o.attempt and o.state in finished and is_rerun(o, run))
    # Where jobs share a name, one rerun cannot stand for two that failed.
    twins = sum(o.state == State.FAILED and (o.attempt, o.workflow) == (run.attempt, run.workflow) for o in same_shard)
    return bool(reruns) and max(reruns.values()) >= twins


def _combine(run: Run, findings: list[Ruling], rules: FailureRules) -> Judgement:
    with_text = [finding for finding in findings if finding.failure and not finding.failure.generic]
    p_flaky = min(finding.p_flaky for finding in with_text or findings)
    if says_unstable(run.name) or is_listed(run.name, rules.settings.unstable_jobs):
        for finding in findings:
            finding.verdict, finding.blocking = Verdict.UNSTABLE, False
        return Judgement(run, Verdict.UNSTABLE, False, p_flaky, findings, [reasons.UNSTABLE])
    ranked = sorted(findings, key=_severity)
    said = list(ranked[0].reasons)
    if len(ranked) > 1:
        said = [f"{_name(f.failure)}: {f.verdict}. {' '.join(f.reasons)}" for f in ranked[:_EXPLAINED_FAILURES]]
        if ranked[0].blocking and not ranked[-1].blocking:
            said.append("A job is excused only if each of its failures is.")
    return Judgement(run, ranked[0].verdict, ranked[0].blocking, p_flaky, findings, said, ranked[0].links)


def _severity(judged: Ruling | Judgement) -> tuple[bool, int]:
    return not judged.blocking, _WORST_FIRST.index(judged.verdict)


def _name(failure: Identity | None) -> str:
    if failure is None:
        return "The job itself"
    return failure.test[-_LONGEST_NAME:] or failure.message[:_LONGEST_NAME]


def _distrust_many_flakes(judgements: Sequence[Judgement]) -> None:
    def flakes(judgement: Judgement) -> set[str]:
        flaky = [finding.failure for finding in judgement.findings if finding.verdict == Verdict.FLAKY]
        return {failure.group for failure in flaky if failure and failure not in judgement.run.retried}

    count = len(set().union(*map(flakes, judgements)))
    for judgement in judgements if count > MOST_FLAKY_SIGNATURES else ():
        if flakes(judgement) and not judgement.blocking:
            judgement.verdict, judgement.blocking = Verdict.FLAKY, True
            judgement.reasons.append(f"This change has {count} flaky signatures, too many for chance, so it blocks.")


def _follows(judgement: Judgement, rules: FailureRules) -> bool:
    run = judgement.run
    if judgement.verdict == Verdict.UNSTABLE or run.state == State.PASSED:
        return False
    if run.state == State.CANCELLED:
        return not _has_own_fault(judgement)
    return is_listed(run.name, rules.settings.follow_on_jobs)


def _has_own_fault(judgement: Judgement) -> bool:
    """Whether something that blocks went wrong in it, other than being stopped."""
    failures = [finding.failure for finding in judgement.findings if finding.blocking and finding.failure]
    return any(not failure.generic and not _STOPPED.search(failure.message) for failure in failures)


def _take_verdict(follower: Judgement, leaders: Sequence[Judgement]) -> None:
    workflow = follower.run.workflow
    beside = [j for j in leaders if not workflow or j.run.workflow in ("", workflow)]
    cancelled = follower.run.state == State.CANCELLED
    if not cancelled and not _has_own_fault(follower):
        beside = beside or list(leaders)
    if not beside:
        if cancelled and follower.verdict == Verdict.UNSURE:
            follower.reasons = ["It was cancelled, and nothing failed beside it. Rerun it."]
        return
    leader = min(beside, key=lambda judgement: (_severity(judgement), judgement.run.name))
    follower.verdict, follower.blocking, follower.p_flaky = leader.verdict, leader.blocking, leader.p_flaky
    for finding in follower.findings:
        finding.verdict, finding.blocking = leader.verdict, leader.blocking
    how = "It was cancelled" if cancelled else "It only reports on other jobs"
    follower.reasons, follower.links = [f"{how}, so it takes the verdict of {leader.run.name}."], leader.links
