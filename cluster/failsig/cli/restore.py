"""The `restore` command."""

from typing import Annotated

import typer

from failsig.cli.options import SettingsFile, StoreFolder, open_triage
from failsig.cli.pull import ApiUrl, Project, ProviderName
from failsig.errors import FailsigError


def restore(
    project: Project,
    provider: ProviderName = "github",
    model_only: Annotated[bool, typer.Option("--model-only", help="Only the model file, which scoring needs.")] = False,
    optional: Annotated[bool, typer.Option("--optional", help="Succeed if there is nothing to restore.")] = False,
    api_url: ApiUrl = None,
    store: StoreFolder = None,
    settings: SettingsFile = None,
) -> None:
    """Download the store that the last nightly run in CI kept as an artifact.

    Example: failsig restore octo/app --store /tmp/app-store
    """
    triage = open_triage(store, settings)
    what = "model file" if model_only else "store"
    if triage.restore(project, provider=provider, model_only=model_only, api_url=api_url):
        typer.echo(f"Restored the {what} to {triage.folder}.")
    elif optional:
        typer.echo(f"No nightly run has kept a {what} yet.")
    else:
        raise FailsigError(
            f"no earlier failsig {what} was found. A new one would reset every signature id and label. "
            "To start one, run the nightly job by hand with first-run set."
        )
