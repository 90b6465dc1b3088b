"""The `extract` command."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated

import typer

from failsig.cli.options import PlainFormat, SettingsFile, TableOrJson, open_triage
from failsig.errors import InputError
from failsig.records import Failure

_LOG_HELP = "A log, a .gz, a GitHub run zip, a folder, or - for standard input."


def extract(
    logs: Annotated[list[str], typer.Argument(metavar="LOG...", help=_LOG_HELP, show_default=False)],
    output_format: TableOrJson = PlainFormat.TABLE,
    tail: Annotated[bool, typer.Option("--tail", help="Show the lines around each failure in the table.")] = False,
    settings: SettingsFile = None,
) -> None:
    """Show the failures picked from logs, likeliest cause first.

    Example: gh run view 123 --log-failed | failsig extract -
    """
    from failsig.logs import is_generic

    picked = open_triage(None, settings).extract(logs)
    if output_format is PlainFormat.JSON:
        entries = [
            {
                "path": log.path,
                "failures": [asdict(f) | {"generic": not f.test and is_generic(f.message)} for f in log.failures],
                "error": log.error,
            }
            for log in picked
        ]
        typer.echo(json.dumps({"logs": entries}, indent=2))
    elif tables := [_table(log.path, log.failures, tail) for log in picked if not log.error]:
        typer.echo("\n\n".join(tables))
    if errors := [log.error for log in picked if log.error]:
        raise InputError(errors[0] + (f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""))


def _table(path: str, failures: Sequence[Failure], with_tail: bool) -> str:
    from failsig.logs import is_generic
    from failsig.output import terminal_text

    rows = [terminal_text(path)]
    for failure in failures:
        remark = "  (names no cause)" if not failure.test and is_generic(failure.message) else ""
        rows.append(f"  line {failure.line_number:<6} {terminal_text(failure.text)}{remark}")
        if with_tail:
            rows += (f"{'|':>15} {terminal_text(line)}" for line in failure.tail.split("\n") if line)
    return "\n".join(rows if failures else [*rows, "  no failure found"])
