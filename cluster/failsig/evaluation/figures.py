"""What a replay shows, and whether that is enough to gate on."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from failsig.evaluation.baselines import Truth
from failsig.history.jobs import JobSummary, moment
from failsig.records import Verdict
from failsig.verdicts.gate import JobVerdict

_Z = 1.96
_RESAMPLES = 200
FAILSIG, JOB_NAME, SAME_LINE = "failsig", "job name only", "same line seen on another PR"
_LISTED = 20

Truths = Mapping[JobSummary, Truth]
Verdicts = Sequence[JobVerdict]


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


@dataclass(frozen=True)
class GateFigures:
    cleared: Figure
    """The share of flaky jobs that did not block."""
    recognised: Figure
    """The share of flaky jobs whose verdict was an excused one."""
    blamed: Figure
    """The share of flaky jobs that were called REAL."""
    told: Figure
    """The share of real failures that were called REAL."""
    let_through: Figure
    """The share of real failures that did not block."""
    reruns_saved: int
    minutes_saved: float
    unattended: Figure
    """The share of flaky jobs that needed no person, since they were cleared or earned a rerun."""
    minutes_spent: float
    """On those reruns, and on the reruns that real failures earned."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> GateFigures:
        figures = {key: Figure(**value) for key, value in data.items() if isinstance(value, dict)}
        return cls(**{**data, **figures})


@dataclass(frozen=True)
class LetThrough:
    """A job that was real and did not block."""

    job: str
    id: str
    url: str
    time: str
    verdict: str
    reason: str


@dataclass(frozen=True)
class Evaluation:
    flaky: int
    """Replayed jobs that turned out to be of each class."""
    real: int
    methods: Mapping[str, Mapping[str, Figure]]
    """How well `p_flaky` and two baselines tell flakes from real failures: by method, then `mcc`."""
    ready_to_gate: bool
    advice: str
    gate: GateFigures | None = None
    """None if no job with a known outcome could be replayed."""
    let_through: Sequence[LetThrough] = ()
    """The newest, newest first."""
    still_blocked: Mapping[str, int] = field(default_factory=dict)
    """Flaky jobs that blocked, by what held them, commonest first."""
    settings: Mapping[str, GateFigures] = field(default_factory=dict)
    """The same replay with one setting changed."""
    baselines: Mapping[str, GateFigures] = field(default_factory=dict)
    rescued: int = 0
    """Stored jobs in which a test failed, and that `failsig run` let through."""

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Evaluation:
        return cls(
            data["flaky"],
            data["real"],
            {name: {key: Figure(**f) for key, f in figures.items()} for name, figures in data["methods"].items()},
            data["ready_to_gate"],
            data["advice"],
            data["gate"] and GateFigures.from_json(data["gate"]),
            [LetThrough(**entry) for entry in data["let_through"]],
            data["still_blocked"],
            {name: GateFigures.from_json(own) for name, own in data["settings"].items()},
            {name: GateFigures.from_json(own) for name, own in data["baselines"].items()},
            data["rescued"],
        )


NOTHING_TO_REPLAY = Evaluation(
    0,
    0,
    {},
    False,
    "Not ready to gate: no failed job has both a time and a known outcome, and a job that passed is not replayed. "
    "Outcomes come from reruns, trunk's history, the `label` field and `failsig label`.",
)


def evaluation_of(
    verdicts: Verdicts,
    truths: Truths,
    max_missed_real: float,
    *,
    rescued: int,
    methods: Mapping[str, Verdicts],
    settings: Mapping[str, Verdicts],
    baselines: Mapping[str, Verdicts],
) -> Evaluation:
    """Each sequence of verdicts is on the jobs of `truths`."""
    gate, flaky = gate_figures(verdicts, truths), [own for own in verdicts if truths[own.job].flaky]
    missed = sorted((own for own in verdicts if _slipped(own, truths)), key=lambda own: (-own.job.as_of, own.job.id))
    return Evaluation(
        len(flaky),
        len(verdicts) - len(flaky),
        {
            name: {"mcc": mcc([truths[own.job].flaky for own in said], [own.p_flaky for own in said])}
            for name, said in {FAILSIG: verdicts, **methods}.items()
        },
        *_advice(gate, max_missed_real),
        gate,
        list(map(_let_through, missed[:_LISTED])),
        dict(Counter(sorted(own.obstacle for own in flaky if own.blocking)).most_common()),
        {name: gate_figures(said, truths) for name, said in settings.items()},
        {name: gate_figures(said, truths) for name, said in baselines.items()},
        rescued,
    )


def gate_figures(verdicts: Verdicts, truths: Truths) -> GateFigures:
    flaky, real = ([own for own in verdicts if truths[own.job].flaky == kind] for kind in (True, False))
    saved = [own for own in flaky if not own.blocking]
    return GateFigures(
        cleared=share([not own.blocking for own in flaky]),
        recognised=share([own.verdict.excused for own in flaky]),
        blamed=share([own.verdict == Verdict.REAL for own in flaky]),
        told=share([own.verdict == Verdict.REAL for own in real if not truths[own.job].breakage]),
        let_through=share([_slipped(own, truths) for own in real]),
        reruns_saved=len(saved),
        minutes_saved=_minutes(saved),
        unattended=share([not own.blocking or _earns_rerun(own) for own in flaky]),
        minutes_spent=_minutes([own for own in verdicts if _earns_rerun(own)]),
    )


def _earns_rerun(own: JobVerdict) -> bool:
    return own.blocking and own.verdict in (Verdict.FLAKY, Verdict.UNSURE)


def _minutes(verdicts: Verdicts) -> float:
    return round(sum(own.job.as_of - own.job.time for own in verdicts) / 60, 1)


def _slipped(own: JobVerdict, truths: Truths) -> bool:
    """UNSTABLE is the team's own choice, and BROKEN_TRUNK is right for a failure that is on trunk."""
    truth = truths[own.job]
    rightly = own.verdict == Verdict.UNSTABLE or (truth.breakage and own.verdict == Verdict.BROKEN_TRUNK)
    return not (truth.flaky or own.blocking or rightly)


def _let_through(own: JobVerdict) -> LetThrough:
    time = f"{moment(own.job.as_of):%Y-%m-%dT%H:%M:%SZ}"
    return LetThrough(own.job.name, own.job.id, own.job.url, time, str(own.verdict), own.reasons[0])


def _advice(gate: GateFigures, limit: float) -> tuple[bool, str]:
    missed, needed = gate.let_through, needed_to_show(limit)
    if missed.value is None or missed.high is None:
        return False, f"Not ready to gate: the replay holds no real failure, and it takes {needed} to bound the risk."
    found = (
        f"{round(missed.value * missed.n)} of {missed.n:,} real failures were let through, so the true share could be "
        f"up to {missed.high:.1%}, against a limit of {limit:.1%}."
    )
    if missed.high > limit:
        more = f" It takes {needed} real failures, none let through, to show that." if missed.n < needed else ""
        return False, f"Not ready to gate: {found}{more}"
    if not gate.reruns_saved:
        return False, "Not ready to gate: it would be safe, but it cleared no flake, so it would save nobody time."
    return True, f"Ready to gate: {found} It cleared {gate.reruns_saved:,} of {gate.cleared.n:,} flaky jobs."
