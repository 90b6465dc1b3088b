"""Fits and calibrates a logistic regression, and hands it over as plain arrays."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from failsig.classifier.features import TOKEN_SLOTS, Text
from failsig.classifier.observations import Observation
from failsig.classifier.weights import LOWEST_THRESHOLD, Weights
from failsig.history.labels import TRUST

REAL_FOR_THRESHOLD = 50
_PENALTY_INVERSE = 25.0
_EVIDENCE_SCALE = 0.25
"""Puts the evidence on the scale of the unit-length text features, which share its penalty."""
_HALF_TRUSTED_AT = 3
"""With this many examples of the rarer class, the fit and the untrained odds count equally."""
_HALF_CALIBRATED_AT = 30
_LEAST_TO_CALIBRATE = 10
_STEEPEST = 1.25
"""A backtest without errors asks for an endless slope, but tomorrow has failures that it never saw."""


def fit(observations: Sequence[Observation]) -> Weights | None:
    """None unless both classes are there."""
    flaky = np.array([observation.label.flaky for observation in observations], bool)
    rarer = min(flaky.sum(), (~flaky).sum())
    if not rarer:
        return None
    evidence = _EVIDENCE_SCALE * np.array([observation.features for observation in observations], np.float32)
    trust = np.array([TRUST[observation.label.sign] for observation in observations])
    fitted = fit_linear([o.text for o in observations], flaky, trust, _PENALTY_INVERSE, evidence=evidence)
    share = np.float32(rarer / (rarer + _HALF_TRUSTED_AT))
    on_evidence = share * np.float32(_EVIDENCE_SCALE) * fitted.evidence
    on_evidence[0] += 1 - share
    return Weights(float(share) * fitted.bias, share * fitted.tokens, share * fitted.embedding, on_evidence)


def fit_linear(
    texts: Sequence[Text],
    flaky: NDArray[np.bool_],
    trust: NDArray[np.float64],
    penalty_inverse: float,
    *,
    evidence: NDArray[np.float32] | None = None,
    use_embedding: bool = True,
) -> Weights:
    """The classes count equally: which failures get a label says little about how common they are."""
    from scipy import sparse

    slots, values = (np.concatenate(part) for part in zip(*(text.tokens for text in texts), strict=True))
    used, columns = np.unique(slots, return_inverse=True)
    starts = np.cumsum([0, *(len(text.tokens[0]) for text in texts)])
    nothing = np.zeros((len(texts), 0), np.float32)
    embedding = np.array([text.vector for text in texts]) if use_embedding else nothing
    dense = np.hstack([embedding, nothing if evidence is None else evidence])
    matrix = sparse.hstack([sparse.csr_matrix((values, columns, starts)), sparse.csr_matrix(dense)], format="csr")
    weights = trust * trust.sum() / (2 * np.where(flaky, trust[flaky].sum(), trust[~flaky].sum()))
    model = _logistic_regression(matrix, flaky, weights, penalty_inverse)
    tokens, ends = np.zeros(TOKEN_SLOTS, np.float32), [len(used), len(used) + embedding.shape[1]]
    tokens[used], on_embedding, on_evidence = np.split(model.coef_[0].astype(np.float32), ends)
    return Weights(float(model.intercept_[0]), tokens, on_embedding, on_evidence)


def calibration(logits: Sequence[float], flaky: Sequence[bool]) -> tuple[float, float]:
    """Platt's slope and offset from out-of-time predictions, drawn towards no change while those are few."""
    rarer = min(sum(flaky), len(flaky) - sum(flaky))
    if rarer < _LEAST_TO_CALIBRATE:
        return 1.0, 0.0
    model = _logistic_regression(np.array(logits)[:, None], np.array(flaky), None, 1.0)
    share = rarer / (rarer + _HALF_CALIBRATED_AT)
    return 1 + share * (min(max(float(model.coef_[0, 0]), 0.0), _STEEPEST) - 1), share * float(model.intercept_[0])


def calibrated(weights: Weights, slope: float, offset: float) -> Weights:
    by = np.float32(slope)
    return Weights(slope * weights.bias + offset, by * weights.tokens, by * weights.embedding, by * weights.evidence)


def threshold_for(real_scores: Sequence[float], max_missed_real: float) -> float:
    """The lowest threshold that would have excused no more than that share of these real failures."""
    if len(real_scores) < REAL_FOR_THRESHOLD:
        return LOWEST_THRESHOLD
    first_to_block = sorted(real_scores, reverse=True)[math.floor(max_missed_real * len(real_scores))]
    return max(LOWEST_THRESHOLD, first_to_block + 1e-4)


def _logistic_regression(matrix: Any, flaky: Any, weights: Any, penalty_inverse: float) -> Any:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    with warnings.catch_warnings():
        # Only labels that are near noise need more steps, and the backtest shows those for what they are.
        warnings.simplefilter("ignore", ConvergenceWarning)
        return LogisticRegression(C=penalty_inverse, max_iter=80, tol=5e-4).fit(matrix, flaky, sample_weight=weights)
