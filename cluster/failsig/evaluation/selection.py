"""Trains tonight's classifier, and keeps the previous one where that is clearly better."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from failsig.classifier.backtest import Prediction, backtest, settle
from failsig.classifier.fitting import calibrated, fit
from failsig.classifier.observations import Observation
from failsig.classifier.weights import Classifier, Weights
from failsig.evaluation.figures import FAILSIG, Evaluation, evaluate
from failsig.support.plurals import counted


class Fitted(NamedTuple):
    classifier: Classifier
    evaluation: Evaluation
    """The backtest from when it was trained."""
    trained_until: float


class Training(NamedTuple):
    fitted: Fitted
    evaluation: Evaluation
    """Tonight's, whichever classifier was chosen."""
    kept_previous: bool
    summary: str


def train_classifier(
    observations: Sequence[Observation], starter: Weights, max_missed_real: float, previous: Fitted | None
) -> Training:
    predictions = backtest(observations, starter, max_missed_real)
    evaluation = evaluate(predictions, max_missed_real)
    slope, offset, threshold = settle(predictions, max_missed_real)
    if previous and _clearly_worse(evaluation, predictions, previous):
        before, now = (e.methods[FAILSIG]["mcc"].value for e in (previous.evaluation, evaluation))
        kept = replace(previous.classifier, threshold=max(threshold, previous.classifier.threshold))
        summary = (
            f"Kept the previous classifier: the new one backtests clearly worse (MCC {now:.2f}, against {before:.2f}). "
            "Check the labels that came in since. Signatures and history are up to date."
        )
        return Training(previous._replace(classifier=kept), evaluation, True, summary)
    learned = fit(observations)
    classifier = Classifier(starter, learned and calibrated(learned, slope, offset), threshold)
    until = observations[-1].run.as_of if observations else 0.0
    return Training(Fitted(classifier, evaluation, until), evaluation, False, _summary(observations, threshold))


def _clearly_worse(evaluation: Evaluation, predictions: Sequence[Prediction], previous: Fitted) -> bool:
    if not (evaluation.methods and previous.evaluation.methods and previous.classifier.learned):
        return False
    now, before = evaluation.methods[FAILSIG]["mcc"], previous.evaluation.methods[FAILSIG]["mcc"]
    if now.high is None or before.low is None or now.high >= before.low:
        return False
    # Failures may just have become harder to tell. Then the new one still wins on those that neither has seen.
    wins = losses = 0
    for observation, _, p_flaky, *_ in predictions:
        if observation.run.as_of > previous.trained_until:
            old = previous.classifier.p_flaky(observation.text, observation.features)
            new_right, old_right = ((p >= 0.5) == observation.label.flaky for p in (p_flaky, old))
            wins, losses = wins + (new_right > old_right), losses + (old_right > new_right)
    return wins - losses <= 2 * math.sqrt(wins + losses)


def _summary(observations: Sequence[Observation], threshold: float) -> str:
    flaky = sum(observation.label.flaky for observation in observations)
    real = len(observations) - flaky
    if flaky and real:
        return f"Trained on {flaky:,} flaky and {real:,} real observations; FLAKY starts at p_flaky {threshold:.2f}."
    found = counted(flaky or real, f"{'flaky' if flaky else 'real'} observation") + " and none of the other kind"
    return (
        f"The history has {found if observations else 'no labelled failure yet'}, so no classifier was trained. "
        "Verdicts rest on the starter model and on each signature's own record."
    )
