"""Arguments and options that several commands share."""

import codecs
import re
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from failsig.errors import InputError
from failsig.settings import Settings
from failsig.support.opening import decoded, file_chunks

if TYPE_CHECKING:
    from failsig.triage import Triage

_INPUT_HELP = "A file, a .gz, a folder, or - for standard input."
_LOG_PANEL = "What a plain log or test report lacks"


class PlainFormat(StrEnum):
    TABLE = "table"
    JSON = "json"


TableOrJson = Annotated[PlainFormat, typer.Option("--format", help="How to print.")]
Inputs = Annotated[list[str], typer.Argument(metavar="INPUT...", help=_INPUT_HELP, show_default=False)]
OptionalInputs = Annotated[list[str] | None, typer.Argument(metavar="[INPUT...]", help=_INPUT_HELP, show_default=False)]
Context = Annotated[
    list[str] | None,
    typer.Option("--context", metavar="INPUT", help="Jobs newer than the model, such as today's trunk. Repeatable."),
]
InputFormat = Annotated[str | None, typer.Option("--input-format", help="Read every input as this format.")]
StoreFolder = Annotated[Path | None, typer.Option("--store", help="The store. Default: $FAILSIG_STORE, else .failsig.")]
SettingsFile = Annotated[Path | None, typer.Option("--settings", help="The settings. Default: failsig.toml.")]
ModelFile = Annotated[Path | None, typer.Option("--model", help="A model file. Default: the store's.")]
EncoderName = Annotated[str | None, typer.Option("--encoder", help="A model name, or a folder that holds one.")]
Device = Annotated[str | None, typer.Option("--device", help="Where the encoder runs, such as cuda.")]
Scheduler = Annotated[str | None, typer.Option("--scheduler", help="Read logs and embed on this Dask cluster.")]
ChangedFiles = Annotated[
    str | None,
    typer.Option("--changed-files", metavar="FILE", help="The change's paths, as `git diff --name-only` lists them."),
]
FetchLogs = Annotated[bool, typer.Option("--fetch-logs", help="Download each logUrl whose host is in log_hosts.")]

JobName = Annotated[str | None, typer.Option("--job", help="The job's name.", rich_help_panel=_LOG_PANEL)]
JobId = Annotated[str | None, typer.Option("--id", help="The job's id.", rich_help_panel=_LOG_PANEL)]
Attempt = Annotated[int | None, typer.Option("--attempt", min=1, help="1 is the first.", rich_help_panel=_LOG_PANEL)]
Conclusion = Annotated[str | None, typer.Option("--conclusion", help="Such as failure.", rich_help_panel=_LOG_PANEL)]
PullRequest = Annotated[int | None, typer.Option("--pr", min=1, help="The PR's number.", rich_help_panel=_LOG_PANEL)]
Sha = Annotated[str | None, typer.Option("--sha", help="The commit.", rich_help_panel=_LOG_PANEL)]
Branch = Annotated[str | None, typer.Option("--branch", help="The branch.", rich_help_panel=_LOG_PANEL)]
Repo = Annotated[str | None, typer.Option("--repo", help="OWNER/NAME.", rich_help_panel=_LOG_PANEL)]


def changed_files_in(listing: str | None) -> tuple[str, ...]:
    if listing is None:
        return ()
    try:
        lines = re.split(r"[\0\r\n]+", "".join(decoded(file_chunks(listing))))
    except InputError as error:
        raise InputError(f"cannot read the list of changed files, {listing}: {error}") from None
    # git quotes a path that is not plain ASCII, and writes its bytes as escapes.
    return tuple(
        codecs.escape_decode(line[1:-1].encode())[0].decode(errors="replace") if line[0] == '"' else line
        for line in lines
        if line
    )


def open_triage(
    store: Path | None,
    settings: Path | None,
    encoder: str | None = None,
    device: str | None = None,
    scheduler: str | None = None,
) -> "Triage":
    from failsig.triage import Triage

    loaded = Settings.load(settings)
    loaded = replace(loaded, encoder=encoder or loaded.encoder, device=device or loaded.device)
    return Triage(store, loaded, scheduler=scheduler)
