"""The commands that build and keep the store, and tell of what is new in it."""

import sys
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from failsig.cli import options
from failsig.cli.options import open_triage
from failsig.errors import FailsigError
from failsig.report.scores import terminal_text
from failsig.support.plurals import counted

if TYPE_CHECKING:
    from failsig.pipeline.cluster import Clustered
    from failsig.pipeline.ingest import Ingested
    from failsig.pipeline.train import Trained
    from failsig.triage import Night

_RequireStore = Annotated[bool, typer.Option("--require-store", help="Fail rather than start a new store.")]
_Tickets = Annotated[bool, typer.Option("--tickets", help="Open, update, close and reopen issues.")]
_Alerts = Annotated[bool, typer.Option("--alerts", help="Post news to the webhook in $FAILSIG_ALERT_URL.")]
_DryRun = Annotated[bool, typer.Option("--dry-run", help="Print what would be done, and write nothing.")]
_Repo = Annotated[str | None, typer.Option("--repo", help="OWNER/NAME. Default: that of the CI job.")]
_Provider = Annotated[
    str | None, typer.Option("--provider", metavar="github|gitlab", help="Default: gitlab in GitLab CI, else github.")
]
_ApiUrl = Annotated[str | None, typer.Option("--api-url", help="The provider's API. Default: as for pull.")]
_AlertFormat = Annotated[
    str | None, typer.Option("--alert-format", metavar="json|slack", help="Default: slack for a Slack address.")
]


def nightly(
    inputs: options.OptionalInputs = None,
    input_format: options.InputFormat = None,
    fetch_logs: options.FetchLogs = False,
    repo: options.Repo = None,
    require_store: _RequireStore = False,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
    encoder: options.EncoderName = None,
    device: options.Device = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Ingest, cluster, train, write the model file and the report, and print what changed.

    Example: failsig nightly jobs.jsonl
    """
    from failsig.inputs import JobDefaults

    night = open_triage(store, settings, encoder, device, scheduler).nightly(
        inputs or (),
        input_format=input_format,
        defaults=JobDefaults(repo=repo),
        fetch_logs=fetch_logs,
        require_store=require_store,
    )
    print_night(night)


def ingest(
    inputs: options.Inputs,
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
    scheduler: options.Scheduler = None,
) -> None:
    """Store jobs. Ingesting twice changes nothing.

    Example: failsig ingest build.log --job linux-tests --pr 12 --conclusion failure
    """
    from failsig.inputs import JobDefaults

    defaults = JobDefaults(job, job_id, attempt, conclusion, pr, sha, branch, repo)
    triage = open_triage(store, settings, scheduler=scheduler)
    _print_ingested(triage.ingest(inputs, input_format=input_format, defaults=defaults, fetch_logs=fetch_logs))


def cluster(
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
    encoder: options.EncoderName = None,
    device: options.Device = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Group the stored failures into signatures.

    Example: failsig cluster
    """
    _print_clustered(open_triage(store, settings, encoder, device, scheduler).cluster())


def train(
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
    encoder: options.EncoderName = None,
    device: options.Device = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Train the classifier on the store's labels, and write the model file.

    Example: failsig train
    """
    _print_trained(open_triage(store, settings, encoder, device, scheduler).train())


def export(store: options.StoreFolder = None, settings: options.SettingsFile = None) -> None:
    """Print every stored job as a line of JSON, with its signature. `ingest` reads it back.

    Example: failsig export > jobs.jsonl
    """
    from failsig.report.scores.json_formats import json_text

    sys.stdout.writelines(json_text(record) + "\n" for record in open_triage(store, settings).export())
    sys.stdout.flush()


def prune(
    keep_days: Annotated[float, typer.Option("--keep-days", help="Counted back from the newest job.")],
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
) -> None:
    """Drop old jobs. Signature ids, corrections and reviewed jobs stay.

    Example: failsig prune --keep-days 90
    """
    typer.echo(f"Jobs dropped: {open_triage(store, settings).prune(keep_days):,}.")


def print_night(night: "Night") -> None:
    _print_ingested(night.ingested)
    _print_clustered(night.clustered)
    _print_trained(night.trained)
    typer.echo(f"Report: {night.report}")
    for line in night.changes:
        typer.echo(terminal_text(line))


def _print_ingested(done: "Ingested") -> None:
    typer.echo(f"Jobs read: {done.seen:,} ({done.new:,} new, {done.updated:,} updated).")


def _print_clustered(done: "Clustered") -> None:
    typer.echo(
        f"Signatures: {done.signatures:,} ({done.new:,} new, {done.merged:,} merged away), from "
        f"{counted(done.fingerprints, 'fingerprint')}. Texts embedded: {done.embedded:,}."
    )


def _print_trained(done: "Trained") -> None:
    typer.echo(f"{done.summary}\nModel: {done.model}")


def notify(
    tickets: _Tickets = False,
    alerts: _Alerts = False,
    dry_run: _DryRun = False,
    repo: _Repo = None,
    provider: _Provider = None,
    api_url: _ApiUrl = None,
    alert_format: _AlertFormat = None,
    store: options.StoreFolder = None,
    settings: options.SettingsFile = None,
) -> None:
    """Keep an issue for each costly signature, and send alerts on trunk and on new flakes.

    Example: failsig notify --tickets --alerts --repo octo/app --dry-run
    """
    notified = options.open_triage(store, settings).notify(
        repo,
        tickets=tickets,
        alerts=alerts,
        dry_run=dry_run,
        provider=provider,
        api_url=api_url,
        alert_format=alert_format,
    )
    for notice in notified.notices:
        typer.echo(f"{notice.kind:<16}{terminal_text(f'{notice.title} {notice.url}')}")
        if dry_run:
            lines = (line for line in notice.text.splitlines() if line.strip() and not line.startswith("<!--"))
            typer.echo(indent("\n".join(map(terminal_text, lines)), " " * 4))
    if notified.errors:
        raise FailsigError("; ".join(dict.fromkeys(notified.errors)))
    if dry_run or not notified.notices:
        typer.echo("This was a dry run: nothing was written." if notified.notices else "There is nothing to tell.")
