"""The `evaluate` command."""

from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from failsig.cli import options

if TYPE_CHECKING:
    from failsig.evaluation.figures import Evaluation, Figure

_MEASURES = {
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "mcc": "MCC",
    "calibration_error": "Calibration error",
    "real_excused": "Real failures excused",
    "flaky_excused": "Flaky failures excused",
    "unsure": "UNSURE",
}
_WIDTH = 30


def evaluate(
    output_format: options.TableOrJson = options.PlainFormat.TABLE,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
    encoder: options.EncoderName = None,
    device: options.Device = None,
) -> None:
    """Backtest on your own history, in time order, and say whether you are ready to gate.

    Example: failsig evaluate --format json
    """
    from failsig.output.json_formats import json_text

    evaluation = options.open_triage(store, settings, encoder, device).evaluate()
    as_json = output_format == options.PlainFormat.JSON
    typer.echo(json_text(asdict(evaluation), indent=2) if as_json else evaluation_table(evaluation))


def evaluation_table(evaluation: "Evaluation") -> str:
    if not evaluation.methods:
        return evaluation.advice
    rows = [["", *evaluation.methods]]
    rows += [[title, *(_cell(of[key]) for of in evaluation.methods.values())] for key, title in _MEASURES.items()]
    lines = [(f"{row[0]:24}" + "".join(cell.ljust(_WIDTH) for cell in row[1:])).rstrip() for row in rows]
    heading = (
        f"{evaluation.flaky:,} flaky and {evaluation.real:,} real observations, each predicted from what came before "
        "it.\nThe first four rows count p_flaky of 0.5 or more as flaky. Brackets hold 95% intervals."
    )
    return "\n".join([heading, "", *lines, "", evaluation.advice])


def _cell(figure: "Figure") -> str:
    if figure.value is None:
        return "-"
    return f"{figure.value:.2f} [{figure.low:.2f}, {figure.high:.2f}] n={figure.n}"
