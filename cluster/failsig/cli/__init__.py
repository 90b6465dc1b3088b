"""The command line: thin callers of the Python API."""

import atexit
import gc
import logging
import os
import sys
from typing import Annotated

import typer

import failsig
from failsig.cli import (
    history,
    lists,
    publish,
    pull,
    quarantine,
    review,
    run,
    score,
    setup,
)
from failsig.errors import FailsigError, InputError
from failsig.report.scores import terminal_text

_COMMANDS = {
    "Every night": (history.nightly, history.ingest, history.cluster, history.train, lists.report, history.notify),
    "In CI": (run.run, score.score, publish.publish, score.extract),
    "Review": (
        lists.signatures,
        lists.tests,
        run.repeat,
        run.bisect,
        review.label,
        review.merge,
        review.split,
        review.corrections,
        review.undo,
        publish.correct,
        lists.evaluate,
    ),
    "Set-up and upkeep": (setup.demo, setup.encoder, setup.serve, history.export, history.prune, pull.restore),
}


def application(called: str = "") -> typer.Typer:
    """If `called` names a command, the others are left out: Typer prepares every option of all that it is given."""
    app = typer.Typer(
        help="CI failure triage: lasting failure signatures, and verdicts that you can gate merges on.",
        epilog="Exit status: 0 done, 1 blocked under --gate, 2 bad input or usage, 3 any other fault.",
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
    )
    every = [(panel, command) for panel, commands in _COMMANDS.items() for command in commands]
    named = [(panel, command) for panel, command in every if command.__name__ == called]
    for panel, command in named or every:
        app.command(rich_help_panel=panel)(command)
    if not named:
        app.add_typer(quarantine.app, name="quarantine", rich_help_panel="Review")
        app.add_typer(pull.app, name="pull", rich_help_panel="Every night")
    return app


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"failsig {failsig.__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


class _Warnings(logging.Handler):
    """Messages quote logs and file names, so they are made inert like any other output."""

    def __init__(self) -> None:
        super().__init__()
        self._warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = terminal_text(record.getMessage())
        if record.levelno < logging.WARNING:
            typer.echo(message, err=True)
        elif message not in self._warned:
            self._warned.add(message)
            typer.echo(f"warning: {message}", err=True)


def main() -> None:
    logger = logging.getLogger("failsig")
    logger.handlers, logger.propagate = [_Warnings()], False
    logger.setLevel(logging.INFO)
    # A million small records make the collector's default pace cost a third of a run.
    gc.set_threshold(10_000_000, 50, 100)
    # Nor is a last collection worth its seconds when the process is about to end.
    atexit.register(gc.freeze)
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    try:
        application(*sys.argv[1:2])(prog_name="failsig")
    except (FailsigError, OSError) as error:
        typer.echo(f"error: {terminal_text(str(error))}", err=True)
        sys.exit(getattr(error, "exit_status", FailsigError.exit_status))
    except ModuleNotFoundError as error:
        remedy = "Install the distribution failsig in place of failsig-client"
        typer.echo(f"error: this command needs {error.name}, which only the full install has. {remedy}.", err=True)
        sys.exit(InputError.exit_status)
    except Exception:
        # Python's own status for a crash is 1, which here means "blocked".
        sys.excepthook(*sys.exc_info())
        sys.exit(FailsigError.exit_status)
