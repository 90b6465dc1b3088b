"""Replays the gate as it is set, with each setting changed, and beside its baselines."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from failsig.classifier.training import Schooling
from failsig.evaluation.figures import JOB_NAME, NOTHING_TO_REPLAY, SAME_LINE, Evaluation, Truths, evaluation_of
from failsig.evaluation.outcomes import Call, always_rerun, by_job_name, seen_elsewhere, truths_of
from failsig.evaluation.replay import batches_of, replay
from failsig.history.past import RunHistory
from failsig.history.timeline import Run
from failsig.records import Verdict
from failsig.settings import NeverExcuse, Settings
from failsig.verdicts.failure_rules import FailureRules
from failsig.verdicts.job_rules import Judgement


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
        settings=dict(_other_settings(batches, known, truths, rules, schooling)),
        baselines={
            "always rerun": always_rerun(truths),
            "seen on two other changes": seen_elsewhere(truths, history, horizon, 2),
        },
    )
    return Trial(evaluation, judgements)


def _other_settings(
    batches: Sequence[Sequence[Run]],
    known: Sequence[Judgement],
    truths: Truths,
    rules: FailureRules,
    schooling: Schooling,
) -> Iterator[tuple[str, list[Call]]]:
    settings = rules.settings
    # Each setting bears only on jobs that are excused, so the other batches need no second judging.
    excused = {judgement.run for judgement in known if judgement.verdict not in (Verdict.REAL, Verdict.UNSURE)}
    batches = [batch for batch in batches if not excused.isdisjoint(batch)]
    by_key = {run.key: run for run in truths}

    def calls(other: Settings, taught: Schooling = schooling, jobs: Sequence[Sequence[Run]] = batches) -> list[Call]:
        again = replay(jobs, replace(rules, settings=other), taught)
        latest = {j.run.key: j for j in [*known, *again] if j.run.key in by_key}
        return [Call(by_key[key], j.verdict, j.blocking, j.p_flaky) for key, j in latest.items()]

    unfinished, text, limit = not settings.excuse_unfinished, not settings.trust_text, settings.max_missed_real / 4
    yield f"excuse_unfinished = {unfinished}".lower(), calls(replace(settings, excuse_unfinished=unfinished))
    yield f"trust_text = {text}".lower(), calls(replace(settings, trust_text=text))
    yield f"max_missed_real = {limit:g}", calls(settings, schooling.with_limit(limit))
    if settings.unstable_jobs:
        yield "unstable_jobs = []", calls(replace(settings, unstable_jobs=()))
    if settings.never_excuse != NeverExcuse():
        unbarred = [[replace(run, barred="") for run in batch] for batch in batches]
        yield "without never_excuse", calls(settings, jobs=unbarred)
