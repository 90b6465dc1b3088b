"""The `score` command."""

from typing import Annotated

import typer

from failsig.cli import options
from failsig.errors import InputError
from failsig.report.scores import FORMATS, render, write_github_files

_Format = Annotated[str, typer.Option("--format", metavar="|".join(FORMATS), help="How to print.")]
_Gate = Annotated[bool, typer.Option("--gate", help="Exit 1 if a job blocks, or if the input was not all readable.")]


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

    if output_format not in FORMATS:
        raise InputError(f"--format must be one of {', '.join(FORMATS)}, not {output_format!r}")
    changed = options.changed_files_in(changed_files)
    scores = options.open_triage(store, settings, encoder, device).score(
        inputs,
        model=model,
        context=context or (),
        input_format=input_format,
        defaults=JobDefaults(job, job_id, attempt, conclusion, pr, sha, branch, repo, changed),
        fetch_logs=fetch_logs,
        settings_file=settings,
    )
    typer.echo(render(scores, output_format))
    if output_format == "github":
        write_github_files(scores)
    if gate and scores.blocking:
        raise typer.Exit(1)
