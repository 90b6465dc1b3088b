"""An evaluation as `failsig evaluate` prints it: what a team gets first, then what it rests on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from failsig.evaluation.figures import Evaluation, Figure, GateFigures
from failsig.report.scores.escaping import terminal_text
from failsig.support.plurals import counted


def evaluation_text(evaluation: Evaluation) -> str:
    rescued = [f"`failsig run` rescued {counted(evaluation.rescued, 'job')}."] * bool(evaluation.rescued)
    if not (gate := evaluation.gate):
        return "\n".join([*rescued, evaluation.advice])
    gain = (
        f"{_count(gate.unattended)} of {evaluation.flaky:,} flaky jobs would have needed no person: "
        f"{gate.reruns_saved:,} were cleared, and the others rerun. All reruns took {gate.minutes_spent:,.0f} minutes."
    )
    methods = [[name, f"{own['mcc'].value:.2f}"] for name, own in evaluation.methods.items()]
    sections = [
        [*[gain] * bool(evaluation.flaky), *rescued, evaluation.advice],
        [f"Replayed {evaluation.flaky:,} flaky and {evaluation.real:,} real jobs. Brackets hold 95% intervals."],
        _table(
            [
                ["Flakes that needed no person", _with_interval(gate.unattended)],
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
        _table([["Telling flakes from real failures", "MCC"], *methods]),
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
            ["Other settings, and baselines", "Cleared", "Blamed", "Let through", "Minutes of reruns"],
            *(
                [name, *map(_count, (own.cleared, own.blamed, own.let_through)), f"{own.minutes_spent:,.0f}"]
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
