"""The `report` command."""

from pathlib import Path
from typing import Annotated

import typer

from failsig.cli import options
from failsig.cli.signatures import Repo

_Output = Annotated[
    Path | None,
    typer.Option("--output", help="A name that ends in .md gets the digest. Default: both forms, in the store."),
]


def report(
    output: _Output = None,
    repo: Repo = None,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
    encoder: options.EncoderName = None,
    device: options.Device = None,
) -> None:
    """Write the report: one HTML file that works offline, and a Markdown digest.

    Example: failsig report --output report.html
    """
    typer.echo(f"Report: {options.open_triage(store, settings, encoder, device).report(output, repo=repo)}")
