"""Shares and scores, each with its 95% interval."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

_Z = 1.96
_RESAMPLES = 200


@dataclass(frozen=True)
class Figure:
    value: float | None
    """None where the sample is empty."""
    low: float | None
    high: float | None
    n: int


def share(hits: Sequence[bool]) -> Figure:
    """With Wilson's interval."""
    if not (n := len(hits)):
        return Figure(None, None, None, 0)
    value = float(np.mean(hits))
    centre, scale = value + _Z**2 / (2 * n), 1 + _Z**2 / n
    spread = _Z * math.sqrt(value * (1 - value) / n + _Z**2 / (4 * n * n))
    return Figure(value, max((centre - spread) / scale, 0.0), min((centre + spread) / scale, 1.0), n)


def needed_to_show(limit: float) -> int:
    """How large a sample without a hit must be for its interval to lie within the limit."""
    return math.ceil(_Z**2 * (1 - limit) / limit)


def mcc(flaky: Sequence[bool], p_flaky: Sequence[float]) -> Figure:
    """Matthews' correlation between the truth and a `p_flaky` from 0.5, with the interval of a bootstrap."""
    counts = np.bincount(2 * np.array(flaky) + (np.array(p_flaky) >= 0.5), minlength=4)
    # Resampling the jobs comes to the same as drawing the counts of their four kinds.
    samples = np.vstack([counts, np.random.default_rng(0).multinomial(len(flaky), counts / len(flaky), _RESAMPLES)])
    tn, fp, fn, tp = samples.T.astype(float)
    values = (tp * tn - fp * fn) / np.maximum(np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)), 1)
    low, high = np.quantile(values[1:], [0.025, 0.975])
    return Figure(float(values[0]), float(low), float(high), len(flaky))
