"""A backtest's figures, with 95% intervals, beside two baselines."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from failsig.classifier.backtest import LEAST_OBSERVATIONS, Prediction
from failsig.records import Verdict

FAILSIG, JOB_NAME, SAME_LINE = "failsig", "job name only", "same line seen on another PR"
_Z = 1.96
_RESAMPLES = 200
_BINS = 10

_Flags = NDArray[np.bool_]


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


@dataclass(frozen=True)
class Evaluation:
    flaky: int
    """Observations that were predicted, of each class."""
    real: int
    methods: Mapping[str, Mapping[str, Figure]]
    """By method, then: precision, recall, f1, mcc, calibration_error, real_excused, flaky_excused, unsure."""
    calibration: Sequence[CalibrationBin]
    ready_to_gate: bool
    advice: str

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Evaluation:
        methods = {name: {key: Figure(**f) for key, f in figures.items()} for name, figures in data["methods"].items()}
        bins = [CalibrationBin(**entry) for entry in data["calibration"]]
        return cls(data["flaky"], data["real"], methods, bins, data["ready_to_gate"], data["advice"])


def evaluate(predictions: Sequence[Prediction], max_missed_real: float) -> Evaluation:
    if not predictions:
        advice = (
            f"Not ready to gate: a backtest needs {LEAST_OBSERVATIONS} labelled failures with times. "
            "Labels come from reruns, trunk's history, the `label` field and `failsig label`."
        )
        return Evaluation(0, 0, {}, [], False, advice)
    flaky = np.array([prediction.observation.label.flaky for prediction in predictions])
    p_flaky = np.array([prediction.p_flaky for prediction in predictions])
    excused, unsure = (np.array([p.verdict == v for p in predictions]) for v in (Verdict.FLAKY, Verdict.UNSURE))
    by_job = np.array([prediction.job_is_mostly_flaky for prediction in predictions])
    by_line = np.array([prediction.observation.line_seen_elsewhere for prediction in predictions])
    methods = {FAILSIG: _figures(flaky, p_flaky, excused, unsure)}
    for name, said in ((JOB_NAME, by_job), (SAME_LINE, by_line)):
        methods[name] = _figures(flaky, said.astype(float), said, np.zeros_like(flaky))
    places = _bin_of(p_flaky)
    bins = [
        CalibrationBin(float(p_flaky[places == n].mean()), float(flaky[places == n].mean()), int((places == n).sum()))
        for n in np.unique(places)
    ]
    ready, advice = _advice(methods[FAILSIG]["real_excused"], max_missed_real)
    return Evaluation(int(flaky.sum()), int((~flaky).sum()), methods, bins, ready, advice)


def share(hits: _Flags) -> Figure:
    """With Wilson's interval."""
    n = len(hits)
    if not n:
        return Figure(None, None, None, 0)
    value = float(hits.mean())
    centre, scale = value + _Z**2 / (2 * n), 1 + _Z**2 / n
    spread = _Z * math.sqrt(value * (1 - value) / n + _Z**2 / (4 * n * n))
    return Figure(value, max((centre - spread) / scale, 0.0), min((centre + spread) / scale, 1.0), n)


def _figures(flaky: _Flags, p_flaky: NDArray[np.float64], excused: _Flags, unsure: _Flags) -> dict[str, Figure]:
    said = p_flaky >= 0.5
    return {
        "precision": share(flaky[said]),
        "recall": share(said[flaky]),
        "f1": _resampled(_f1, flaky, p_flaky),
        "mcc": _resampled(_mcc, flaky, p_flaky),
        "calibration_error": _resampled(_calibration_error, flaky, p_flaky),
        "real_excused": share(excused[~flaky]),
        "flaky_excused": share(excused[flaky]),
        "unsure": share(unsure),
    }


def _resampled(measure: Callable[[_Flags, NDArray[np.float64]], float], flaky: _Flags, p: Any) -> Figure:
    random = np.random.default_rng(0)
    samples = (random.integers(len(flaky), size=len(flaky)) for _ in range(_RESAMPLES))
    low, high = np.quantile([measure(flaky[sample], p[sample]) for sample in samples], [0.025, 0.975])
    return Figure(measure(flaky, p), float(low), float(high), len(flaky))


def _confusion(flaky: _Flags, p_flaky: NDArray[np.float64]) -> list[int]:
    """True real, false flaky, false real, true flaky."""
    return [int(count) for count in np.bincount(2 * flaky + (p_flaky >= 0.5), minlength=4)]


def _f1(flaky: _Flags, p_flaky: NDArray[np.float64]) -> float:
    _, false_flaky, false_real, hits = _confusion(flaky, p_flaky)
    return 2 * hits / max(2 * hits + false_flaky + false_real, 1)


def _mcc(flaky: _Flags, p_flaky: NDArray[np.float64]) -> float:
    tn, fp, fn, tp = _confusion(flaky, p_flaky)
    return (tp * tn - fp * fn) / max(math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)), 1)


def _calibration_error(flaky: _Flags, p_flaky: NDArray[np.float64]) -> float:
    return float(np.abs(np.bincount(_bin_of(p_flaky), weights=p_flaky - flaky)).sum() / len(flaky))


def _bin_of(p_flaky: NDArray[np.float64]) -> NDArray[np.int64]:
    return np.minimum((p_flaky * _BINS).astype(np.int64), _BINS - 1)


def _advice(missed: Figure, limit: float) -> tuple[bool, str]:
    needed = math.ceil(_Z**2 * (1 - limit) / limit)
    if missed.value is None or missed.high is None:
        return False, f"Not ready to gate: the backtest holds no real failure, and it takes {needed} to bound the risk."
    found = (
        f"{round(missed.value * missed.n)} of {missed.n} real failures were excused, so the true share could be up to "
        f"{missed.high:.1%}, against a limit of {limit:.1%}."
    )
    if missed.high <= limit:
        return True, f"Ready to gate: {found}"
    more = f" It takes {needed} real failures, none excused, to show that." if missed.n < needed else ""
    return False, f"Not ready to gate: {found}{more}"
