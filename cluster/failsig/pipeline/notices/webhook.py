"""Posts alerts to a webhook. Its address is a secret, so no message holds more of it than the host."""

from collections.abc import Sequence
from html import escape
from urllib.parse import quote

import httpx

from failsig.errors import InputError
from failsig.pipeline.notices.alerts import Alert
from failsig.providers.transport import new_client, retried, status_error, talking_to, web_address

ALERT_FORMATS = ("json", "slack")
_SLACK_HOSTS = ("hooks.slack.com", "hooks.slack-gov.com")
_MOST_SHOWN = 10
"""A longer message is not read. Trunk's alerts come first."""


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
