"""Trains the classifier in stages over time, so that each is calibrated on predictions that were made in advance."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import NamedTuple

from failsig.history.evidence import Evidence
from failsig.verdicts.classifier.features import probability
from failsig.verdicts.classifier.fitting import calibration, fit, threshold_for
from failsig.verdicts.classifier.observations import Observation
from failsig.verdicts.classifier.weights import Classifier

STAGES = 6
_FEWEST_IN_A_STAGE = 5
_HELD = -100.0


class Prediction(NamedTuple):
    observation: Observation
    logit: float
    """From the stage that was in force then, before calibration."""


class Stage(NamedTuple):
    start: float
    classifier: Classifier
    real_scores: Sequence[float]
    """What the threshold was chosen from: for each real job, its `p_flaky` if nothing else held it, else 0."""

    def with_limit(self, max_missed_real: float) -> Stage:
        threshold = threshold_for(self.real_scores, max_missed_real)
        return self._replace(classifier=replace(self.classifier, threshold=threshold))


@dataclass(frozen=True)
class Schooling:
    stages: Sequence[Stage]
    """From the starter to the classifier that has seen everything."""
    predictions: Sequence[Prediction]

    def in_force(self, time: float) -> Classifier:
        return self.stages[bisect_right(self.stages, time, key=attrgetter("start")) - 1].classifier

    def with_limit(self, max_missed_real: float) -> Schooling:
        return replace(self, stages=[stage.with_limit(max_missed_real) for stage in self.stages])


def train_in_stages(
    observations: Sequence[Observation], starter: Classifier, could_clear: Callable[[Evidence], bool]
) -> Schooling:
    """`observations` come oldest first. The thresholds are left to `with_limit`."""
    size = max(math.ceil(len(observations) / STAGES), _FEWEST_IN_A_STAGE)
    folds = [observations[start : start + size] for start in range(0, len(observations), size)]
    stages: list[Stage] = []
    predictions: list[Prediction] = []
    for fold in [*folds, ()]:
        start = -math.inf if not stages else fold[0].facts.evidence.known_until if fold else math.inf
        changes = {(observation.run.repo, observation.run.change) for observation in fold}
        known = [p for p in predictions if _is_known(p.observation, start, changes)]
        weights = fit([prediction.observation for prediction in known], starter.weights)
        slope, offset = calibration([p.logit for p in known], [p.observation.flaky for p in known])
        scores = [probability(slope * logit + offset) for logit in _of_real_jobs(known, could_clear)]
        stages.append(Stage(start, replace(starter, weights=weights.scaled(slope, offset)), scores))
        predictions += [Prediction(o, weights.logit(o.text, o.features)) for o in fold]
    return Schooling(stages, predictions)


def _is_known(observation: Observation, start: float, changes: set[tuple[str, str]]) -> bool:
    """A stage learns nothing from the changes that it will predict, whose failures it would know by heart."""
    run = observation.run
    return max(observation.label.known_at, run.as_of) < start and (run.repo, run.change) not in changes


def _of_real_jobs(predictions: Sequence[Prediction], could_clear: Callable[[Evidence], bool]) -> list[float]:
    """A job gets through only if each of its failures does, so it has the lowest of their logits."""
    lowest = {prediction.observation.run: math.inf for prediction in predictions if not prediction.observation.flaky}
    for observation, logit in predictions:
        if observation.run in lowest:
            own = logit if could_clear(observation.facts.evidence) else _HELD
            lowest[observation.run] = min(lowest[observation.run], own)
    return list(lowest.values())
