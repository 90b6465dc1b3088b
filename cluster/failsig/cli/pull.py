"""The commands that fetch from a CI provider: `pull`, for each of them, and `restore`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from failsig.cli.options import SettingsFile, StoreFolder, open_triage
from failsig.errors import FailsigError

MaxRequests = Annotated[int, typer.Option("--max-requests", min=1, help="Stop after this many requests.")]
_API_URL = "The API of a self-hosted server. Default: $GITHUB_API_URL or $CI_API_V4_URL, else the public service."
ApiUrl = Annotated[str | None, typer.Option("--api-url", help=_API_URL)]
Project = Annotated[str, typer.Argument(metavar="OWNER/REPO", help="The repository or project.", show_default=False)]
ProviderName = Annotated[str, typer.Option("--provider", metavar="github|gitlab", help="The CI service.")]

_Since = Annotated[str | None, typer.Option("--since", help="An age such as 12h, 7d or 4w, or a date. Default: 30d.")]
_Branch = Annotated[str | None, typer.Option("--branch", help="Only this branch.")]
_Run = Annotated[int | None, typer.Option("--run", min=1, help="Only this run or pipeline, of any age.")]
_Sha = Annotated[str | None, typer.Option("--sha", help="Only this commit, of any age.")]
_OUTPUT = "Write job records to this file, or - for stdout, not the store."
_Output = Annotated[str | None, typer.Option("--output", "-o", help=_OUTPUT)]

app = typer.Typer(help="Fetch history from a CI service.", no_args_is_help=True)


@app.command()
def github(
    project: Project,
    since: _Since = None,
    branch: _Branch = None,
    workflow: Annotated[str | None, typer.Option("--workflow", help="Only this workflow: name, file or id.")] = None,
    run: _Run = None,
    sha: _Sha = None,
    every_run: Annotated[bool, typer.Option("--every-run", help="Read every run that passed, and infer none.")] = False,
    run_records: Annotated[bool, typer.Option("--run-records", help="Also the artifacts of `failsig run`.")] = False,
    output: _Output = None,
    max_requests: MaxRequests = 900,
    api_url: ApiUrl = None,
    store: StoreFolder = None,
    settings: SettingsFile = None,
) -> None:
    """Fetch GitHub Actions jobs and the logs of failed ones. Run it again to go on.

    The token comes from GH_TOKEN or GITHUB_TOKEN.

    Example: failsig pull github apache/ratis --since 14d
    """
    _pull("github", **locals())


@app.command()
def gitlab(
    project: Project,
    since: _Since = None,
    branch: _Branch = None,
    run: _Run = None,
    sha: _Sha = None,
    output: _Output = None,
    max_requests: MaxRequests = 10_000,
    api_url: ApiUrl = None,
    store: StoreFolder = None,
    settings: SettingsFile = None,
) -> None:
    """Fetch GitLab CI jobs, retried ones too, and the logs of failed ones, newest first. Run it again to go on.

    The project is its path or its id. The token comes from GITLAB_TOKEN.

    Example: failsig pull gitlab veloren/veloren --since 14d
    """
    _pull("gitlab", **locals())


@app.command()
def jenkins(
    project: Annotated[str, typer.Argument(metavar="URL", help="A job, a folder or a build.", show_default=False)],
    since: _Since = None,
    repo: Annotated[str, typer.Option("--repo", help="The repository that these jobs test.", show_default=False)] = "",
    output: _Output = None,
    max_requests: MaxRequests = 10_000,
    store: StoreFolder = None,
    settings: SettingsFile = None,
) -> None:
    """Fetch Jenkins builds, with the console logs and test reports of failed ones. Run it again to go on.

    The login comes from JENKINS_USER and JENKINS_API_TOKEN.

    Example: failsig pull jenkins https://ci.example.com/job/app --since 14d
    """
    _pull("jenkins", **locals())


def _pull(provider: str, store: Path | None, settings: Path | None, **options: Any) -> None:
    pulled = open_triage(store, settings).pull(provider, **options)
    typer.echo(str(pulled), err=options["output"] == "-")
    if pulled.error:
        raise FailsigError(f"the pull ended early, and what it had fetched is kept: {pulled.error}")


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
