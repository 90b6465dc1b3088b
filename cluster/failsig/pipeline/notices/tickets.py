"""Keeps one issue for each costly signature. The tracker is the record of which exist, since a store can be lost."""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import NamedTuple

from failsig.errors import FailsigError
from failsig.pipeline.notices.records import Notice, NoticeKind
from failsig.providers.interface import Issue, MergedChange, Tracker
from failsig.providers.transport import RemoteError
from failsig.report.insights.catalog import Catalog
from failsig.report.insights.details import details_of
from failsig.report.insights.overview import priorities
from failsig.report.insights.records import Signature, SignatureDetail
from failsig.report.scores.escaping import markdown_text
from failsig.store.results import TICKET_BOOKMARK
from failsig.support.plurals import counted

_START, _END = "<!-- failsig ticket", "<!-- end of failsig ticket -->"
_BLOCK = re.compile(rf"{_START}(?P<fields>(?: \w+=[\w,:+.-]*)+) -->(?:.*{_END})?", re.DOTALL)
_HANDLE = re.compile(r"@\w[\w.-]*(?:/[\w.-]+)*", re.ASCII)
_EVERYONE = "@all"
_KEPT_CAUSES = 50
"""The commonest ones. They take under a kilobyte of the issue."""

logger = logging.getLogger("failsig")


class Marker(NamedTuple):
    """A hidden comment in the issue's body, with all that is needed to know the issue again."""

    signature: str
    causes: tuple[str, ...]
    """Digests of its errors, which unlike its id come out the same in a store that is built anew."""
    opened: str
    """The day, in UTC."""
    last_failed: str
    fixed: bool = False
    """failsig closed the issue after that failure."""


class Ticket(NamedTuple):
    issue: Issue
    marker: Marker


class TicketKeeper:
    """With `remember` set to None, nothing is written."""

    def __init__(
        self,
        catalog: Catalog,
        tracker: Tracker,
        remember: Callable[[Mapping[str, str]], None] | None,
        errors: list[str],
    ) -> None:
        self._catalog, self._tracker = catalog, tracker
        self._remember, self._errors = remember, errors
        self._settings = catalog.settings.notify
        self._today = datetime.now(UTC).date().isoformat()

    def keep(self) -> Iterator[Notice]:
        issues = sorted(self._tracker.issues(self._settings.ticket_label), key=lambda issue: issue.number)
        tickets = [Ticket(issue, marker) for issue in issues if (marker := _marker_in(issue.body))]
        by_signature: dict[str, list[Ticket]] = {}
        covered: set[str] = set()
        for ticket in tickets:
            covered.update(own := self._signatures_of(ticket.marker))
            if own:
                by_signature.setdefault(own[0], []).append(ticket)
        for detail in details_of(self._catalog, list(by_signature)):
            # An open one is where people are working.
            kept, *doubles = sorted(by_signature[detail.signature.id], key=lambda ticket: not ticket.issue.open)
            with self._going_on():
                yield from self._maintain(kept, detail)
            for double in doubles:
                with self._going_on():
                    yield from self._close_double(double.issue, kept.issue, detail.signature)
        wanted = [key for key in self._costly() if key not in covered]
        room = max(self._settings.max_new_tickets - sum(t.marker.opened == self._today for t in tickets), 0)
        yield from map(self._open, details_of(self._catalog, wanted[:room]))
        if waiting := len(wanted[room:]):
            logger.info("%s must wait for another day, by notify.max_new_tickets.", counted(waiting, "ticket"))

    def _signatures_of(self, marker: Marker) -> list[str]:
        """Today's, likeliest first. A store that was built anew may have other ids, and group the errors otherwise."""
        catalog = self._catalog
        key = catalog.snapshot.reviews.aliases.get(marker.signature, marker.signature)
        if key in catalog.members:
            return [key] if catalog.signature(key).failures else []
        causes = set(marker.causes)
        return [s.id for s in catalog.ranked if any(member.cause in causes for member in catalog.members[s.id])]

    def _costly(self) -> list[str]:
        """One that has a ticket already, a reviewer's or one that the tracker no longer lists, gets no other."""
        return [s.id for s in priorities(self._catalog) if s.changes >= self._settings.min_changes and not s.ticket]

    def _text(self, detail: SignatureDetail) -> str:
        """Only the provider knows which PRs the onset's commits came from."""
        merged = merged_between(self._tracker, detail.onset.before, detail.onset.latest) if detail.onset else ()
        lines = [f"- PR {change.number}: {markdown_text(change.title)}" for change in merged]
        return (
            "\n".join([detail.ticket_text, "", "Merged around its onset:", "", *lines]) if lines else detail.ticket_text
        )

    def _open(self, detail: SignatureDetail) -> Notice:
        signature, label, url = detail.signature, self._settings.ticket_label, ""
        body = _body_with("", self._marker(signature, self._today), self._text(detail), signature.owners)
        if self._remember:
            issue = self._tracker.open_issue(detail.ticket_title, body, [label])
            self._remember({TICKET_BOOKMARK + signature.id: (url := issue.url)})
            if label.lower() not in map(str.lower, issue.labels):
                raise FailsigError(
                    f"{url} was opened without the label {label!r}, by which failsig finds its issues. "
                    "Add it, and use a token that may set labels"
                )
        return Notice(NoticeKind.OPENED, detail.ticket_title, body, url, (signature.id,))

    def _maintain(self, ticket: Ticket, detail: SignatureDetail) -> Iterator[Notice]:
        (issue, marker), signature = ticket, detail.signature
        if self._remember and not signature.ticket:
            self._remember({TICKET_BOOKMARK + signature.id: issue.url})
        now = self._marker(signature, marker.opened)
        # Whoever reopens a fixed one is not overruled, until it has failed and been fixed once more.
        now = now._replace(fixed=marker.fixed and now.last_failed <= marker.last_failed)
        kind, comment, day = NoticeKind.UPDATED, "", now.last_failed[:10]
        if not issue.open:
            if signature.fixed or not ((marker.fixed and not now.fixed) or self._has_spread(signature, issue)):
                return
            kind, comment = NoticeKind.REOPENED, f"This is back. It last failed on {day}."
        elif signature.fixed and not now.fixed:
            kind, now = NoticeKind.CLOSED, now._replace(fixed=True)
            comment = f"Fixed: since its last failure on {day}, there were enough passes for its old rate."
        elif now == marker and _call_to(signature.owners) in issue.body:
            return
        body = _body_with(issue.body, now, self._text(detail), signature.owners)
        if self._remember:
            self._tracker.edit_issue(issue.number, body=body, open=kind == NoticeKind.REOPENED if comment else None)
        yield Notice(kind, issue.title, body, issue.url, (signature.id,))
        if self._remember and comment:
            self._tracker.comment_on_issue(issue.number, comment)

    def _has_spread(self, signature: Signature, closed: Issue) -> bool:
        """After a person's fix, branches that lack it go on failing for a while. So trunk must fail, or many must."""
        after = closed.closed_at.timestamp() if closed.closed_at else math.inf
        later = [job for job in self._catalog.sightings_of(signature).jobs if job.time > after]
        changes = len({job.change for job in later})
        return bool(later) and (any(job.trunk for job in later) or changes >= self._settings.min_changes)

    def _close_double(self, double: Issue, kept: Issue, signature: Signature) -> Iterator[Notice]:
        if double.open:
            comment = f"This turned out to have the same cause as #{kept.number}, where it is kept from now on."
            if self._remember:
                self._tracker.edit_issue(double.number, open=False)
                self._tracker.comment_on_issue(double.number, comment)
            yield Notice(NoticeKind.CLOSED, double.title, comment, double.url, (signature.id,))

    def _marker(self, signature: Signature, opened: str) -> Marker:
        causes = list(dict.fromkeys(member.cause for member in self._catalog.members[signature.id]))[:_KEPT_CAUSES]
        # Such texts compare as the times do.
        last_failed = f"{signature.last_seen:%Y-%m-%dT%H:%M:%S}" if signature.last_seen else ""
        return Marker(signature.id, tuple(sorted(causes)), opened, last_failed)

    @contextmanager
    def _going_on(self) -> Iterator[None]:
        """One issue that is locked must not hold up the others."""
        try:
            yield
        except RemoteError as error:
            self._errors.append(str(error))


def merged_between(tracker: Tracker | None, good: str, bad: str) -> Sequence[MergedChange]:
    try:
        return tracker.pull_requests_between(good, bad) if tracker and good and bad else ()
    except FailsigError as error:
        logger.warning("The PRs between two commits are not named: %s", error)
        return ()


def _marker_in(body: str) -> Marker | None:
    if not (block := _BLOCK.search(body)):
        return None
    fields = dict(field.split("=") for field in block["fields"].split())
    causes = tuple(filter(None, fields.get("causes", "").split(",")))
    signature, opened, last_failed = (fields.get(name, "") for name in ("signature", "opened", "last_failed"))
    return Marker(signature, causes, opened, last_failed, "fixed" in fields)


def _call_to(owners: Sequence[str]) -> str:
    """A sentence that mentions them. An e-mail address cannot be mentioned."""
    handles = [owner for owner in owners if _HANDLE.fullmatch(owner) and owner != _EVERYONE]
    return f"For {' '.join(handles)}." if handles else ""


def _body_with(body: str, marker: Marker, text: str, owners: Sequence[str]) -> str:
    """What people wrote above and below the block stays."""
    fields = marker._asdict() | {"causes": ",".join(marker.causes)}
    spelled = " ".join(f"{name}={value}" for name, value in fields.items() if value)
    paragraphs = (
        f"{_START} {spelled} -->",
        text,
        _call_to(owners),
        "failsig rewrites this text, closes the issue when the failure is fixed, and reopens it if it comes back.",
        _END,
    )
    block = "\n\n".join(filter(None, paragraphs))
    old = _BLOCK.search(body)
    return body[: old.start()] + block + body[old.end() :] if old else block
