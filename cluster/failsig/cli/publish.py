"""The commands that answer a pull request: `publish` and `correct`."""

from enum import StrEnum
from typing import Annotated

import typer

from failsig.cli.options import EncoderName, ModelFile, SettingsFile, StoreFolder, open_triage
from failsig.cli.pull import ApiUrl, MaxRequests, Project, ProviderName
from failsig.records import Scores
from failsig.report.scores import render, terminal_text, write_github_files
from failsig.report.scores.github import write_step_outputs


class StatusMode(StrEnum):
    ADVISORY = "advisory"
    GATE = "gate"


def publish(
    repo: Project,
    sha: Annotated[str, typer.Option("--sha", help="The PR's head commit.", show_default=False)],
    status: Annotated[
        StatusMode, typer.Option("--status", help="With gate, a blocking job fails the commit status.")
    ] = StatusMode.ADVISORY,
    reruns: Annotated[
        int, typer.Option("--reruns", min=0, help="Rerun up to this many FLAKY and UNSURE jobs, once each.")
    ] = 0,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Print the verdicts, and write nothing.")] = False,
    wait: Annotated[
        float, typer.Option("--wait", min=0, metavar="MINUTES", help="Wait this long for unfinished jobs and reruns.")
    ] = 0,
    provider: ProviderName = "github",
    model: ModelFile = None,
    max_requests: MaxRequests = 200,
    api_url: ApiUrl = None,
    store: StoreFolder = None,
    settings: SettingsFile = None,
    encoder: EncoderName = None,
) -> None:
    """Score all of a commit's jobs on GitHub or GitLab, and post one comment and one commit status.

    The token comes from GH_TOKEN or GITHUB_TOKEN, or from GITLAB_TOKEN.

    Example: failsig publish octo/app --sha "$(git rev-parse HEAD)" --dry-run
    """
    published = open_triage(store, settings, encoder).publish(
        repo,
        sha,
        provider=provider,
        wait_minutes=wait,
        model=model,
        gate=status is StatusMode.GATE,
        reruns=reruns,
        dry_run=dry_run,
        api_url=api_url,
        max_requests=max_requests,
        on_scored=_show,
        settings_file=settings,
    )
    write_step_outputs({"rerunning": published.rerunning})


def _show(scores: Scores) -> None:
    typer.echo(render(scores, "table"))
    write_github_files(scores)


def correct(
    text: Annotated[
        str, typer.Argument(metavar="[CORRECTION]", help="A label, merge, split, quarantine or undo, in quotes.")
    ] = "",
    comments: Annotated[
        str | None, typer.Option("--comments", metavar="OWNER/REPO", help="Also obey this repository's PR comments.")
    ] = None,
    author: Annotated[str | None, typer.Option("--author", help="Who says so. Default: the user's login.")] = None,
    api_url: ApiUrl = None,
    store: StoreFolder = None,
    settings: SettingsFile = None,
) -> None:
    """Apply corrections that arrive as text, from a workflow's input or from comments on GitHub, and train again.

    A comment counts if it starts with /failsig, is less than a day old, and its author has write access.

    Example: failsig correct "label 3f9a1c0b2d FLAKY --expires 2027-03-31"
    """
    done = open_triage(store, settings).correct(text, comments=comments, author=author, api_url=api_url)
    lines = [
        f"{one.number}. {one.author}: {one.summary}{' (undone)' if one.undone_at else ''}" for one in done.corrections
    ]
    typer.echo("\n".join(map(terminal_text, lines)) or "No corrections were made.")
    write_step_outputs({"changed": bool(done.corrections or done.answered), "commits": list(done.commits)})
