"""The commands for a first look and a first set-up."""

from pathlib import Path
from typing import Annotated

import typer

from failsig.cli import options
from failsig.cli.history import print_night
from failsig.report.scores import render
from failsig.settings import DEFAULT_ENCODER, Settings
from failsig.support.shipped import SAMPLE


def demo(
    store: Annotated[Path, typer.Option("--store", help="The demo's own store.")] = Path(".failsig-demo"),
    encoder: options.EncoderName = None,
) -> None:
    """Run `nightly` on a synthetic history, then `score` a pull request.

    Example: failsig demo
    """
    from failsig.triage import Triage

    triage = Triage(store, Settings(encoder=encoder or DEFAULT_ENCODER, overrides=str(store / "overrides.toml")))
    typer.echo("A month of a made-up project's CI: failsig nightly\n")
    print_night(triage.nightly(SAMPLE / "history.jsonl"))
    typer.echo("\nThe next morning's pull request: failsig score\n")
    typer.echo(render(triage.score(SAMPLE / "pull-request.jsonl"), "table"))
    typer.echo(f"\nNext, open the report in a browser, or try: failsig signatures --store {store}")


def encoder(
    folder: Annotated[Path, typer.Argument(help="Where to save it.")],
    name: options.EncoderName = None,
    settings: options.SettingsFile = None,
) -> None:
    """Save an encoder to a folder, to pass as --encoder on runners without network. The default needs none.

    Example: failsig encoder ./minilm --encoder sentence-transformers/all-MiniLM-L6-v2
    """
    from failsig.signatures.encoder import open_encoder

    open_encoder(name or Settings.load(settings).encoder, "cpu").save(folder)
    typer.echo(f"Saved. Use it with --encoder {folder}, or with encoder = {str(folder)!r} in failsig.toml.")
