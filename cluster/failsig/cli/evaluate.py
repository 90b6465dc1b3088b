"""The `evaluate` command."""

from dataclasses import asdict

import typer

from failsig.cli import options


def evaluate(
    output_format: options.TableOrJson = options.PlainFormat.TABLE,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
    encoder: options.EncoderName = None,
    device: options.Device = None,
) -> None:
    """Replay the gate on your own history, night by night, and say whether you are ready to gate.

    Example: failsig evaluate --format json
    """
    from failsig.evaluation.as_text import evaluation_text
    from failsig.report.scores.json_formats import json_text

    evaluation = options.open_triage(store, settings, encoder, device).evaluate()
    as_json = output_format == options.PlainFormat.JSON
    typer.echo(json_text(asdict(evaluation), indent=2) if as_json else evaluation_text(evaluation))
