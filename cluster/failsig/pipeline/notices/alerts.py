"""Finds what is worth an alert and has not had one, and posts it. No message names more than the webhook's host."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from html import escape
from typing import NamedTuple
from urllib.parse import quote

import httpx

from failsig.errors import InputError
from failsig.history.jobs import DAY
from failsig.pipeline.notices.records import Notice, NoticeKind
from failsig.providers.interface import MergedChange
from failsig.providers.transport import new_client, retried, status_error, talking_to, web_address
from failsig.report.insights.catalog import Catalog
from failsig.report.insights.details import details_of
from failsig.report.insights.records import Outage, SignatureDetail, Trend, rate_of, reach_of
from failsig.report.scores.escaping import shorten, terminal_text

BOOKMARK = "notices/alert/"
_FLAKE_NEWS = {
    Trend.NEW: (NoticeKind.NEW_FLAKE, "New flake"),
    Trend.GROWING: (NoticeKind.GROWING_FLAKE, "Growing flake"),
    Trend.BACK: (NoticeKind.RETURNED_FLAKE, "A flake is back"),
}
_QUIET_DAYS = 14
"""A trend must stay away this long before it is news again, or one on the edge would alert every other night."""
_MOST_LISTED = 5
_LONGEST_QUOTE = 200
ALERT_FORMATS = ("json", "slack")
_SLACK_HOSTS = ("hooks.slack.com", "hooks.slack-gov.com")
_MOST_SHOWN = 10
"""A longer message is not read. Trunk's alerts come first."""


class Alert(NamedTuple):
    kind: NoticeKind
    title: str
    lines: tuple[tuple[str, str], ...]
    """Each with the address that it links to, if any. Like the title, they may quote logs."""
    url: str
    signatures: tuple[str, ...]
    facts: Mapping[str, object]
    """The same, for a program."""

    @property
    def notice(self) -> Notice:
        text = "\n".join(f"{line} {url}".strip() for line, url in self.lines)
        return Notice(self.kind, self.title, text, self.url, self.signatures)


class Due(NamedTuple):
    alerts: list[Alert]
    bookmarks: dict[str, str]
    """To be saved once the alerts are sent. An empty one is deleted."""


def alerts_due(
    catalog: Catalog, sent: Mapping[str, str], merged_between: Callable[[str, str], Sequence[MergedChange]]
) -> Due:
    """`sent` holds the bookmarks: for each thing that was told, when it was last seen to hold."""
    due, now = Due([], {}), catalog.newest
    told = {_current_key(key, catalog) for key in sent}

    def is_news(key: str) -> bool:
        due.bookmarks[key] = str(now)
        return key not in told

    for outage in catalog.trunk.broken:
        key = _trunk_key(outage)
        if (not outage.flaky or key in told) and is_news(key):
            due.alerts.append(_broken(outage, merged_between(outage.last_good, outage.first_bad.commit)))
    for outage in catalog.trunk.repaired:
        # Nobody needs to hear of the end of what they never heard of.
        if (key := _trunk_key(outage)) in told and key not in due.bookmarks:
            due.alerts.append(_repaired(outage))
            due.bookmarks[key] = ""
    flakes = [s for s in catalog.ranked if s.flaky and s.recurring and s.trend in _FLAKE_NEWS]
    untold = [s.id for s in flakes if not s.generic and is_news(f"{BOOKMARK}{s.trend}/{s.id}")]
    due.alerts.extend(map(_flake, details_of(catalog, untold)))
    for key, last_held in sent.items():
        if float(last_held) < now - _QUIET_DAYS * DAY:
            due.bookmarks.setdefault(key, "")
    return due


def _current_key(key: str, catalog: Catalog) -> str:
    """A merge gives a signature another id, and that is no news."""
    start, _, signature = key.rpartition("/")
    return f"{start}/{catalog.snapshot.reviews.aliases.get(signature, signature)}"


def _trunk_key(outage: Outage) -> str:
    return f"{BOOKMARK}trunk/{outage.repo}/{outage.first_bad.commit or outage.first_bad.job_id}"


def _broken(outage: Outage, suspects: Sequence[MergedChange]) -> Alert:
    bad = outage.first_bad
    lines = [(f"Jobs: {_some(outage.jobs)}", bad.url)]
    lines += [(f"Error: {_quote(error)}", "") for error in outage.errors[:_MOST_LISTED]] or [("Cause unknown.", "")]
    lines += [(f"First bad commit: {_quote(bad.commit[:10])}", bad.commit_url)] if bad.commit else []
    lines += [(f"Last good commit: {_quote(outage.last_good[:10]) or 'none is stored'}", outage.compare_url)]
    lines += [(f"PR {change.number}: {_quote(change.title)}", change.url) for change in suspects]
    lines += [("It has failed on one commit so far, so it may yet be a flake.", "")] if outage.commits < 2 else []
    lines += [(f"That commit may not be the cause, since {outage.doubt}.", "")] if outage.doubt else []
    facts = _outage_facts(outage) | {
        "pull_requests": [{"number": change.number, "title": change.title, "url": change.url} for change in suspects]
    }
    title = f"Trunk is broken{_where(outage)}"
    return Alert(NoticeKind.TRUNK_BROKEN, title, (*lines, *_owners(outage.owners)), bad.url, outage.signatures, facts)


def _repaired(outage: Outage) -> Alert:
    assert outage.repair
    repair, bad = outage.repair, outage.first_bad
    red, green = _quote(bad.commit[:10]), _quote(repair.commit[:10])
    how = f"It broke with {red}, and passes with {green}." if red != green else f"It passed on a rerun of {red}."
    lines = ((f"Jobs: {_some(outage.jobs)}", repair.url), (how, repair.commit_url))
    facts = _outage_facts(outage) | {"repaired_by": repair.commit}
    title = f"Trunk is repaired{_where(outage)}"
    return Alert(NoticeKind.TRUNK_REPAIRED, title, lines, repair.url, outage.signatures, facts)


def _flake(detail: SignatureDetail) -> Alert:
    signature = detail.signature
    (kind, words), url = _FLAKE_NEWS[signature.trend], detail.latest[0].url if detail.latest else ""
    lines = [(f"Signature {signature.id}: {rate_of(signature)}, on {reach_of(signature)}", url)]
    lines += [(f"It rose {_quote(detail.onset.in_words)}", detail.onset.compare_url)] if detail.onset else []
    lines += [(f"Ticket: {_quote(signature.ticket)}", signature.ticket)] if signature.ticket else []
    facts = {name: getattr(signature, name) for name in ("failures", "runs", "changes", "owners", "ticket")}
    title = f"{words}: {_quote(detail.ticket_title.partition(': ')[2])}"
    return Alert(kind, title, (*lines, *_owners(signature.owners)), url, (signature.id,), facts)


def _outage_facts(outage: Outage) -> dict[str, object]:
    facts = {name: getattr(outage, name) for name in ("repo", "jobs", "errors", "owners", "commits", "last_good")}
    return facts | {"first_bad": outage.first_bad.commit}


def _where(outage: Outage) -> str:
    return f" in {_quote(outage.repo)}" if outage.repo else ""


def _owners(owners: Sequence[str]) -> Iterator[tuple[str, str]]:
    if owners:
        yield f"Owners: {_some(owners)}", ""


def _some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(map(_quote, names[:_MOST_LISTED])) + more


def _quote(text: str) -> str:
    return shorten(terminal_text(text), _LONGEST_QUOTE)


class Webhook:
    def __init__(self, address: str, form: str | None) -> None:
        if not (url := web_address(address.strip())):
            raise InputError("alerts need the webhook's http or https address in FAILSIG_ALERT_URL")
        if form not in (None, *ALERT_FORMATS):
            raise InputError(f"the alert format must be one of {', '.join(ALERT_FORMATS)}, not {form!r}")
        self._url, self._slack = url, form == "slack" if form else url.host in _SLACK_HOSTS

    def send(self, alerts: Sequence[Alert]) -> None:
        """All in one request, which is repeated if it fails: an alert that comes twice is better than none."""
        payload = _for_slack(alerts) if self._slack else {"alerts": list(map(_for_a_program, alerts))}
        with new_client() as client:
            retried(lambda: self._post(client, payload))

    def _post(self, client: httpx.Client, payload: object) -> None:
        with talking_to(self._url):
            answer = client.post(self._url, json=payload)
        if not answer.is_success:
            raise status_error(answer.status_code, f"the webhook at {self._url.host} answered {answer.status_code}")


def _for_a_program(alert: Alert) -> dict[str, object]:
    return vars(alert.notice) | dict(alert.facts)


def _for_slack(alerts: Sequence[Alert]) -> dict[str, object]:
    """Blocks of plain text, in which Slack reads no mention, link or markup that a log may hold."""
    blocks: list[object] = []
    for alert in alerts[:_MOST_SHOWN]:
        parts = [{"type": "text", "text": alert.title, "style": {"bold": True}}]
        for line, url in alert.lines:
            parts.append({"type": "text", "text": f"\n{line} "})
            if web_address(url):
                parts.append({"type": "link", "text": "(open)", "url": quote(url, safe="%/:?&=#+,;@~")})
        blocks.append({"type": "rich_text", "elements": [{"type": "rich_text_section", "elements": parts}]})
    if more := len(alerts[_MOST_SHOWN:]):
        blocks.append({"type": "section", "text": {"type": "plain_text", "text": f"The report has {more:,} more."}})
    # This line is what a notification shows.
    summary = "; ".join(dict.fromkeys(alert.title.partition(": ")[0] for alert in alerts))
    return {"text": escape(summary, quote=False), "blocks": blocks, "unfurl_links": False}
