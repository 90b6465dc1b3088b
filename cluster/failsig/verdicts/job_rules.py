"""The verdict on a job, from those on its failures and on the jobs beside it: the first rule that fits."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from failsig.history.evidence import alike_key, count_alike
from failsig.history.labels import is_rerun
from failsig.history.marks import trouble_of
from failsig.history.timeline import Identity, Run, State
from failsig.inputs.job_names import is_listed, says_unstable
from failsig.records import Link, Verdict
from failsig.settings import Settings
from failsig.verdicts import gate, reasons
from failsig.verdicts.failure_rules import FailureRules, Ruling

_WORST_FIRST = (Verdict.REAL, Verdict.UNSURE, Verdict.BROKEN_TRUNK, Verdict.FLAKY, Verdict.UNSTABLE)
# A CI stops the siblings of a failed job at once, and gives them five minutes to clean up.
_SECONDS_TO_CANCEL = 600
_CLOCK_SKEW_SECONDS = 120
# All that a message may hold if it only says that the job was stopped. Any other word makes it the job's own error.
_STOPPED = re.compile(r"cancel+ed|cancel+ation|interrupt(?:ed)?|terminated|aborted|shutdown|sig(?:term|int)|13[07]|143")
_NOTICE_WORDS = re.compile(
    r"a|the|was|has|been|by|user|with|from|received|got|error|fatal|failed|job|build|run|runner|operation|process|step"
    r"|task|command|script|context|signal|exit|exited|code|status|completed|keyboard|make|n|id"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+|\d+|[^\W_]+")


class Judgement(NamedTuple):
    run: Run
    verdict: Verdict
    blocking: bool
    p_flaky: float
    findings: Sequence[Ruling]
    reasons: Sequence[str]
    links: Sequence[Link]
    obstacle: str
    """Why it blocks, as a fixed phrase."""


class _JobCase(NamedTuple):
    run: Run
    rulings: Sequence[Ruling]
    settings: Settings
    leaders: Sequence[Judgement] = ()
    """The jobs of its commit that failed by themselves."""


class _Opinion(NamedTuple):
    verdict: Verdict
    p_flaky: float
    rulings: Sequence[Ruling]
    reasons: Sequence[str]
    links: Sequence[Link] = ()
    follows: bool = False


def _unstable(case: _JobCase) -> _Opinion | None:
    if not (says_unstable(case.run.name) or is_listed(case.run.name, case.settings.unstable_jobs)):
        return None
    return _Opinion(Verdict.UNSTABLE, _p_flaky(case), _all_as(case, Verdict.UNSTABLE, False), [reasons.UNSTABLE])


def _allowed_to_fail(case: _JobCase) -> _Opinion | None:
    if not case.run.allowed_to_fail:
        return None
    said = ["The CI's own configuration allows this job to fail."]
    return _Opinion(Verdict.UNSTABLE, _p_flaky(case), _all_as(case, Verdict.UNSTABLE, False), said)


def _follows_another(case: _JobCase) -> _Opinion | None:
    workflow, cancelled = case.run.workflow, case.run.state == State.CANCELLED
    beside = [leader for leader in case.leaders if not workflow or leader.run.workflow in ("", workflow)]
    if cancelled:
        # That a job may fail says nothing of the tests that its failure kept from running.
        beside = [leader for leader in beside if leader.verdict != Verdict.UNSTABLE]
    if not (beside or cancelled or _has_own_fault(case)):
        beside = list(case.leaders)
    if not beside or (cancelled and not any(_may_have_stopped(leader.run, case.run) for leader in beside)):
        return None
    leader = min(beside, key=lambda judgement: (_severity(judgement), judgement.run.name))
    how = "It was cancelled" if cancelled else "It only reports on other jobs"
    said = [f"{how}, so it takes the verdict of {leader.run.name}."]
    rulings = _all_as(case, leader.verdict, leader.blocking)
    return _Opinion(leader.verdict, leader.p_flaky, rulings, said, leader.links, follows=True)


def _cancelled_alone(case: _JobCase) -> _Opinion | None:
    worst = _worst_failure(case)
    if case.run.state == State.CANCELLED and worst.verdict == Verdict.UNSURE and not _has_own_fault(case):
        why = (
            "no job failed just before, so it may have hit its time limit"
            if case.leaders
            else "nothing failed beside it"
        )
        return worst._replace(reasons=[f"It was cancelled, and {why}. Rerun it."])
    return None


def _not_accounted_for(case: _JobCase) -> _Opinion | None:
    rest = gate.left_over(case.run)
    if not rest or case.run.state == State.PASSED or not (worst := _worst_failure(case)).verdict.excused:
        return None
    said = [f"Its known failures do not explain it all, since {rest}: read the log, or rerun the job.", *worst.reasons]
    return worst._replace(verdict=Verdict.UNSURE, reasons=said)


def _worst_failure(case: _JobCase) -> _Opinion:
    ranked = sorted(case.rulings, key=_severity)
    said = ranked[0].reasons
    if case.run.account is None and case.run.state == State.FAILED and not ranked[0].blocking:
        said = [*said, "It is judged on its record's failure lines alone, since no log or report came with it."]
    return _Opinion(ranked[0].verdict, _p_flaky(case), case.rulings, said, ranked[0].links)


_RULES = (_unstable, _allowed_to_fail, _follows_another, _cancelled_alone, _not_accounted_for, _worst_failure)


def judge_jobs(runs: Sequence[Run], rules: FailureRules) -> list[Judgement]:
    """Judges, in order, the runs in which something went wrong."""
    commits = defaultdict(list)
    for run in runs:
        commits[run.repo, run.sha or run.change].append(run)
    judged = {j.run.key: j for commit in commits.values() for j in _judge_commit(commit, rules)}
    return [judged[run.key] for run in runs if run.key in judged]


def is_superseded(run: Run, same_shard: Sequence[Run]) -> bool:
    """Only a numbered attempt that has finished replaces an earlier one."""
    finished = (State.PASSED, State.FAILED)
    if any(o.name != run.name and (o.attempt, o.workflow) == (run.attempt, run.workflow) for o in same_shard):
        # One attempt ran this shard on several kinds of runner, so the runner is part of what the job is.
        same_shard = [other for other in same_shard if other.name == run.name]
    reruns = Counter(o.attempt for o in same_shard if o.attempt and o.state in finished and is_rerun(o, run))
    # Where jobs share a name, one rerun cannot stand for two that failed.
    twins = sum(o.state == State.FAILED and (o.attempt, o.workflow) == (run.attempt, run.workflow) for o in same_shard)
    return bool(reruns) and max(reruns.values()) >= twins


def _judge_commit(runs: Sequence[Run], rules: FailureRules) -> list[Judgement]:
    alike, shards, cases = count_alike(runs), defaultdict(list), []
    for run in runs:
        shards[run.shard].append(run)
    for run in runs:
        earlier = [other for other in shards[run.shard] if is_rerun(run, other)]
        before = {trouble_of(failure) for other in earlier if other.state == State.FAILED for failure in other.failures}
        rulings = [
            rules.judge(run, f, max(alike[alike_key(run, f)] - 1, 0), trouble_of(f) in before) for f in run.failures
        ]
        if not rulings and run.state in (State.FAILED, State.CANCELLED):
            rulings.append(rules.judge(run, None))
        rulings += [Ruling(failure, Verdict.FLAKY, False, 1.0, [reasons.RETRIED]) for failure in run.retried]
        if rulings:
            cases.append(_JobCase(run, rulings, rules.settings))
    current = {case.run for case in cases if not is_superseded(case.run, shards[case.run.shard])}
    counted = [case for case in cases if case.run in current and not (_unstable(case) or _allowed_to_fail(case))]
    flakes = len({flake for case in counted for flake in gate.flakes_of(case.run, case.rulings)})
    own = [_judge(case, flakes) for case in cases if not _may_follow(case)]
    leaders = [j for j in own if j.run in current and j.run.state == State.FAILED and not j.run.allowed_to_fail]
    return own + [_judge(case._replace(leaders=leaders), flakes) for case in cases if _may_follow(case)]


def _judge(case: _JobCase, flakes_on_commit: int) -> Judgement:
    verdict, p_flaky, rulings, said, links, follows = next(filter(None, (rule(case) for rule in _RULES)))
    objection = gate.objection_to(gate.Plea(case.run, verdict, rulings, case.settings, flakes_on_commit, follows))
    obstacle, reason = objection or ("", "")
    return Judgement(
        case.run, verdict, bool(objection), p_flaky, rulings, [reason, *said] if reason else said, links, obstacle
    )


def _may_have_stopped(leader: Run, cancelled: Run) -> bool:
    """A job that ran on long after the other had failed was cancelled for a reason of its own."""
    return (
        not (leader.ended and cancelled.ended)
        or -_CLOCK_SKEW_SECONDS <= cancelled.ended - leader.ended <= _SECONDS_TO_CANCEL
    )


def _may_follow(case: _JobCase) -> bool:
    if case.run.state == State.CANCELLED:
        return not _has_own_fault(case)
    return case.run.state != State.PASSED and is_listed(case.run.name, case.settings.follow_on_jobs)


def _has_own_fault(case: _JobCase) -> bool:
    """Whether something that blocks went wrong in it, other than being stopped."""
    failures = [ruling.failure for ruling in case.rulings if ruling.blocking and ruling.failure]
    uncounted = (account := case.run.account) and (account.failed_tests or 0) > account.picked_tests
    return bool(uncounted) or any(not failure.generic and not _only_says_stopped(failure) for failure in failures)


def _only_says_stopped(failure: Identity) -> bool:
    words = [word.lower() for word in _WORD.findall(failure.message)]
    others = [word for word in words if not _STOPPED.fullmatch(word)]
    return not failure.test and len(others) < len(words) and all(map(_NOTICE_WORDS.fullmatch, others))


def _all_as(case: _JobCase, verdict: Verdict, blocking: bool) -> list[Ruling]:
    return [replace(ruling, verdict=verdict, blocking=blocking) for ruling in case.rulings]


def _p_flaky(case: _JobCase) -> float:
    with_text = [ruling for ruling in case.rulings if ruling.failure and not ruling.failure.generic]
    return min(ruling.p_flaky for ruling in with_text or case.rulings)


def _severity(judged: Ruling | Judgement) -> tuple[bool, int]:
    return not judged.blocking, _WORST_FIRST.index(judged.verdict)
