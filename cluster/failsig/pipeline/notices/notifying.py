"""`failsig notify` from start to end."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from failsig.errors import FailsigError, InputError
from failsig.inputs.environment import current_job
from failsig.pipeline.notices import alerts, tickets
from failsig.pipeline.notices.alerts import Webhook
from failsig.pipeline.notices.records import Notice, Notified
from failsig.providers import connect
from failsig.report.insights.loading import catalog_of
from failsig.settings import Settings
from failsig.store import Store
from failsig.store.jobs import get_bookmarks, set_bookmarks
from failsig.store.snapshot import Snapshot


@dataclass(frozen=True)
class Audience:
    """Who is to be told. The repository and its provider default to those of the CI job."""

    tickets: bool
    alerts: bool
    dry_run: bool = False
    project: str | None = None
    provider: str | None = None
    api_url: str | None = None
    alert_url: str | None = None
    alert_format: str | None = None


def notify(store: Store, snapshot: Snapshot, settings: Settings, audience: Audience) -> Notified:
    """Trouble with the tickets does not keep the alerts back."""
    project = audience.project or current_job().repo
    if not (audience.tickets or audience.alerts):
        raise InputError("say what to do: --tickets, --alerts, or both")
    if audience.tickets and not project:
        raise InputError("tickets need a repository: pass --repo")
    address = audience.alert_url or os.environ.get("FAILSIG_ALERT_URL", "")
    webhook = Webhook(address, audience.alert_format) if audience.alerts and not audience.dry_run else None
    notices: list[Notice] = []
    errors: list[str] = []
    # A store's only repository may have its tickets elsewhere.
    several = len({repo for repo, _ in snapshot.by_name if repo}) > 1
    catalog = catalog_of(store, snapshot, settings, project if several else "")
    remember = None if audience.dry_run else partial(_remember, store)
    with ExitStack() as stack:
        tracker = None
        if project:
            name = audience.provider or ("gitlab" if os.environ.get("GITLAB_CI") else "github")
            provider = stack.enter_context(connect(name, project, settings, audience.api_url))
            tracker = provider.tracker(to_write=audience.tickets and not audience.dry_run)
        if audience.tickets and tracker:
            try:
                notices.extend(tickets.TicketKeeper(catalog, tracker, remember, errors).keep())
            except FailsigError as error:
                errors.append(str(error))
        if audience.alerts:
            with store.read() as db:
                sent = get_bookmarks(db, alerts.BOOKMARK)
            due = alerts.alerts_due(catalog, sent, partial(tickets.merged_between, tracker))
            try:
                if webhook and due.alerts:
                    webhook.send(due.alerts)
                notices += [alert.notice for alert in due.alerts]
                if remember:
                    remember(due.bookmarks)
            except FailsigError as error:
                errors.append(str(error))
    return Notified(tuple(notices), tuple(errors))


def _remember(store: Store, bookmarks: Mapping[str, str]) -> None:
    with store.write() as db:
        set_bookmarks(db, bookmarks)
