"""Replays the gate as it is set, with each setting changed, and beside its baselines."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from typing import Any, NamedTuple

from failsig.evaluation.figures import JOB_NAME, NOTHING_TO_REPLAY, SAME_LINE, Evaluation, evaluation_of
from failsig.evaluation.outcomes import Call, always_rerun, by_job_name, seen_elsewhere, truths_of
from failsig.evaluation.replay import batches_of, replay
from failsig.history.past import RunHistory
from failsig.history.timeline import Run
from failsig.settings import NeverExcuse, Settings
from failsig.verdicts.classifier.training import Schooling
from failsig.verdicts.failure_rules import FailureRules
from failsig.verdicts.job_rules import Judgement

Batches = Sequence[Sequence[Run]]


class Trial(NamedTuple):
    evaluation: Evaluation
    judgements: Sequence[Judgement]
    """Also of the jobs whose outcome is not known."""


def try_gate(runs: Sequence[Run], history: RunHistory, rules: FailureRules, schooling: Schooling) -> Trial:
    batches, horizon = batches_of(runs), rules.past.horizon or float
    judgements = replay(batches, rules, schooling)
    truths = truths_of((judgement.run for judgement in judgements), history)
    if not truths:
        return Trial(NOTHING_TO_REPLAY, judgements)
    known = [judgement for judgement in judgements if judgement.run in truths]
    evaluation = evaluation_of(
        known,
        truths,
        rules.settings.max_missed_real,
        methods={JOB_NAME: by_job_name(truths, horizon), SAME_LINE: seen_elsewhere(truths, history, horizon, 1)},
        settings=dict(_other_settings(batches, known, rules, schooling)),
        baselines={
            "always rerun": always_rerun(truths),
            "seen on two other changes": seen_elsewhere(truths, history, horizon, 2),
        },
    )
    return Trial(evaluation, judgements)


def _other_settings(
    batches: Batches, known: Sequence[Judgement], rules: FailureRules, schooling: Schooling
) -> Iterator[tuple[str, list[Call]]]:
    settings = rules.settings

    def calls(changed: Settings, held: Set[int], taught: Schooling = schooling, jobs: Batches = batches) -> list[Call]:
        """Only the batches with a job that the setting can bear on are judged again."""
        chosen = [batch for batch in jobs if any(run.key in held for run in batch)]
        again = {j.run.key: j for j in replay(chosen, replace(rules, settings=changed), taught)}
        latest = (again.get(first.run.key, first) for first in known)
        return [Call(first.run, j.verdict, j.blocking, j.p_flaky) for first, j in zip(known, latest, strict=True)]

    excused = [judgement for judgement in known if judgement.verdict.excused]
    cleared = {j.run.key for j in excused if not j.blocking}
    for_evidence = {j.run.key for j in excused if any(ruling.blocking for ruling in j.findings)}
    by_the_gate = {j.run.key for j in excused} - cleared - for_evidence
    for name, held in (("excuse_unfinished", by_the_gate), ("trust_text", for_evidence)):
        other: Any = not getattr(settings, name)
        yield f"{name} = {other}".lower(), calls(replace(settings, **{name: other}), held if other else cleared)
    stricter = schooling.with_limit(limit := settings.max_missed_real / 4)
    yield f"max_missed_real = {limit:g}", calls(settings, cleared if stricter != schooling else set(), stricter)
    if settings.unstable_jobs:
        yield "unstable_jobs = []", calls(replace(settings, unstable_jobs=()), cleared)
    if settings.never_excuse != NeverExcuse():
        unbarred = [[replace(run, barred="") for run in batch] for batch in batches]
        yield "without never_excuse", calls(settings, by_the_gate, jobs=unbarred)
