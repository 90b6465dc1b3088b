"""Puts the data, the styles and the scripts into one HTML file."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Iterable
from functools import cache
from importlib import resources
from itertools import islice

import jinja2
from markupsafe import Markup

from failsig.report.briefing import Briefing
from failsig.report.insights.details import details_of
from failsig.report.outline import outline_of
from failsig.report.page_data import listed_rows, page_json, signature_for_page, tracked_test_for_page
from failsig.report.rows import embedded
from failsig.settings import Settings
from failsig.store import Store

_MOST_DATA_BYTES = 14_000_000
_MOST_DETAILS = 2000
_MOST_TEST_DETAILS, _MOST_TEST_DETAIL_BYTES = 1000, 1_000_000
_MOST_VARIANTS = 40
_SCRIPTS = "dom words charts rows view search overview list corrections signature tests health app"
# What fits a phone's line in a browser's default font.
_UNBROKEN = re.compile(r"\S{1,24}(?:\s+|$)|\S{8,23}[^\w\s]|\S{1,24}|\s+")


def render_report(briefing: Briefing, store: Store, settings: Settings) -> str:
    catalog, rows = briefing.catalog, listed_rows(briefing)
    data, names = page_json(briefing, rows), islice(rows.tests, _MOST_TEST_DETAILS)
    tests = _object(
        ((n, tracked_test_for_page(catalog, catalog.listed_tests[n])) for n in names), _MOST_TEST_DETAIL_BYTES
    )
    details = details_of(catalog, list(islice(rows.signatures, _MOST_DETAILS)), store, settings)
    entries = ((detail.signature.id, signature_for_page(catalog, detail, _MOST_VARIANTS)) for detail in details)
    signatures = _object(entries, _MOST_DATA_BYTES - len(data) - len(tests))
    return render_page(briefing, data, b'{"signatures":%b,"tests":%b}' % (signatures, tests))


def render_page(briefing: Briefing, data: bytes, details: bytes = b"{}") -> str:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["breakable"] = lambda text: Markup("<wbr>").join(_UNBROKEN.findall(text))
    return environment.from_string(_asset("page.html")).render(
        briefing=briefing,
        parts=outline_of(briefing),
        policy=content_policy(),
        style=_asset("style.css"),
        script=_script(),
        data=data.decode(),
        details=details.decode(),
    )


def _object(entries: Iterable[tuple[str, object]], room: int) -> bytes:
    """A JSON object of as many as fit."""
    kept = []
    for key, value in entries:
        entry = b"%b:%b" % (embedded(key), embedded(value))
        if (room := room - len(entry) - 1) < 0:
            break
        kept.append(entry)
    return b"{%b}" % b",".join(kept)


@cache
def content_policy() -> str:
    """The browser runs this page's own script and style, and nothing that a log could smuggle in."""
    script, style = (
        base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in (_script(), _asset("style.css"))
    )
    return (
        f"default-src 'none'; script-src 'sha256-{script}'; style-src 'sha256-{style}'; img-src data:; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'"
    )


def _script() -> str:
    return '"use strict";\n' + "\n".join(_asset(f"{name}.js") for name in _SCRIPTS.split())


@cache
def _asset(name: str) -> str:
    return (resources.files("failsig.report") / "assets" / name).read_text(encoding="utf-8")
