"""The `pull` commands, one for each CI provider."""

from typing import Annotated

import typer

from failsig.cli.options import SettingsFile, StoreFolder, open_triage
from failsig.errors import FailsigError
from failsig.providers import connecting

MaxRequests = Annotated[int, typer.Option("--max-requests", min=1, help="Stop after this many requests.")]
_API_URL = "The API of a self-hosted server. Default: $GITHUB_API_URL or $CI_API_V4_URL, else the public service."
ApiUrl = Annotated[str | None, typer.Option("--api-url", help=_API_URL)]
Project = Annotated[str, typer.Argument(metavar="OWNER/REPO", help="The repository or project.", show_default=False)]
ProviderName = Annotated[str, typer.Option("--provider", metavar="github|gitlab", help="The CI service.")]

app = typer.Typer(help="Fetch history from a CI service.", no_args_is_help=True)


def _add_command(provider: str) -> None:
    about = connecting.about(provider)

    def only_some(name: str, text: str, least: int | None = None) -> object:
        return typer.Option(f"--{name}", help=text, min=least, hidden=name not in about.options, show_default=False)

    @app.command(provider, help=about.help)
    def pull(
        project: Annotated[str, typer.Argument(metavar=about.argument, help=about.meaning, show_default=False)],
        since: Annotated[
            str | None, typer.Option("--since", help="An age such as 12h, 7d or 4w, or a date. Default: 30d.")
        ] = None,
        branch: Annotated[str | None, only_some("branch", "Only this branch.")] = None,
        workflow: Annotated[str | None, only_some("workflow", "Only this workflow: name, file or id.")] = None,
        run: Annotated[int | None, only_some("run", "Only this run or pipeline, of any age.", least=1)] = None,
        sha: Annotated[str | None, only_some("sha", "Only this commit, of any age.")] = None,
        repo: Annotated[str, only_some("repo", "The repository that these jobs test.")] = "",
        every_run: Annotated[bool, only_some("every-run", "Read every run that passed, and infer none.")] = False,
        run_records: Annotated[bool, only_some("run-records", "Also the artifacts of `failsig run`.")] = False,
        output: Annotated[
            str | None,
            typer.Option("--output", "-o", help="Write job records to this file, or - for stdout, not the store."),
        ] = None,
        max_requests: MaxRequests = about.max_requests,
        api_url: Annotated[str | None, only_some("api-url", _API_URL)] = None,
        store: StoreFolder = None,
        settings: SettingsFile = None,
    ) -> None:
        pulled = open_triage(store, settings).pull(
            provider,
            project,
            since=since,
            branch=branch,
            workflow=workflow,
            run=run,
            sha=sha,
            repo=repo,
            every_run=every_run,
            run_records=run_records,
            output=output,
            api_url=api_url,
            max_requests=max_requests,
        )
        typer.echo(str(pulled), err=output == "-")
        if pulled.error:
            raise FailsigError(f"the pull ended early, and what it had fetched is kept: {pulled.error}")


for _name in connecting.NAMES:
    _add_command(_name)
