"""The `run` command."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from failsig.cli import options

if TYPE_CHECKING:
    from failsig.trials.wrapping import RunResult

_Command = Annotated[
    list[str], typer.Argument(metavar="COMMAND", help="The test command, after --.", show_default=False)
]
_Reruns = Annotated[
    int | None, typer.Option("--reruns", min=0, help="How often a failed test may run again. Default: 2.")
]
_Records = Annotated[
    Path | None, typer.Option("--records", envvar="FAILSIG_RECORDS", help="Append the attempts here, as job records.")
]


def run(
    command: _Command,
    reruns: _Reruns = None,
    records: _Records = None,
    model: options.ModelFile = None,
    context: options.Context = None,
    changed_files: options.ChangedFiles = None,
    job: options.JobName = None,
    pr: options.PullRequest = None,
    sha: options.Sha = None,
    branch: options.Branch = None,
    repo: options.Repo = None,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
    encoder: options.EncoderName = None,
) -> None:
    """Run a test command, and rerun only the tests that failed.

    Exits 0 if the gate then passes, else with the command's own status.

    Example: failsig run -- pytest tests
    """
    from failsig.inputs import JobDefaults

    changed = options.changed_files_in(changed_files)
    result = options.open_triage(store, settings, encoder).run(
        command,
        reruns=reruns,
        records=records,
        model=model,
        context=context or (),
        defaults=JobDefaults(job, pr=pr, sha=sha, branch=branch, repo=repo, changed_files=changed),
    )
    _explain(result)
    raise typer.Exit(result.status)


def _explain(result: "RunResult") -> None:
    """On standard error, so that standard output stays the command's."""
    from failsig.report.scores import render, terminal_text, write_github_files

    if not (scores := result.scores):
        return
    for flake in result.flakes:
        kind = f"a known flake ({flake.signature})" if flake.signature else "a new flake"
        typer.echo(terminal_text(f"failsig: passed on rerun, {kind}: {flake.text}"), err=True)
    if failed := tuple(scored for scored in scores.jobs if scored.job.failed):
        typer.echo(f"\n{render(replace(scores, jobs=failed), 'table')}", err=True)
    write_github_files(scores)
