"""Runs the gate again on stored jobs, each with only what the night before it knew."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from failsig.history.timeline import DAY, Run, State, seconds
from failsig.verdicts.classifier.training import Schooling
from failsig.verdicts.failure_rules import FailureRules
from failsig.verdicts.job_rules import Judgement, judge_jobs

JOBS_REPLAYED = 3000
"""The newest that went wrong. It keeps a night's cost level, however long the history grows."""


def midnight_before(time: float) -> float:
    """In UTC. It is when the model that a job meets is taken to have been written."""
    return time // DAY * DAY


def batches_of(runs: Sequence[Run]) -> list[list[Run]]:
    """The jobs that `score` would have been given together: those of one attempt on one commit, with no passes."""
    batches = defaultdict(list)
    for run in [run for run in runs if run.state in (State.FAILED, State.CANCELLED)][-JOBS_REPLAYED:]:
        batches[run.repo, run.sha or run.change, run.workflow, run.attempt, midnight_before(run.as_of)].append(run)
    return list(batches.values())


def replay(batches: Iterable[Sequence[Run]], rules: FailureRules, schooling: Schooling) -> list[Judgement]:
    """`rules` are today's. Each batch gets them with the classifier and the reviews of its own night."""
    horizon: Callable[[float], float] = rules.past.horizon or float
    by_night: dict[float, FailureRules] = {}
    judgements = []
    for batch in batches:
        if (night := horizon(batch[0].as_of)) not in by_night:
            reviews = {key: review for key, review in rules.overrides.items() if seconds(review.time) < night}
            by_night[night] = replace(rules, classifier=schooling.in_force(night), overrides=reviews, newest=night)
        judgements += judge_jobs(batch, by_night[night])
    return judgements
