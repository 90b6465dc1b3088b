"""The verdict on a job, from those on its failures and on the jobs beside it: the first rule that fits."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from failsig.history.evidence import alike_key, count_alike
from failsig.history.labels import is_rerun
from failsig.history.timeline import Identity, Run, State
from failsig.readers.job_names import is_listed, says_unstable
from failsig.records import Link, Verdict
from failsig.settings import Settings
from failsig.verdicts import gate, reasons
from failsig.verdicts.failure_rules import FailureRules, Ruling

_WORST_FIRST = (Verdict.REAL, Verdict.UNSURE, Verdict.BROKEN_TRUNK, Verdict.FLAKY, Verdict.UNSTABLE)
_EXPLAINED_FAILURES = 3
_LONGEST_NAME = 60
_STOPPED = re.compile(r"cancel|interrupt|terminated|aborted by|SIG(?:TERM|INT)|code 1(?:30|43)\b", re.IGNORECASE)


class Judgement(NamedTuple):
    run: Run
    verdict: Verdict
    blocking: bool
    p_flaky: float
    findings: Sequence[Ruling]
    reasons: Sequence[str]
    links: Sequence[Link]


class _Case(NamedTuple):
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


def _unstable(case: _Case) -> _Opinion | None:
    if not (says_unstable(case.run.name) or is_listed(case.run.name, case.settings.unstable_jobs)):
        return None
    return _Opinion(Verdict.UNSTABLE, _p_flaky(case), _all_as(case, Verdict.UNSTABLE, False), [reasons.UNSTABLE])


def _follows_another(case: _Case) -> _Opinion | None:
    workflow, cancelled = case.run.workflow, case.run.state == State.CANCELLED
    beside = [leader for leader in case.leaders if not workflow or leader.run.workflow in ("", workflow)]
    if not (beside or cancelled or _has_own_fault(case)):
        beside = list(case.leaders)
    if not beside:
        return None
    leader = min(beside, key=lambda judgement: (_severity(judgement), judgement.run.name))
    how = "It was cancelled" if cancelled else "It only reports on other jobs"
    said = [f"{how}, so it takes the verdict of {leader.run.name}."]
    return _Opinion(leader.verdict, leader.p_flaky, _all_as(case, leader.verdict, leader.blocking), said, leader.links)


def _cancelled_alone(case: _Case) -> _Opinion | None:
    worst = _worst_failure(case)
    if case.run.state == State.CANCELLED and worst.verdict == Verdict.UNSURE and not _has_own_fault(case):
        return worst._replace(reasons=["It was cancelled, and nothing failed beside it. Rerun it."])
    return None


def _worst_failure(case: _Case) -> _Opinion:
    ranked = sorted(case.rulings, key=_severity)
    said = ranked[0].reasons
    if len(ranked) > 1:
        said = [f"{_name(r.failure)}: {r.verdict}. {' '.join(r.reasons)}" for r in ranked[:_EXPLAINED_FAILURES]]
        if ranked[0].blocking and not ranked[-1].blocking:
            said.append("A job is excused only if each of its failures is.")
    return _Opinion(ranked[0].verdict, _p_flaky(case), case.rulings, said, ranked[0].links)


_RULES = (_unstable, _follows_another, _cancelled_alone, _worst_failure)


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
        before = {failure.group for other in earlier if other.state == State.FAILED for failure in other.failures}
        rulings = [rules.judge(run, f, max(alike[alike_key(run, f)] - 1, 0), f.group in before) for f in run.failures]
        if not rulings and run.state in (State.FAILED, State.CANCELLED):
            rulings.append(rules.judge(run, None))
        rulings += [Ruling(failure, Verdict.FLAKY, False, 1.0, [reasons.RETRIED]) for failure in run.retried]
        if rulings:
            cases.append(_Case(run, rulings, rules.settings))
    current = {case.run for case in cases if not is_superseded(case.run, shards[case.run.shard])}
    flakes = len({f for c in cases if c.run in current and not _unstable(c) for f in gate.flakes_of(c.run, c.rulings)})
    own = [_judge(case, flakes) for case in cases if not _may_follow(case)]
    leaders = [j for j in own if j.run in current and j.run.state == State.FAILED]
    return own + [_judge(case._replace(leaders=leaders), flakes) for case in cases if _may_follow(case)]


def _judge(case: _Case, flakes_on_commit: int) -> Judgement:
    verdict, p_flaky, rulings, said, links = next(filter(None, (rule(case) for rule in _RULES)))
    blocking, objections = gate.decide(case.run, rulings, flakes_on_commit)
    return Judgement(case.run, verdict, blocking, p_flaky, rulings, [*said, *objections], links)


def _may_follow(case: _Case) -> bool:
    if case.run.state == State.CANCELLED:
        return not _has_own_fault(case)
    return case.run.state != State.PASSED and is_listed(case.run.name, case.settings.follow_on_jobs)


def _has_own_fault(case: _Case) -> bool:
    """Whether something that blocks went wrong in it, other than being stopped."""
    failures = [ruling.failure for ruling in case.rulings if ruling.blocking and ruling.failure]
    return any(not failure.generic and not _STOPPED.search(failure.message) for failure in failures)


def _all_as(case: _Case, verdict: Verdict, blocking: bool) -> list[Ruling]:
    return [replace(ruling, verdict=verdict, blocking=blocking) for ruling in case.rulings]


def _p_flaky(case: _Case) -> float:
    with_text = [ruling for ruling in case.rulings if ruling.failure and not ruling.failure.generic]
    return min(ruling.p_flaky for ruling in with_text or case.rulings)


def _severity(judged: Ruling | Judgement) -> tuple[bool, int]:
    return not judged.blocking, _WORST_FIRST.index(judged.verdict)


def _name(failure: Identity | None) -> str:
    return failure.test[-_LONGEST_NAME:] or failure.message[:_LONGEST_NAME] if failure else "The job itself"
