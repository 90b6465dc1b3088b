"""Fits the classifier in stages over time, so that each is calibrated on predictions that were made in advance."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from failsig.history.index import JobIndex
from failsig.history.jobs import FailureSummary, JobSummary, Outcome, seconds
from failsig.history.labels import Basis, Label, standing
from failsig.records import Verdict
from failsig.signatures.corrections import Review
from failsig.verdicts.classifier.features import FEATURES, Text, Weights, features_of
from failsig.verdicts.evidence import Evidence

STAGES = 6
MOST_OBSERVATIONS = 3000
"""The newest are kept."""
_FEWEST_IN_A_STAGE = 5

_Labelled = tuple[JobSummary, FailureSummary, Label]
_LEAST_TO_CALIBRATE = 10
_STEEPEST = 1.25
"""A history without errors asks for an endless slope, but tomorrow has failures that it never saw."""
_CALIBRATION_SPREAD = 0.25
_MOST_STEPS = 60
_BOUNDS = {1: (0.0, math.inf), 0: (-math.inf, math.inf), -1: (-math.inf, 0.0)}


class Observation(NamedTuple):
    """One labelled failure on one change."""

    job: JobSummary
    label: Label
    evidence: Evidence
    example: Example
    labels: Sequence[Label]
    """All that it ever had. `label` is the one that stands today."""


def observe(
    index: JobIndex,
    evidence_of: Callable[[JobSummary, FailureSummary], Evidence],
    texts: Mapping[str, Text],
    reviews: Mapping[str, Review],
) -> list[Observation]:
    """Oldest first. `texts` are by cause, `reviews` by signature. The failures of one job weigh one between them."""
    labelled = _labelled(index, texts, reviews)
    in_job, observations = Counter(job for job, _, _ in labelled), []
    for job, failure, label in labelled:
        evidence = evidence_of(job, failure)
        example = Example(texts[failure.cause], features_of(evidence), label.flaky, 1 / in_job[job])
        observations.append(Observation(job, label, evidence, example, _labels_of(job, failure, index, reviews)))
    return observations


def train_in_stages(observations: Sequence[Observation], starter: Weights) -> list[tuple[float, Weights]]:
    """From the starter to the classifier that has seen everything, each with the time from which it is in force."""
    size = max(math.ceil(len(observations) / STAGES), _FEWEST_IN_A_STAGE)
    folds = [observations[start : start + size] for start in range(0, len(observations), size)]
    stages: list[tuple[float, Weights]] = []
    predicted: list[tuple[Observation, float]] = []
    for fold in [*folds, ()]:
        start = -math.inf if not stages else fold[0].evidence.known_until if fold else math.inf
        # A stage learns nothing from the changes that it will predict, whose failures it would know by heart.
        changes = {(own.job.repo, own.job.change) for own in fold}
        known = [
            (own.example._replace(flaky=label.flaky), logit)
            for own, logit in predicted
            if own.job.as_of < start
            and (own.job.repo, own.job.change) not in changes
            and (label := standing(own.labels, start))
        ]
        examples = [example for example, _ in known]
        weights, (slope, offset) = fit(examples, starter), calibration(examples, [logit for _, logit in known])
        stages.append((start, weights.scaled(slope, offset)))
        predicted += [(own, weights.logit(own.example.text, own.example.features)) for own in fold]
    return stages


def _labelled(index: JobIndex, texts: Mapping[str, Text], reviews: Mapping[str, Review]) -> Sequence[_Labelled]:
    best: dict[tuple[str, str, str], _Labelled] = {}
    for job in reversed(index.jobs):
        # Reading further back than is kept lets a change's first copy be the one that stands for it.
        if len(best) > 2 * MOST_OBSERVATIONS:
            break
        for failure in job.failures * (job.outcome == Outcome.FAILED) + job.retried:
            if (
                (label := standing(_labels_of(job, failure, index, reviews)))
                and not failure.generic
                and failure.cause in texts
            ):
                key = job.repo, job.change, failure.fingerprint
                if key not in best or label[:2] <= best[key][2][:2]:
                    best[key] = job, failure, label
    # Dr. CI's buckets are often wrong for a whole PR at once.
    bucketed = {(f.line_id, job.change) for job, f, label in best.values() if label[:2] == (Basis.DRCI, True)}
    changes = Counter(line for line, _ in bucketed)
    usable = [entry for entry in best.values() if entry[2][:2] != (Basis.DRCI, True) or changes[entry[1].line_id] > 1]
    usable.sort(key=lambda entry: (entry[0].as_of, entry[0].id, entry[1].fingerprint))
    return usable[-MOST_OBSERVATIONS:]


def _labels_of(
    job: JobSummary, failure: FailureSummary, index: JobIndex, reviews: Mapping[str, Review]
) -> Sequence[Label]:
    """A reviewer's verdict with an expiry is a reprieve, not a finding, and teaches nothing."""
    labels, review = index.labels_of(job, failure), reviews.get(failure.group)
    if not review or review.expires or review.verdict not in (Verdict.FLAKY, Verdict.REAL):
        return labels
    label = Label(Basis.REVIEWER, review.verdict == Verdict.FLAKY, max(seconds(review.time), job.as_of))
    return [*labels, label] if review.covers(failure) else labels


class Example(NamedTuple):
    text: Text
    features: Sequence[float]
    flaky: bool
    weight: float


class Spreads(NamedTuple):
    """How far each kind of weight is expected to lie from its prior. At 0 it stays there."""

    evidence: float
    tokens: float
    embedding: float


ADAPTING = Spreads(evidence=1.5, tokens=2.0, embedding=2.0)
"""Chosen by the loss of predictions made in advance, on the public histories."""


def fit(examples: Sequence[Example], prior: Weights, spreads: Spreads = ADAPTING) -> Weights:
    from scipy import sparse

    if not examples:
        return prior
    slots, values = (np.concatenate(part) for part in zip(*(example.text.tokens for example in examples), strict=True))
    used, columns = np.unique(slots, return_inverse=True)
    starts = np.cumsum([0, *(len(example.text.tokens[0]) for example in examples)])
    evidence = np.array([(1.0, *example.features) for example in examples], np.float32)
    vectors = np.array([example.text.vector for example in examples]) if spreads.embedding else evidence[:, :0]
    ends = np.cumsum([evidence.shape[1], vectors.shape[1]])
    fitted = _regression(
        np.hstack([evidence, vectors]),
        sparse.csr_matrix((values, columns, starts), shape=(len(examples), len(used))),
        np.array([example.flaky for example in examples]),
        np.array([example.weight for example in examples]),
        np.r_[prior.bias, prior.evidence, np.zeros(vectors.shape[1]), prior.tokens[used]],
        np.repeat([spreads.evidence, spreads.embedding, spreads.tokens], [ends[0], vectors.shape[1], len(used)]),
        [_BOUNDS[0], *(_BOUNDS[feature.direction] for feature in FEATURES.values())],
    )
    tokens = prior.tokens.copy()
    on_evidence, on_embedding, tokens[used] = np.split(fitted.astype(np.float32), ends)
    return Weights(float(on_evidence[0]), tokens, on_embedding, on_evidence[1:])


def calibration(examples: Sequence[Example], logits: Sequence[float]) -> tuple[float, float]:
    """Platt's slope and offset from out-of-time predictions, drawn towards no change while those are few."""
    flaky, weights = np.array([own.flaky for own in examples], bool), np.array([own.weight for own in examples])
    if min(weights[flaky].sum(), weights[~flaky].sum()) < _LEAST_TO_CALIBRATE:
        return 1.0, 0.0
    dense, prior, spreads = np.c_[logits, np.ones(len(flaky))], np.array([1.0, 0.0]), np.full(2, _CALIBRATION_SPREAD)
    slope, offset = _regression(dense, dense[:, :0], flaky, weights, prior, spreads, [(0.0, _STEEPEST)])
    return float(slope), float(offset)


def _regression(
    dense: NDArray[Any],
    tokens: Any,
    flaky: NDArray[np.bool_],
    weights: NDArray[np.float64],
    prior: NDArray[np.float64],
    spreads: NDArray[np.float64],
    first_bounds: Sequence[tuple[float, float]],
) -> NDArray[np.float64]:
    """scikit-learn's has neither a prior other than zero nor bounds. It is solved for steps in units of spread."""
    from scipy.optimize import Bounds, minimize
    from scipy.special import expit
    from threadpoolctl import threadpool_limits

    width = dense.shape[1]

    def loss(steps: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        own = (prior + spreads * steps).astype(dense.dtype)
        logits = dense @ own[:width] + tokens @ own[width:]
        errors = (weights * (expit(logits) - flaky)).astype(dense.dtype)
        total = weights @ (np.logaddexp(0, logits) - flaky * logits) + steps @ steps / 2
        return float(total), spreads * np.r_[errors @ dense, errors @ tokens] + steps

    limits = np.tile(_BOUNDS[0], (len(prior), 1))
    limits[: len(first_bounds)] = first_bounds
    bounds = Bounds(*((limits - prior[:, None]) / np.maximum(spreads, 1e-9)[:, None]).T)
    options = {"maxiter": _MOST_STEPS}
    # The products are so small that a second thread only waits.
    with threadpool_limits(1):
        found = minimize(loss, np.zeros(len(prior)), jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    result: NDArray[np.float64] = prior + spreads * found.x
    return result
