"""The `serve` command."""

import gc
import os
from typing import Annotated

import typer

from failsig.cli import options
from failsig.errors import InputError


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
