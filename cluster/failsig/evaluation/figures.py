"""What a replay shows, and whether that is enough to gate on."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from failsig.evaluation.measures import CalibrationBin, Figure, calibration_of, needed_to_show, scores_of, share
from failsig.evaluation.outcomes import Call, Truth
from failsig.history.timeline import Run, moment
from failsig.records import Verdict
from failsig.verdicts.job_rules import Judgement

__all__ = ["FAILSIG", "JOB_NAME", "SAME_LINE", "CalibrationBin", "Evaluation", "Figure", "GateFigures", "LetThrough"]

FAILSIG, JOB_NAME, SAME_LINE = "failsig", "job name only", "same line seen on another PR"
_LISTED = 20

Truths = Mapping[Run, Truth]
Calls = Sequence[Call | Judgement]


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
    """By method, then: precision, recall, f1, mcc, calibration_error, real_excused, flaky_excused, unsure."""
    calibration: Sequence[CalibrationBin]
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

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Evaluation:
        """Older stores have only the first six fields."""
        return cls(
            data["flaky"],
            data["real"],
            {name: {key: Figure(**f) for key, f in figures.items()} for name, figures in data["methods"].items()},
            [CalibrationBin(**entry) for entry in data["calibration"]],
            data["ready_to_gate"],
            data["advice"],
            GateFigures.from_json(data["gate"]) if data.get("gate") else None,
            [LetThrough(**entry) for entry in data.get("let_through", ())],
            data.get("still_blocked", {}),
            {name: GateFigures.from_json(entry) for name, entry in data.get("settings", {}).items()},
            {name: GateFigures.from_json(entry) for name, entry in data.get("baselines", {}).items()},
        )


NOTHING_TO_REPLAY = Evaluation(
    0,
    0,
    {},
    [],
    False,
    "Not ready to gate: no failed job has both a time and a known outcome, and a job that passed is not replayed. "
    "Outcomes come from reruns, trunk's history, the `label` field and `failsig label`.",
)


def evaluation_of(
    judgements: Sequence[Judgement],
    truths: Truths,
    max_missed_real: float,
    *,
    methods: Mapping[str, Calls],
    settings: Mapping[str, Calls],
    baselines: Mapping[str, Calls],
) -> Evaluation:
    """Each sequence of calls is on the jobs of `truths`."""
    gate, flaky = gate_figures(judgements, truths), [j for j in judgements if truths[j.run].flaky]
    missed = sorted((j for j in judgements if _slipped(j, truths[j.run])), key=lambda j: (-j.run.as_of, j.run.id))
    return Evaluation(
        len(flaky),
        len(judgements) - len(flaky),
        {name: _method_figures(calls, truths) for name, calls in {FAILSIG: judgements, **methods}.items()},
        calibration_of(np.array([truths[j.run].flaky for j in judgements]), np.array([j.p_flaky for j in judgements])),
        *_advice(gate, max_missed_real),
        gate,
        list(map(_let_through, missed[:_LISTED])),
        dict(Counter(sorted(j.obstacle for j in flaky if j.blocking)).most_common()),
        {name: gate_figures(calls, truths) for name, calls in settings.items()},
        {name: gate_figures(calls, truths) for name, calls in baselines.items()},
    )


def gate_figures(calls: Calls, truths: Truths) -> GateFigures:
    flaky, real = ([call for call in calls if truths[call.run].flaky == kind] for kind in (True, False))
    saved = [call.run for call in flaky if not call.blocking]
    return GateFigures(
        cleared=share([not call.blocking for call in flaky]),
        recognised=share([call.verdict.excused for call in flaky]),
        blamed=share([call.verdict == Verdict.REAL for call in flaky]),
        told=share([call.verdict == Verdict.REAL for call in real if not truths[call.run].breakage]),
        let_through=share([_slipped(call, truths[call.run]) for call in real]),
        reruns_saved=len(saved),
        minutes_saved=round(sum(run.as_of - run.time for run in saved) / 60, 1),
    )


def _slipped(call: Call | Judgement, truth: Truth) -> bool:
    """UNSTABLE is the team's own choice, and BROKEN_TRUNK is right for a failure that is on trunk."""
    rightly = call.verdict == Verdict.UNSTABLE or (truth.breakage and call.verdict == Verdict.BROKEN_TRUNK)
    return not (truth.flaky or call.blocking or rightly)


def _let_through(judgement: Judgement) -> LetThrough:
    run = judgement.run
    time = f"{moment(run.as_of):%Y-%m-%dT%H:%M:%SZ}"
    return LetThrough(run.name, run.id, run.url, time, str(judgement.verdict), judgement.reasons[0])


def _method_figures(calls: Calls, truths: Truths) -> dict[str, Figure]:
    flaky = np.array([truths[call.run].flaky for call in calls])
    excused, unsure = (np.array([call.verdict == v for call in calls]) for v in (Verdict.FLAKY, Verdict.UNSURE))
    shares = {"real_excused": excused[~flaky], "flaky_excused": excused[flaky], "unsure": unsure}
    return scores_of(flaky, np.array([call.p_flaky for call in calls])) | {k: share(v) for k, v in shares.items()}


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
