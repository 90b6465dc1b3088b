"""The commands that read new jobs and change nothing: `score` and `extract`."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from failsig.cli import options
from failsig.cli.options import PlainFormat, SettingsFile, TableOrJson
from failsig.errors import InputError
from failsig.records import Account, Failure
from failsig.report.scores import FORMATS, render, write_github_files
from failsig.settings import Settings

_Format = Annotated[str, typer.Option("--format", metavar="|".join(FORMATS), help="How to print.")]
_Gate = Annotated[bool, typer.Option("--gate", help="Exit 1 if a job blocks, or if the input was not all readable.")]
if TYPE_CHECKING:
    from failsig.inputs.extracting import Extracted

_LOG_HELP = "A log, a test report, a .gz, a zip, a folder, or - for standard input."


def score(
    inputs: options.Inputs,
    model: options.ModelFile = None,
    context: options.Context = None,
    changed_files: options.ChangedFiles = None,
    output_format: _Format = "table",
    gate: _Gate = False,
    input_format: options.InputFormat = None,
    fetch_logs: options.FetchLogs = False,
    job: options.JobName = None,
    job_id: options.JobId = None,
    attempt: options.Attempt = None,
    conclusion: options.Conclusion = None,
    pr: options.PullRequest = None,
    sha: options.Sha = None,
    branch: options.Branch = None,
    repo: options.Repo = None,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
    encoder: options.EncoderName = None,
    device: options.Device = None,
) -> None:
    """Give each failed job a verdict, with its reasons. Changes nothing.

    Example: failsig score pr-jobs.jsonl --model model.failsig --context trunk.jsonl --gate
    """
    from failsig.inputs import JobDefaults

    # As numpy is imported it starts a thread for each core, and they cost more than they save on so few vectors.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if output_format not in FORMATS:
        raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {output_format!r}")
    changed = options.changed_files_in(changed_files)
    triage = options.open_triage(store, settings, encoder, device)
    scores = triage.score(
        inputs,
        model=model,
        context=context or (),
        input_format=input_format,
        defaults=JobDefaults(job, job_id, attempt, conclusion, pr, sha, branch, repo, changed),
        fetch_logs=fetch_logs,
        settings_file=settings,
    )
    typer.echo(render(scores, output_format, triage.settings.patterns))
    if output_format == "github":
        write_github_files(scores)
    if gate and scores.blocking:
        raise typer.Exit(1)


def extract(
    logs: Annotated[list[str], typer.Argument(metavar="LOG...", help=_LOG_HELP, show_default=False)],
    output_format: TableOrJson = PlainFormat.TABLE,
    tail: Annotated[bool, typer.Option("--tail", help="Show the lines around each failure in the table.")] = False,
    settings: SettingsFile = None,
) -> None:
    """Show the failures picked from logs and test reports, likeliest cause first.

    Example: gh run view 123 --log-failed | failsig extract -
    """
    # Not through `Triage`, whose imports take longer than picking from a log does.
    from failsig.inputs import extracting
    from failsig.report.scores.escaping import terminal_text
    from failsig.report.scores.json_formats import json_text

    picked = extracting.extract(logs, Settings.load(settings).patterns)
    if output_format is PlainFormat.JSON:
        typer.echo(json_text({"logs": [_entry(log) for log in picked]}, indent=2))
    elif tables := [_rows(log, tail) for log in picked if not log.error]:
        typer.echo("\n\n".join("\n".join(lead + terminal_text(text) for lead, text in rows) for rows in tables))
    if errors := [log.error for log in picked if log.error]:
        raise InputError(errors[0] + (f" (and {len(errors) - 1} more)" if len(errors) > 1 else ""))


def _entry(log: "Extracted") -> dict[str, object]:
    failures = [asdict(failure) | {"generic": _names_no_cause(failure)} for failure in log.failures]
    return {"path": log.path, "failures": failures, "error": log.error, "account": log.account and asdict(log.account)}


def _names_no_cause(failure: Failure) -> bool:
    from failsig.logs import is_generic

    return not failure.test and is_generic(failure.message)


def _rows(log: "Extracted", with_tail: bool) -> Iterator[tuple[str, str]]:
    """Each row as failsig's own words, and the log's."""
    yield "", log.path
    for failure in log.failures:
        remark = " (passed on retry)" if failure.passed_on_retry else " (names no cause)" * _names_no_cause(failure)
        yield f"  {f'line {failure.line_number}' if failure.line_number else 'test':<12}", failure.text + remark
        yield from (
            (f"{name:>20}: ", part) for name, part in (("about", failure.subject), ("in", failure.place)) if part
        )
        yield from ((f"{'|':>15} ", line) for line in failure.tail.split("\n") if line and with_tail)
    if not log.failures:
        yield "  no failure found", ""
    yield from _doubts(log.account or Account())


def _doubts(account: Account) -> Iterator[tuple[str, str]]:
    if (account.failed_tests or 0) > account.picked_tests:
        yield "  left over   ", f"the runner counts {account.failed_tests}, and {account.picked_tests} could be read"
    yield from (("  left over   ", clause) for clause in account.left_over)
    if account.unfinished:
        yield "  unfinished  ", account.unfinished
