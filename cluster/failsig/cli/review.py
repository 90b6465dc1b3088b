"""A reviewer's commands."""

from typing import TYPE_CHECKING, Annotated

import typer

from failsig.cli import options
from failsig.cli.options import open_triage
from failsig.report.scores import terminal_text

if TYPE_CHECKING:
    from failsig.signatures.corrections import Correction

Author = Annotated[str | None, typer.Option("--author", help="Who says so. Default: the user's login.")]


def label(
    target: Annotated[str, typer.Argument(metavar="ID", help="A signature's id, or a job's.")],
    verdict: Annotated[str | None, typer.Argument(metavar="[VERDICT]", help="Such as FLAKY or REAL.")] = None,
    expires: Annotated[str | None, typer.Option("--expires", help="The verdict's last day, as 2026-03-31.")] = None,
    title: Annotated[str | None, typer.Option("--title", help="Shown in place of the error.")] = None,
    note: Annotated[str | None, typer.Option("--note", help="Any text.")] = None,
    ticket: Annotated[str | None, typer.Option("--ticket", help="A link to the ticket.")] = None,
    repo: Annotated[str | None, typer.Option("--repo", help="The job's repository, if several have its id.")] = None,
    author: Author = None,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
) -> None:
    """Give a signature or a job a verdict, title, note or ticket. A signature's verdict overrides failsig's.

    Example: failsig label 3f9a1c0b2d FLAKY --ticket https://example.com/issues/12 --expires 2027-03-31
    """
    triage = open_triage(store, settings)
    confirm(
        triage.label(target, verdict, expires=expires, title=title, note=note, ticket=ticket, repo=repo, author=author)
    )


def merge(
    into: Annotated[str, typer.Argument(metavar="ID", help="The signature that keeps its id.")],
    others: Annotated[list[str], typer.Argument(metavar="OTHER...", help="The signatures to merge into it.")],
    author: Author = None,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
) -> None:
    """Make signatures one. The other ids still resolve.

    Example: failsig merge 3f9a1c0b2d 77e0d41a9c
    """
    confirm(open_triage(store, settings).merge(into, *others, author=author))


def split(
    signature: Annotated[str, typer.Argument(metavar="ID", help="The signature.")],
    fingerprints: Annotated[list[str], typer.Argument(metavar="FINGERPRINT...", help="From `failsig signatures ID`.")],
    author: Author = None,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
) -> None:
    """Move fingerprints to a signature of their own.

    Example: failsig split 3f9a1c0b2d 9d1e5b7a40c2f863
    """
    correction, new = open_triage(store, settings).split(signature, *fingerprints, author=author)
    typer.echo(f"They are now signature {new}. The model file follows at the next `train` or `nightly`.")
    confirm(correction)


def corrections(store: options.StoreFolder = None, settings: options.SettingsFile = None) -> None:
    """List every label, merge, split and quarantine, with its time and author.

    Example: failsig corrections
    """
    lines = [terminal_text(_describe(correction)) for correction in open_triage(store, settings).corrections()]
    typer.echo("\n".join(lines) or "No corrections yet.")


def undo(
    number: Annotated[int, typer.Argument(help="From `failsig corrections`.")],
    author: Author = None,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
) -> None:
    """Undo a label, merge, split or quarantine.

    Example: failsig undo 4
    """
    typer.echo(terminal_text(_describe(open_triage(store, settings).undo(number, author=author))))


def confirm(correction: "Correction") -> None:
    typer.echo(f"{terminal_text(_describe(correction))}\nTo take it back: failsig undo {correction.number}")


def _describe(correction: "Correction") -> str:
    undone = f" (undone by {correction.undone_by})" if correction.undone_at else ""
    return f"{correction.number}. {correction.time:%Y-%m-%d %H:%M} {correction.author}: {correction.summary}{undone}"
