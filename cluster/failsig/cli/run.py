"""The commands that run tests: `run`, `repeat` and `bisect`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from failsig.cli import options
from failsig.cli.lists import Repo
from failsig.report.scores import terminal_text

_Command = Annotated[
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
_Test = Annotated[
    str, typer.Argument(metavar="TEST", help="Its name, as `failsig tests` shows it.", show_default=False)
]
_Runs = Annotated[int | None, typer.Option("--runs", min=1, help="Default: as many as its old rate asks for.")]
_Minutes = Annotated[float | None, typer.Option("--max-minutes", min=0.01, help="Default: run.max_minutes.")]
_Good = Annotated[
    str | None, typer.Option("--good", metavar="REV", help="Without the flake. Default: before its onset.")
]
_Bad = Annotated[str | None, typer.Option("--bad", metavar="REV", help="With it. Default: its onset's end, or HEAD.")]


def run(
    command: _Command,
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


def repeat(
    test: _Test,
    command: _Command,
    runs: _Runs = None,
    max_minutes: _Minutes = None,
    repo: Repo = None,
    output_format: options.TableOrJson = options.PlainFormat.TABLE,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
) -> None:
    """Run one test until it fails, or has passed too often for its old rate.

    Exits 1 if it failed, 0 if it passed often enough, and 3 if the time ran out.

    Example: failsig repeat tests/test_queue.py::test_drain -- pytest
    """
    found = options.open_triage(store, settings).repeat(test, command, runs=runs, max_minutes=max_minutes, repo=repo)
    old = "A flake of 1.5%" if found.old_rate is None else f"At its old rate of {found.old_rate:.1%}, the flake"
    if found.failures:
        text = f"{found.output}\n\n{test} failed {found.failures} of {found.runs} runs: {found.error}"
    else:
        text = f"{test} passed {found.runs} runs. {old} would have shown with a chance of {found.confidence:.0%}."
        text += f"\nThe time ran out before the {found.runs_needed} runs that are needed." * bool(found.status)
    _finish(asdict(found), text, output_format, found.status)


def bisect(
    test: _Test,
    command: _Command,
    good: _Good = None,
    bad: _Bad = None,
    max_minutes: _Minutes = None,
    repo: Repo = None,
    output_format: options.TableOrJson = options.PlainFormat.TABLE,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
) -> None:
    """Find the commit that made a test flaky, without touching the checkout.

    Exits 3 if no commit was found, or the time ran out before it was sure.

    Example: failsig bisect tests/test_queue.py::test_drain --good v1.4 -- pytest
    """
    triage = options.open_triage(store, settings)
    found = triage.bisect(test, command, good=good, bad=bad, max_minutes=max_minutes, repo=repo)
    text = f"No commit was found: {found.note}."
    if found.commit:
        text = f"{found.commit} {found.subject}\n"
        text += f"It brought the flake with a chance of {found.probability:.1%}, by {found.runs} runs"
        text += f"; {found.note}." if found.note else "."
    _finish(asdict(found), text, output_format, found.status)


def _finish(fields: dict[str, object], text: str, output_format: options.PlainFormat, status: int) -> None:
    from failsig.report.scores.json_formats import json_text

    as_text = "\n".join(map(terminal_text, text.split("\n")))
    typer.echo(json_text(fields, indent=2) if output_format == options.PlainFormat.JSON else as_text)
    raise typer.Exit(status)
