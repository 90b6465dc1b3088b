"""What the page's scripts read, as JSON, cut to fit the file's size."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest
from typing import Any

import orjson

from failsig.history.timeline import seconds
from failsig.insights.as_json import detail_to_json
from failsig.insights.catalog import EPOCH, Catalog
from failsig.insights.overview import PRIORITY_DAYS
from failsig.insights.records import Signature, SignatureDetail
from failsig.insights.wording import VARYING
from failsig.output.escaping import shorten
from failsig.report.briefing import Briefing

MOST_ROWS = 20_000
MOST_ROW_BYTES = 10_000_000
NEWS_SHOWN = 5
_MOST_ON_TRUNK = 200
_MOST_GENERIC_ROWS = 100
_MOST_JOB_NAMES = 40
_MOST_TESTS = 8
_LONGEST_TEXT = 400
_LONGEST_NAME = 150
_EPOCH_DAY = EPOCH.toordinal()

# Rows are arrays: with 20,000 of them, the keys would weigh more than the values.
_COLUMNS = (
    *("id", "title", "template", "otherText", "jobNames", "oldIds", "generic", "trend", "news", "failures", "runs"),
    *("changes", "prs", "authors", "jobs", "runners", "minutes", "first", "last", "commit", "daily", "concentration"),
    *("verdict", "reviewed", "flaky", "ticket"),
)


def embedded(value: object) -> bytes:
    """JSON that cannot end the script element around it."""
    return orjson.dumps(value).replace(b"<", rb"\u003c")


def by_importance(briefing: Briefing) -> Iterator[Signature]:
    """The order in which signatures get room: what the front pages name, the top of both rankings, then the rest."""
    catalog = briefing.catalog
    recurring = [signature for signature in catalog.ranked if signature.recurring and not signature.generic]
    one_offs = [signature for signature in catalog.ranked if not signature.recurring and not signature.generic]
    one_offs.sort(key=lambda signature: -seconds(signature.last_seen))
    generic = [signature for signature in catalog.ranked if signature.generic]
    rankings = zip_longest(recurring, sorted(recurring, key=lambda s: -s.minutes), chain(*briefing.news.values()))
    ordered = chain(
        *(found[:NEWS_SHOWN] for found in briefing.news.values()),
        briefing.on_trunk[:_MOST_ON_TRUNK],
        (signature for signature, _ in briefing.priorities + briefing.queue),
        (catalog.signatures[escape.signature] for escape in briefing.escapes),
        generic[:_MOST_GENERIC_ROWS],
        chain.from_iterable(rankings),
        one_offs,
        generic,
    )
    return iter({signature.id: signature for signature in ordered if signature}.values())


class Rows:
    """The list of signatures. Job names are kept once, and rows point to them."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._old_ids: dict[str, list[str]] = {}
        for old, today in catalog.snapshot.reviews.aliases.items():
            self._old_ids.setdefault(today, []).append(old)
        self._name_bytes = 0
        self.job_names: dict[str, int] = {}
        self.kept: dict[str, bytes] = {}

    def fill(self, signatures: Iterable[Signature]) -> None:
        size = 0
        for signature in islice(signatures, MOST_ROWS):
            row = embedded(self.row(signature))
            size += len(row) + 1
            if size + self._name_bytes > MOST_ROW_BYTES:
                return
            self.kept[signature.id] = row

    def row(self, s: Signature) -> list[object]:
        catalog = self._catalog
        tests = dict.fromkeys(member.test for member in catalog.members[s.id][:_MOST_TESTS])
        review = catalog.snapshot.reviews.signatures.get(s.id)
        other = " ".join([*(test for test in tests if test not in s.title), review.note if review else ""]).strip()
        names = islice(dict.fromkeys([run.family for run in catalog.sightings[s.id]]), _MOST_JOB_NAMES)
        daily = [number for day, count in s.daily.items() for number in (day.toordinal() - _EPOCH_DAY, count)]
        return [
            *(s.id, s.title, "" if s.template in s.title else shorten(s.template, _LONGEST_TEXT)),
            *(other[: 2 * _LONGEST_TEXT], [self._number(name) for name in names], self._old_ids.get(s.id, ())),
            *(int(s.generic), s.trend, catalog.news.get(s.id), s.failures, s.runs, s.changes, s.prs, s.authors),
            *(s.jobs, s.runners, s.minutes, int(seconds(s.first_seen)), int(seconds(s.last_seen))),
            *(s.first_commit[:10], daily, [shorten(text, _LONGEST_TEXT) for text in s.concentration]),
            *(s.verdict, int(s.reviewed), s.p_flaky, s.ticket),
        ]

    def _number(self, name: str) -> int:
        name = name[:_LONGEST_NAME]
        if name not in self.job_names:
            self.job_names[name] = len(self.job_names)
            self._name_bytes += len(embedded(name)) + 1
        return self.job_names[name]


def page_json(briefing: Briefing, rows: Rows, *, live: bool) -> bytes:
    catalog, kept = briefing.catalog, rows.kept
    news = {
        str(trend): {
            "count": len(found),
            "oneOffs": sum(not signature.recurring for signature in found),
            "ids": [signature.id for signature in found[:NEWS_SHOWN]],
        }
        for trend, found in briefing.news.items()
    }
    return embedded(
        {
            "live": live,
            "scope": briefing.scope,
            "since": briefing.since,
            "newest": catalog.snapshot.newest,
            "signatures": len(catalog.ranked),
            "unclustered": catalog.unclustered,
            "varying": VARYING.pattern,
            "news": news,
            "onTrunk": [signature.id for signature in briefing.on_trunk],
            "shortHistory": not catalog.denominators.until(catalog.last_run),
            "priorityDays": PRIORITY_DAYS,
            "priorities": [(signature.id, lately) for signature, lately in briefing.priorities],
            "periods": briefing.periods and briefing.periods._asdict(),
            "losses": briefing.losses and briefing.losses._asdict(),
            "queue": [(signature.id, jobs) for signature, jobs in briefing.queue],
            "coverage": briefing.coverage._asdict(),
            "escapes": [escape._asdict() for escape in briefing.escapes],
            "evaluation": briefing.evaluation,
            "training": catalog.findings.training,
            "jobNames": list(rows.job_names),
            "columns": _COLUMNS,
            "rows": orjson.Fragment(b"[%b]" % b",".join(kept[s.id] for s in catalog.ranked if s.id in kept)),
        }
    )


def detail_for_page(detail: SignatureDetail, most_variants: int) -> dict[str, Any]:
    """Without what its row holds."""
    plain = detail_to_json(detail)
    plain.update(template=plain.pop("signature")["template"], variant_count=len(detail.variants))
    del plain["variants"][most_variants:]
    return plain
