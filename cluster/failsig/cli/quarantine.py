"""The `quarantine` command, and a reviewer's `add` and `release`."""

import shlex
from typing import Annotated

import typer

from failsig.cli import options
from failsig.cli.lists import Owner, Repo
from failsig.cli.review import Author, confirm
from failsig.errors import InputError
from failsig.report.scores import terminal_text

app = typer.Typer(invoke_without_command=True)

_FORMATS = (
    "names, json, or a runner: pytest, maven, gradle, go, jest, vitest, playwright, cargo, nextest, rspec, ctest, "
    "gtest or dotnet."
)
_Format = Annotated[str, typer.Option("--format", help=_FORMATS)]
_Only = Annotated[bool, typer.Option("--only", help="The runner is to run only these tests, instead of skipping them.")]
_Test = Annotated[str, typer.Argument(metavar="TEST", help="Its name in `failsig tests`, or the end of that.")]
_Ticket = Annotated[str | None, typer.Option("--ticket", help="A link to the ticket.")]
_Expires = Annotated[str | None, typer.Option("--expires", help="The decision's last day, as 2026-03-31.")]
_Note = Annotated[str | None, typer.Option("--note", help="Any text.")]


@app.callback()
def quarantine(
    context: typer.Context,
    output_format: _Format = "names",
    only: _Only = False,
    owner: Owner = "",
    repo: Repo = None,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
) -> None:
    """Print the tests that are flaky now, by name or as a test runner's arguments.

    Example: failsig quarantine --format pytest | xargs pytest
    """
    from failsig.report.insights.formats import tracked_tests_to_json
    from failsig.report.scores.json_formats import json_text
    from failsig.runners.known import quarantine_arguments

    if action := context.invoked_subcommand:
        if store or settings or repo:
            raise InputError(f"put --repo, --store and --settings after `{action}`")
        return
    if only and output_format in ("names", "json"):
        raise InputError("--only needs a runner as --format, such as pytest")
    found = options.open_triage(store, settings).tests(owner=owner, quarantined=True, repo=repo)
    names = sorted(name for test in found for name in test.quarantined_names)
    if output_format == "json":
        typer.echo(json_text(tracked_tests_to_json(found, len(found)), indent=2))
        return
    if output_format != "names":
        names = list(map(shlex.quote, quarantine_arguments(output_format, names, only=only)))
    for line in names:
        typer.echo(terminal_text(line))


@app.command()
def add(
    test: _Test,
    ticket: _Ticket = None,
    expires: _Expires = None,
    note: _Note = None,
    author: Author = None,
    repo: Repo = None,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
) -> None:
    """Keep a test in quarantine, whatever its state.

    Example: failsig quarantine add test_drain --ticket https://example.com/issues/12 --expires 2027-03-31
    """
    confirm(
        options.open_triage(store, settings).quarantine(
            test, ticket=ticket, expires=expires, note=note, author=author, repo=repo
        )
    )


@app.command()
def release(
    test: _Test,
    ticket: _Ticket = None,
    expires: _Expires = None,
    note: _Note = None,
    author: Author = None,
    repo: Repo = None,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
) -> None:
    """Keep a test out of quarantine, even while it is flaky.

    Example: failsig quarantine release test_drain --note "It guards the payment path."
    """
    confirm(
        options.open_triage(store, settings).release(
            test, ticket=ticket, expires=expires, note=note, author=author, repo=repo
        )
    )
