"""Puts the data, the styles and the scripts into one HTML page, which is written to a file or served live."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator
from functools import cache
from importlib import resources
from itertools import islice
from pathlib import Path

import jinja2
from markupsafe import Markup

from failsig.errors import InputError
from failsig.report.digest import change_lines, outline_of, render_digest
from failsig.report.insights.catalog import Catalog
from failsig.report.insights.details import detail_of, details_of
from failsig.report.insights.overview import Overview
from failsig.report.page_data import Rows, embedded, page_json, signature_for_page, tracked_test_for_page
from failsig.support.atomic_files import replacing

_DIGEST_SUFFIXES = (".md", ".markdown")
_MOST_DATA_BYTES = 14_000_000
_MOST_DETAILS = 2000
_MOST_TEST_DETAILS, _MOST_TEST_DETAIL_BYTES = 1000, 1_000_000
_MOST_VARIANTS, _MOST_LIVE_VARIANTS = 40, 1000
_SCRIPTS = "elements view search overview list corrections signature tests health app"
# What fits a phone's line in a browser's default font.
_UNBROKEN = re.compile(r"\S{1,24}(?:\s+|$)|\S{8,23}[^\w\s]|\S{1,24}|\s+")


class LivePages:
    """What the service answers to the page's scripts."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog, self.version = catalog, catalog.version

    def html(self) -> str:
        overview = Overview(self._catalog)
        return "".join(_render(overview, page_json(overview, Rows(self._catalog).fill(overview), live=True)))

    def data(self) -> bytes:
        overview = Overview(self._catalog)
        return page_json(overview, Rows(self._catalog).fill(overview), live=True)

    def signature(self, id: str) -> dict[str, object]:
        detail = detail_of(self._catalog, id)
        row = Rows(self._catalog).of_signature(detail.signature)
        return {"row": row, "detail": signature_for_page(self._catalog, detail, _MOST_LIVE_VARIANTS)}

    def test(self, name: str, repo: str | None) -> dict[str, object]:
        catalog = self._catalog
        keys = [(own, name) for own in catalog.repos if repo in (None, own)]
        test = next(filter(None, map(catalog.listed_tests.get, keys)), None)
        if not (test := test or next(filter(None, map(catalog.tests.get, keys)), None)):
            raise InputError(f"the store has no test {name[:200]!r}")
        return {"row": Rows(catalog).of_test(test), "detail": tracked_test_for_page(catalog, test)}


def check_output(output: Path) -> None:
    if str(output) == "-" or (output.exists() and not output.is_file()):
        raise InputError(f"the output must be a file such as report.html or digest.md, not {str(output)!r}")


def write_report(catalog: Catalog, output: Path | None = None) -> tuple[str, ...]:
    """To `output`, in the form that its name asks for; else both forms, into the store. Returns what changed."""
    overview = Overview(catalog)
    for path in [output] if output else [catalog.store.report_path, catalog.store.digest_path]:
        parts = [render_digest(overview)] if path.suffix.lower() in _DIGEST_SUFFIXES else _whole_report(overview)
        with replacing(path) as draft, draft.open("wb") as file:
            file.writelines(part.encode() for part in parts)
    return change_lines(overview)


def _whole_report(overview: Overview) -> Iterator[str]:
    catalog = overview.catalog
    rows = Rows(catalog).fill(overview)
    data, keys = page_json(overview, rows, live=False), islice(rows.tests, _MOST_TEST_DETAILS)
    of_tests = ((" ".join(key), tracked_test_for_page(catalog, catalog.listed_tests[key])) for key in keys)
    tests = _object(of_tests, _MOST_TEST_DETAIL_BYTES)
    details = details_of(catalog, list(islice(rows.signatures, _MOST_DETAILS)))
    entries = ((detail.signature.id, signature_for_page(catalog, detail, _MOST_VARIANTS)) for detail in details)
    signatures = _object(entries, _MOST_DATA_BYTES - len(data) - len(tests))
    return _render(overview, data, b'{"signatures":%b,"tests":%b}' % (signatures, tests))


def _render(overview: Overview, data: bytes, details: bytes = b"{}") -> Iterator[str]:
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["breakable"] = lambda text: Markup("<wbr>").join(_UNBROKEN.findall(text))
    return environment.from_string(_asset("page.html")).generate(
        overview=overview,
        repos=list(filter(None, overview.catalog.repos)),
        parts=outline_of(overview),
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
