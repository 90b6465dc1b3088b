"""The `run` command."""

from pathlib import Path
from typing import Annotated

import typer

from failsig.cli import options

Command = Annotated[
    list[str], typer.Argument(metavar="COMMAND", help="The test command, after --.", show_default=False)
]
_Reruns = Annotated[
    int | None, typer.Option("--reruns", min=0, help="How often the whole command may run again; 0 turns trials off.")
]
_Base = Annotated[
    str | None, typer.Option("--base", metavar="REV", help="What the change builds on. Default: from git or the CI.")
]
_Records = Annotated[
    Path | None, typer.Option("--records", envvar="FAILSIG_RECORDS", help="Append the attempts here, as job records.")
]


def run(
    command: Command,
    reruns: _Reruns = None,
    records: _Records = None,
    base: _Base = None,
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
    """Run a test command, and find out by trials whether its failures are the change's.

    Exits 0 if none is, else with the command's own status, or 1 for a new test that is flaky.

    Example: failsig run -- pytest tests
    """
    from failsig.inputs import JobDefaults
    from failsig.report.scores import write_github_files

    changed = options.changed_files_in(changed_files)
    result = options.open_triage(store, settings, encoder).run(
        command,
        reruns=reruns,
        records=records,
        base=base,
        settings_file=settings,
        model=model,
        context=context or (),
        defaults=JobDefaults(job, pr=pr, sha=sha, branch=branch, repo=repo, changed_files=changed),
    )
    if result.scores:
        write_github_files(result.scores)
    raise typer.Exit(result.status)
