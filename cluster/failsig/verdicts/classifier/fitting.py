"""Fits a logistic regression that leaves its prior only as far as the examples demand, and calibrates it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from failsig.verdicts.classifier.features import FEATURES, Text
from failsig.verdicts.classifier.weights import Weights

_LEAST_TO_CALIBRATE = 10
_STEEPEST = 1.25
"""A history without errors asks for an endless slope, but tomorrow has failures that it never saw."""
_CALIBRATION_SPREAD = 0.25
_MOST_STEPS = 60
_BOUNDS = {1: (0.0, math.inf), 0: (-math.inf, math.inf), -1: (-math.inf, 0.0)}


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
