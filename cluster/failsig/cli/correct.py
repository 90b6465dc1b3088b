"""The `correct` command."""

from typing import Annotated

import typer

from failsig.cli.options import SettingsFile, StoreFolder, open_triage
from failsig.cli.pull import ApiUrl
from failsig.report.scores import terminal_text
from failsig.report.scores.github import write_step_outputs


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
