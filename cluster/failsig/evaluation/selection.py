"""Chooses between tonight's classifier and the previous one, which stays where it is clearly better."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from failsig.evaluation.figures import FAILSIG, Evaluation
from failsig.support.plurals import counted
from failsig.verdicts.classifier.training import Prediction, Schooling
from failsig.verdicts.classifier.weights import Classifier


class Fitted(NamedTuple):
    classifier: Classifier
    evaluation: Evaluation
    """The replay from when it was trained."""
    trained_until: float


class Choice(NamedTuple):
    fitted: Fitted
    kept_previous: bool
    summary: str


def choose(schooling: Schooling, evaluation: Evaluation, previous: Fitted | None) -> Choice:
    classifier, predictions = schooling.stages[-1].classifier, schooling.predictions
    if previous and _clearly_worse(evaluation, predictions, previous):
        before, now = (e.methods[FAILSIG]["mcc"].value for e in (previous.evaluation, evaluation))
        kept = replace(previous.classifier, threshold=max(classifier.threshold, previous.classifier.threshold))
        summary = (
            f"Kept the previous classifier: the new one replays clearly worse (MCC {now:.2f}, against {before:.2f}). "
            "Check the labels that came in since. Signatures and history are up to date."
        )
        return Choice(previous._replace(classifier=kept), True, summary)
    until = predictions[-1].observation.run.as_of if predictions else 0.0
    return Choice(Fitted(classifier, evaluation, until), False, _summary(predictions, classifier.threshold))


def _clearly_worse(evaluation: Evaluation, predictions: Sequence[Prediction], previous: Fitted) -> bool:
    if not (evaluation.gate and previous.evaluation.gate):
        return False
    now, before = evaluation.methods[FAILSIG]["mcc"], previous.evaluation.methods[FAILSIG]["mcc"]
    if now.high is None or before.low is None or now.high >= before.low:
        return False
    # Failures may just have become harder to tell. Then the new one still wins on those that neither has seen.
    wins = losses = 0
    for observation, logit in predictions:
        if observation.run.as_of > previous.trained_until:
            old = previous.classifier.weights.logit(observation.text, observation.features)
            new_right, old_right = ((own >= 0) == observation.flaky for own in (logit, old))
            wins, losses = wins + (new_right > old_right), losses + (old_right > new_right)
    return wins - losses <= 2 * math.sqrt(wins + losses)


def _summary(predictions: Sequence[Prediction], threshold: float) -> str:
    flaky = sum(prediction.observation.flaky for prediction in predictions)
    real = len(predictions) - flaky
    if not predictions:
        return "The history has no labelled failure yet, so no classifier was trained, and the starter model is used."
    found = f"{flaky:,} flaky and {real:,} real observations"
    if not (flaky and real):
        found = counted(flaky or real, f"{'flaky' if flaky else 'real'} observation") + " and none of the other kind"
    return f"Trained on {found}; a flake is cleared from p_flaky {threshold:.2f}."
