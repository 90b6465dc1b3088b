"""The `tests` command."""

from typing import Annotated

import typer

from failsig.cli import options
from failsig.cli.signatures import TABLE_ROWS, Days, Limit, Owner, Repo

_Name = Annotated[str, typer.Argument(metavar="[NAME]", help="A test's name, or words of it.", show_default=False)]
_State = Annotated[str | None, typer.Option("--state", help="broken, flaky, suspect, fixed or healthy.")]


def tests(
    name: _Name = "",
    state: _State = None,
    owner: Owner = "",
    repo: Repo = None,
    days: Days = None,
    limit: Limit = None,
    output_format: options.TableOrJson = options.PlainFormat.TABLE,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
) -> None:
    """List the tests that have failed, with their state and owners, or show one.

    Example: failsig tests --state flaky --owner @example/payments
    """
    from failsig.report.insights.formats import tracked_detail_text, tracked_list_text, tracked_tests_to_json
    from failsig.report.scores.json_formats import json_text

    found = options.open_triage(store, settings).tests(name, state=state, owner=owner, days=days, repo=repo)
    if output_format == options.PlainFormat.JSON:
        typer.echo(json_text(tracked_tests_to_json(found[:limit], len(found)), indent=2))
    elif name and len(found) == 1:
        typer.echo(tracked_detail_text(found[0]))
    else:
        typer.echo(tracked_list_text(found[: limit or TABLE_ROWS], len(found)))
