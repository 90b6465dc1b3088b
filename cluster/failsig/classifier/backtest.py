"""Predicts each observation with a classifier that was trained only on what was known before it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from failsig.classifier.features import probability
from failsig.classifier.fitting import calibration, fit, threshold_for
from failsig.classifier.observations import Observation
from failsig.classifier.weights import Classifier, Weights, verdict_from
from failsig.records import Verdict

FOLDS = 5
LEAST_OBSERVATIONS = 10
_FIRST_TRAINING_SHARE = 0.25


class Prediction(NamedTuple):
    observation: Observation
    logit: float
    """Before calibration."""
    p_flaky: float
    verdict: Verdict
    job_is_mostly_flaky: bool


def backtest(observations: Sequence[Observation], starter: Weights, max_missed_real: float) -> list[Prediction]:
    """`observations` come oldest first. Calibration and threshold, too, come from earlier folds only."""
    timed = [observation for observation in observations if observation.run.as_of]
    if len(timed) < LEAST_OBSERVATIONS:
        return []
    first = int(len(timed) * _FIRST_TRAINING_SHARE)
    starts = sorted({first + (len(timed) - first) * fold // FOLDS for fold in range(FOLDS + 1)})
    predictions: list[Prediction] = []
    for start, end in pairwise(starts):
        fold = timed[start:end]
        changes = {(observation.run.repo, observation.run.change) for observation in fold}
        known = [o for o in timed[:start] if o.label.known_at < fold[0].run.as_of]
        known = [o for o in known if (o.run.repo, o.run.change) not in changes]
        classifier = Classifier(starter, fit(known))
        usable = set(map(id, known))
        slope, offset, threshold = settle([p for p in predictions if id(p.observation) in usable], max_missed_real)
        votes = Counter((observation.run.family, observation.label.flaky) for observation in known)
        for observation in fold:
            logit = classifier.logit(observation.text, observation.features)
            p_flaky = probability(slope * logit + offset)
            verdict = verdict_from(p_flaky, threshold, observation.allows_flaky, observation.allows_real)
            by_job = votes[observation.run.family, True] > votes[observation.run.family, False]
            predictions.append(Prediction(observation, logit, p_flaky, verdict, by_job))
    return predictions


def settle(predictions: Sequence[Prediction], max_missed_real: float) -> tuple[float, float, float]:
    """The calibration's slope and offset, and the threshold."""
    slope, offset = calibration([p.logit for p in predictions], [p.observation.label.flaky for p in predictions])
    real = [p for p in predictions if not p.observation.label.flaky]
    scores = [probability(slope * p.logit + offset) * p.observation.allows_flaky for p in real]
    return slope, offset, threshold_for(scores, max_missed_real)
