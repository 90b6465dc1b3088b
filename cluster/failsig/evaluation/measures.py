"""Shares and scores, each with its 95% interval."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_Z = 1.96
_RESAMPLES = 200
_BINS = 10

_Flags = NDArray[np.bool_]
_Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Figure:
    value: float | None
    """None where the sample is empty."""
    low: float | None
    high: float | None
    n: int


@dataclass(frozen=True)
class CalibrationBin:
    predicted: float
    observed: float
    n: int


def share(hits: Sequence[bool] | _Flags) -> Figure:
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


def scores_of(flaky: _Flags, p_flaky: _Numbers) -> dict[str, Figure]:
    said, places = p_flaky >= 0.5, _bin_of(p_flaky)
    # Resampling the jobs comes to the same as drawing the counts of their few kinds.
    kinds, kind_of, counts = np.unique(2 * places + flaky, return_inverse=True, return_counts=True)
    samples = np.vstack([counts, np.random.default_rng(0).multinomial(len(flaky), counts / len(flaky), _RESAMPLES)])
    cell = 2 * (kinds % 2) + (kinds // 2 >= _BINS / 2)
    tn, fp, fn, tp = (samples[:, cell == n].sum(axis=1).astype(float) for n in range(4))
    errors = samples * (np.bincount(kind_of, p_flaky - flaky) / counts)
    by_bin = np.array([errors[:, kinds // 2 == n].sum(axis=1) for n in range(_BINS)])
    resampled = {
        "f1": 2 * tp / np.maximum(2 * tp + fp + fn, 1),
        "mcc": (tp * tn - fp * fn) / np.maximum(np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)), 1),
        "calibration_error": np.abs(by_bin).sum(axis=0) / len(flaky),
    }
    figures = {"precision": share(flaky[said]), "recall": share(said[flaky])}
    for name, values in resampled.items():
        low, high = np.quantile(values[1:], [0.025, 0.975])
        figures[name] = Figure(float(values[0]), float(low), float(high), len(flaky))
    return figures


def calibration_of(flaky: _Flags, p_flaky: _Numbers) -> list[CalibrationBin]:
    places = _bin_of(p_flaky)
    inside = (places == n for n in np.unique(places))
    return [CalibrationBin(float(p_flaky[own].mean()), float(flaky[own].mean()), int(own.sum())) for own in inside]


def _bin_of(p_flaky: _Numbers) -> NDArray[np.int64]:
    return np.minimum((p_flaky * _BINS).astype(np.int64), _BINS - 1)
