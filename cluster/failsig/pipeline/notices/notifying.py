"""`failsig notify` from start to end."""

from __future__ import annotations

import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial

from failsig.errors import FailsigError, InputError
from failsig.inputs.environment import current_job
from failsig.pipeline.notices import alerts, tickets
from failsig.pipeline.notices.records import Notice, Notified
from failsig.pipeline.notices.webhook import Webhook
from failsig.providers.connecting import connect
from failsig.providers.interface import MergedChange, Tracker
from failsig.report.insights.catalog import Catalog
from failsig.report.insights.details import details_of
from failsig.report.insights.records import Outage
from failsig.store import Store
from failsig.store.jobs import get_bookmarks, set_bookmarks

logger = logging.getLogger("failsig")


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


def notify(store: Store, catalog: Catalog, audience: Audience) -> Notified:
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
    details = partial(details_of, catalog, store=store, settings=catalog.settings)
    remember = None if audience.dry_run else partial(_remember, store)
    with ExitStack() as stack:
        tracker = None
        if project:
            name = audience.provider or ("gitlab" if os.environ.get("GITLAB_CI") else "github")
            provider = stack.enter_context(connect(name, project, catalog.settings, audience.api_url))
            tracker = provider.tracker(to_write=audience.tickets and not audience.dry_run)
        if audience.tickets and tracker:
            try:
                notices.extend(tickets.TicketKeeper(catalog, details, tracker, remember, errors).keep(project))
            except FailsigError as error:
                errors.append(str(error))
        if audience.alerts:
            with store.read() as db:
                sent = get_bookmarks(db, alerts.BOOKMARK)
            due = alerts.alerts_due(catalog, details, sent, partial(_suspects, tracker, project, catalog))
            try:
                if webhook and due.alerts:
                    webhook.send(due.alerts)
                notices += [alert.notice for alert in due.alerts]
                if remember:
                    remember(due.bookmarks)
            except FailsigError as error:
                errors.append(str(error))
    return Notified(tuple(notices), tuple(errors))


def _suspects(tracker: Tracker | None, project: str, catalog: Catalog, outage: Outage) -> Sequence[MergedChange]:
    good, bad = outage.last_good, outage.first_bad.commit
    if not (tracker and good and bad and tickets.is_of(outage.repo, project, catalog)):
        return ()
    try:
        return tracker.pull_requests_between(good, bad)
    except FailsigError as error:
        logger.warning("The alert names no PRs: %s", error)
        return ()


def _remember(store: Store, bookmarks: Mapping[str, str]) -> None:
    with store.write() as db:
        set_bookmarks(db, bookmarks)
