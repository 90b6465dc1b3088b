"""The `pull` commands."""

import logging
import re
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Annotated

import typer

from failsig.cli.options import SettingsFile, StoreFolder, open_triage
from failsig.errors import InputError
from failsig.settings import Settings
from failsig.support.problems import Problems

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Mapping
    from pathlib import Path

    from failsig.remote.budget import Budget
    from failsig.sync.destinations import Batch

GITHUB_API = "https://api.github.com"
DEFAULT_SINCE = "30d"

GitHubRepo = Annotated[str, typer.Argument(metavar="OWNER/REPO", help="The repository.", show_default=False)]
ApiUrl = Annotated[str, typer.Option("--api-url", envvar="GITHUB_API_URL", help="For Enterprise Server.")]
MaxRequests = Annotated[int, typer.Option("--max-requests", min=1, help="Stop after this many requests.")]
Since = Annotated[
    str | None, typer.Option("--since", help=f"An age such as 12h, 7d or 4w, or a date. Default: {DEFAULT_SINCE}.")
]
Output = Annotated[
    str | None, typer.Option("--output", "-o", help="Write job records to this file, or - for stdout, not the store.")
]

_AGE = re.compile(r"([0-9]{1,4})([hdw])")
_HOURS = {"h": 1, "d": 24, "w": 168}

app = typer.Typer(help="Fetch history from a CI service.", no_args_is_help=True)
logger = logging.getLogger("failsig")


@app.command()
def github(
    repo: GitHubRepo,
    since: Since = None,
    branch: Annotated[str | None, typer.Option("--branch", help="Only this branch.")] = None,
    workflow: Annotated[str | None, typer.Option("--workflow", help="Only this workflow: name, file or id.")] = None,
    run: Annotated[int | None, typer.Option("--run", min=1, help="Only this run, of any age.")] = None,
    sha: Annotated[str | None, typer.Option("--sha", help="Only this commit, of any age.")] = None,
    output: Output = None,
    max_requests: MaxRequests = 900,
    api_url: ApiUrl = GITHUB_API,
    store: StoreFolder = None,
    settings: SettingsFile = None,
) -> None:
    """Fetch GitHub Actions jobs and the logs of failed ones, newest first. Run it again to go on.

    The token comes from GH_TOKEN or GITHUB_TOKEN.

    Example: failsig pull github apache/ratis --since 14d
    """
    from failsig.remote.budget import Budget
    from failsig.remote.github.api import GitHub
    from failsig.remote.github.history import bookmark_prefix, pull_github
    from failsig.remote.github.runs import RunFilter

    one_change = run is not None or sha is not None
    start = None if one_change and since is None else _parse_since(since)
    wanted = RunFilter(start, branch, workflow, run, sha)
    loaded = Settings.load(settings)
    with GitHub(repo, api_url, Budget(max_requests)) as client:
        if not client.has_token:
            logger.warning("With no token in GH_TOKEN or GITHUB_TOKEN, GitHub gives 60 requests an hour and no logs.")
        _save(
            lambda bookmarks: pull_github(client, wanted, bookmarks, loaded, Problems()),
            bookmark_prefix(client),
            client.budget,
            output,
            store,
            settings,
            may_stop=not one_change,
        )


@app.command()
def jenkins(
    url: Annotated[str, typer.Argument(metavar="URL", help="A job, a folder or a build.", show_default=False)],
    since: Since = None,
    repo: Annotated[str, typer.Option("--repo", help="The repository that these jobs test.", show_default=False)] = "",
    output: Output = None,
    max_requests: MaxRequests = 10_000,
    store: StoreFolder = None,
    settings: SettingsFile = None,
) -> None:
    """Fetch Jenkins builds, with the console logs and test reports of failed ones. Run it again to go on.

    The login comes from JENKINS_USER and JENKINS_API_TOKEN.

    Example: failsig pull jenkins https://ci.example.com/job/app --since 14d
    """
    from failsig.remote.budget import Budget
    from failsig.remote.jenkins.api import Jenkins
    from failsig.remote.jenkins.builds import BuildReader
    from failsig.remote.jenkins.history import bookmark_prefix, names_one_build, pull_jenkins

    start = _parse_since(since)
    loaded = Settings.load(settings)
    with Jenkins(url, Budget(max_requests), loaded) as client:
        reader = BuildReader(client, repo, loaded.patterns, Problems())
        _save(
            lambda bookmarks: pull_jenkins(client, reader, start, bookmarks),
            bookmark_prefix(client),
            client.budget,
            output,
            store,
            settings,
            may_stop=not names_one_build(client),
        )


def _parse_since(text: str | None) -> datetime:
    text = DEFAULT_SINCE if text is None else text
    try:
        if age := _AGE.fullmatch(text):
            return datetime.now(UTC) - timedelta(hours=int(age[1]) * _HOURS[age[2]])
        moment = datetime.fromisoformat(text)
        return max(moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC), datetime.fromtimestamp(0, UTC))
    except (ValueError, OverflowError):
        raise InputError(f"--since must be an age such as 7d, or a date such as 2026-03-31, not {text!r}") from None


def _save(
    pull: "Callable[[Mapping[str, str]], Iterable[Batch]]",
    bookmark_prefix: str,
    budget: "Budget",
    output: str | None,
    store: "Path | None",
    settings: "Path | None",
    *,
    may_stop: bool,
) -> None:
    """Part of a history is still of use. Part of one change's jobs is not, since a gate might pass on it."""
    from failsig.support.plurals import counted
    from failsig.sync.destinations import save_to_file, save_to_store

    if output is None:
        triage = open_triage(store, settings)
        pulled = save_to_store(pull(triage.bookmarks(bookmark_prefix)), triage, may_stop=may_stop)
    else:
        pulled = save_to_file(pull({}), output, may_stop=may_stop)
    summary = f"Pulled {counted(pulled.jobs, 'job')}, {pulled.failed:,} failed, in {counted(budget.spent, 'request')}."
    typer.echo(summary, err=output == "-")
    if pulled.stopped:
        remedy = "Run it again to go on" if output is None else "A pull into the store can go on where it stops"
        logger.warning("Stopped at --max-requests %d, before the oldest jobs. %s.", budget.limit, remedy)
