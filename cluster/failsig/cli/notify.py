"""The `notify` command."""

from textwrap import indent
from typing import Annotated

import typer

from failsig.cli import options
from failsig.errors import FailsigError
from failsig.report.scores import terminal_text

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
