"""An evaluation as `failsig evaluate` prints it: the decision first, then what it rests on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from failsig.evaluation.figures import Evaluation, Figure, GateFigures
from failsig.report.scores.escaping import terminal_text

_MEASURES = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "mcc": "MCC",
    "calibration_error": "Miscalibration",
}


def evaluation_text(evaluation: Evaluation) -> str:
    if not (gate := evaluation.gate):
        return evaluation.advice
    sections = [
        [evaluation.advice],
        [f"Replayed {evaluation.flaky:,} flaky and {evaluation.real:,} real jobs. Brackets hold 95% intervals."],
        _table(
            [
                ["Flakes cleared", _with_interval(gate.cleared)],
                ["Flakes recognised", _with_interval(gate.recognised)],
                ["Flakes blamed on the change", _with_interval(gate.blamed)],
                ["Real failures called REAL", _with_interval(gate.told)],
                ["Real failures let through", _with_interval(gate.let_through)],
                ["Saved", f"{gate.reruns_saved:,} reruns, {gate.minutes_saved:,.0f} minutes"],
            ]
        ),
        _let_through(evaluation),
        _table([["Flakes that still blocked", "Jobs"], *([k, f"{n:,}"] for k, n in evaluation.still_blocked.items())]),
        _compared({"as it is set": gate, **evaluation.settings, **evaluation.baselines}),
        _table(
            [
                ["Calling a flake at p_flaky 0.5", *_MEASURES.values()],
                *([name, *(_plain(of[key]) for key in _MEASURES)] for name, of in evaluation.methods.items()),
            ]
        ),
    ]
    return "\n\n".join("\n".join(section) for section in sections if section)


def _let_through(evaluation: Evaluation) -> list[str]:
    lines = [
        "  " + terminal_text(f"{job.time[:10]} {job.job} ({job.verdict}): {job.url or f'job {job.id}'}")
        for job in evaluation.let_through
    ]
    return ["Real failures that were let through, newest first", *lines] if lines else []


def _compared(rows: Mapping[str, GateFigures]) -> list[str]:
    return _table(
        [
            ["Other settings, and baselines", "Cleared", "Blamed", "Let through", "Minutes saved"],
            *(
                [name, *map(_count, (own.cleared, own.blamed, own.let_through)), f"{own.minutes_saved:,.0f}"]
                for name, own in rows.items()
            ),
        ]
    )


def _table(rows: Sequence[Sequence[str]]) -> list[str]:
    widths = [max(map(len, column)) + 2 for column in zip(*rows, strict=True)]
    return ["".join(map(str.ljust, row, widths)).rstrip() for row in rows] if len(rows) > 1 else []


def _count(figure: Figure) -> str:
    return "-" if figure.value is None else f"{round(figure.value * figure.n):,}"


def _with_interval(figure: Figure) -> str:
    if figure.value is None:
        return "-"
    return f"{_count(figure)} of {figure.n:,}, {figure.value:.1%} [{figure.low:.1%}, {figure.high:.1%}]"


def _plain(figure: Figure) -> str:
    return "-" if figure.value is None else f"{figure.value:.2f}"
