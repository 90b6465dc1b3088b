"""The commands for a first look, a first set-up, and the service."""

import gc
import os
from pathlib import Path
from typing import Annotated

import typer

from failsig.cli import options
from failsig.cli.history import print_night
from failsig.errors import InputError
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


def serve(
    host: Annotated[str, typer.Option("--host", help="Any but a loopback address needs $FAILSIG_TOKEN.")] = "127.0.0.1",
    port: Annotated[int, typer.Option("--port", min=0, max=65535, help="0 picks a free one.")] = 8000,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
    encoder: options.EncoderName = None,
    device: options.Device = None,
) -> None:
    """Run the service: the report with a reviewer's buttons, a scoring API, and GitHub's webhook.

    The token comes from $FAILSIG_TOKEN, that for CI jobs from $FAILSIG_CI_TOKEN, and the webhook's secret from
    $FAILSIG_WEBHOOK_SECRET. With $GITHUB_TOKEN, the webhook also fetches the logs of failed jobs.

    Example: failsig serve --port 8000
    """
    try:
        from failsig.service import access, server
    except ModuleNotFoundError as error:
        raise InputError(
            f"`serve` needs {error.name}: install the distribution failsig with the extra `serve`"
        ) from None
    # Unlike the other commands this one never ends, so it must collect its garbage as it goes.
    gc.set_threshold(200_000)
    token, ci_token = (os.environ.get(name, "").strip() for name in ("FAILSIG_TOKEN", "FAILSIG_CI_TOKEN"))
    rules = access.Access(token, os.environ.get("FAILSIG_WEBHOOK_SECRET", ""), ci_token)
    server.serve(options.open_triage(store, settings, encoder, device), host, port, rules)
