"""What the page's scripts read, as JSON. Rows are arrays: with 10,000, the keys would weigh more than the values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain, islice, zip_longest

import orjson

from failsig.history.jobs import moment, seconds
from failsig.report.digest import MOST_OF_EACH
from failsig.report.insights.catalog import PRIORITY_DAYS, Catalog, Key, TestKey
from failsig.report.insights.overview import Overview
from failsig.report.insights.records import Cost, Signature, SignatureDetail, TrackedTest
from failsig.report.insights.sightings import EPOCH
from failsig.report.insights.word_search import LEAST_SHARE, LONGEST_TEXT, UNFIXED
from failsig.report.insights.wording import PACKAGE, VARYING
from failsig.report.scores.escaping import shorten
from failsig.signatures.corrections import Correction

_PERIOD_DAYS = (7, 30, 90)
_SHARED_COLUMNS = (
    *("state", "reason", "owners", "ticket", "expires", *Cost._fields, "costs", "first", "last", "daily", "commit"),
)
_COLUMNS = (
    *("id", "title", "template", "note", "variants", "jobNames", "oldIds", "generic", "recurring", "trend", "news"),
    *("authors", "jobs", "runners", "concentration", "verdict", "label", "reviewed", "overridden", "flaky"),
    "together",
    *_SHARED_COLUMNS,
)
_TEST_COLUMNS = (
    *("name", "repo", "retried", "causes", "file", "source", "quarantined", "returned", "news", *_SHARED_COLUMNS),
)
_AS_THEY_ARE = (
    *("jobs", "runners", "first", "latest", "examples", "related", "merged_from", "split_from", "split_into"),
    *("ticket_text", "review_notes", "category_in_words", "onset", "improvement", "together", "commands"),
)
_MOST_ROWS, _MOST_ROW_BYTES = 10_000, 9_000_000
_MOST_TEST_BYTES = 2_000_000
_MOST_JOB_NAMES = 40
_MOST_PHRASINGS = 200
_MOST_CAUSES = 20
_MOST_TOGETHER = 3
_MOST_ON_TRUNK = 200
_MOST_OUTAGES = 20
_MOST_GENERIC_ROWS = 100
_MOST_TESTS_OF_A_SIGNATURE = 20
_EPOCH_DAY = EPOCH.toordinal()


def embedded(value: object) -> bytes:
    """JSON that cannot end the script element around it."""
    return orjson.dumps(value).replace(b"<", rb"\u003c")


class Rows:
    """Texts that rows may share, such as job names and errors, are kept once, and rows point to them."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._starts = [*map(catalog.start_of, _PERIOD_DAYS), catalog.last_run + 1]
        self._old_ids = defaultdict(list)
        for old, today in catalog.snapshot.reviews.aliases.items():
            self._old_ids[today].append(old)
        self._text_bytes = 0
        self.texts: dict[str, int] = {}
        self.signatures: dict[str, bytes] = {}
        self.tests: dict[TestKey, bytes] = {}

    def fill(self, overview: Overview) -> Rows:
        signatures = map(self._catalog.signature, islice(_by_importance(overview), _MOST_ROWS))
        self.signatures = self._as_many_as_fit(((s.id, self.of_signature(s)) for s in signatures), _MOST_ROW_BYTES)
        rows = ((test.key, self.of_test(test)) for test in self._catalog.listed_tests.values())
        self.tests = self._as_many_as_fit(rows, _MOST_TEST_BYTES)
        return self

    def of_signature(self, s: Signature) -> list[object]:
        catalog, decisions, number = self._catalog, self._catalog.decisions, self._number
        names = islice(dict.fromkeys([job.family for job in catalog.sightings_of(s).jobs]), _MOST_JOB_NAMES)
        variants = [
            (number(test), number(message), number(example), seen)
            for test, message, example, seen in catalog.phrasings_of(s.id)[:_MOST_PHRASINGS]
        ]
        return [
            *(s.id, s.title, number(s.template), decisions.review_of(s.id).note, variants),
            *(list(map(number, names)), self._old_ids.get(s.id, ()), int(s.generic), int(s.recurring), s.trend),
            *(catalog.news_of(s.id), s.authors, s.jobs, s.runners),
            *([shorten(text, LONGEST_TEXT) for text in s.concentration], s.verdict),
            *(decisions.verdict_on(s.id, catalog.today), int(s.reviewed), int(s.id in decisions.overrides)),
            *(s.p_flaky, catalog.together.get(s.id, ())[:_MOST_TOGETHER], *self._shared(s)),
        ]

    def of_test(self, t: TrackedTest) -> list[object]:
        return [
            *(t.name, t.repo, t.passed_on_retry, list(t.causes.items())[:_MOST_CAUSES], t.file, t.source_url),
            *(int(t.quarantined), int(t.returned), t.news, *self._shared(t)),
        ]

    def _shared(self, own: Signature | TrackedTest) -> tuple[object, ...]:
        first, last, seen = seconds(own.first_seen), seconds(own.last_seen), self._catalog.sightings_of(own)
        # 0 where none of it lies in the period, and null where all of it does.
        costs = [
            0 if last < start else None if first >= start else tuple(seen.cost(self._catalog.statuses, start))
            for start in self._starts
        ]
        daily = [number for day, count in own.daily.items() for number in (day.toordinal() - _EPOCH_DAY, count)]
        commit = (seen.since(1) or seen.jobs)[0].sha[:10] if seen.jobs else ""
        totals = (own.changes, own.prs, own.failures, own.runs, own.minutes)
        standing = own.state, own.reason, own.owners, own.ticket, own.expires
        return *standing, *totals, costs, int(first), int(last), daily, commit

    def _as_many_as_fit(self, rows: Iterable[tuple[Key, list[object]]], room: int) -> dict[Key, bytes]:
        kept, room = {}, room + self._text_bytes
        for key, values in rows:
            row = embedded(values)
            room -= len(row) + 1
            if room < self._text_bytes:
                break
            kept[key] = row
        return kept

    def _number(self, text: str) -> int:
        text = text[:LONGEST_TEXT]
        if text not in self.texts:
            self.texts[text] = len(self.texts)
            self._text_bytes += len(embedded(text)) + 1
        return self.texts[text]


def _by_importance(overview: Overview) -> Iterator[str]:
    """The order in which signatures get room: what the front pages name, the top of both rankings, then the rest."""
    catalog = overview.catalog
    ranking, recurring = catalog.ranking, catalog.recurring
    one_offs = [key for key, reach in ranking.items() if reach.changes < 2 and key not in catalog.generic]
    one_offs.sort(key=lambda key: -catalog.sightings[key].jobs[-1].as_of)
    generic = [key for key in ranking if key in catalog.generic]
    costliest = sorted(recurring, key=lambda key: -ranking[key].minutes)
    ordered = chain(
        *(keys[:MOST_OF_EACH] for keys in overview.news.values()),
        overview.on_trunk[:_MOST_ON_TRUNK],
        (signature.id for signature in overview.priorities),
        (signature.id for signature, _ in overview.queue),
        (escape.signature for escape in overview.escapes),
        generic[:_MOST_GENERIC_ROWS],
        *zip_longest(recurring, costliest, chain(*overview.news.values())),
        one_offs,
        generic,
    )
    return filter(None, dict.fromkeys(ordered))


def page_json(overview: Overview, rows: Rows, live: bool) -> bytes:
    catalog, kept, trunk = overview.catalog, rows.signatures, overview.catalog.trunk
    owners = chain(*map(catalog.owners_of, catalog.ranking), *(test.owners for test in catalog.listed_tests.values()))
    decided = (seconds(done.undone_at or done.time) for done in catalog.snapshot.reviews.corrections)
    return embedded(
        {
            "live": live,
            "version": catalog.version if live else "",
            "lastDecision": moment(max(decided, default=1)) if live else None,
            "repo": catalog.repo,
            "scope": overview.scope,
            "since": overview.since,
            "until": overview.until,
            "newest": catalog.newest,
            "signatures": len(catalog.ranking),
            "testCount": len({*catalog.test_sightings, *catalog.listed_tests}),
            "unclustered": catalog.unclustered,
            "severalRepos": len(catalog.repos) > 1,
            "hasPasses": catalog.has_passes,
            "shortHistory": catalog.oldest > catalog.last_run,
            "varying": VARYING.pattern,
            "package": PACKAGE.pattern,
            "search": {"unfixed": UNFIXED.pattern, "leastShare": LEAST_SHARE},
            "news": {str(trend): len(found) for trend, found in overview.news.items()},
            "trunk": {
                "state": trunk.state,
                "headline": trunk.headline,
                "latest": trunk.latest,
                "broken": trunk.broken,
                "repaired": [outage for outage in trunk.repaired if not outage.flaky][:_MOST_OUTAGES],
            },
            "onTrunk": overview.on_trunk,
            "owners": sorted(set(owners)),
            "priorityDays": PRIORITY_DAYS,
            "periodDays": _PERIOD_DAYS,
            "periods": overview.periods and overview.periods._asdict(),
            "losses": overview.losses and overview.losses._asdict(),
            "queue": [(signature.id, jobs) for signature, jobs in overview.queue],
            "coverage": overview.coverage._asdict(),
            "escapes": [escape._asdict() for escape in overview.escapes],
            "evaluation": overview.evaluation,
            "training": catalog.results.training,
            "texts": list(rows.texts),
            "costColumns": Cost._fields,
            "columns": _COLUMNS,
            "rows": orjson.Fragment(b"[%b]" % b",".join(kept[key] for key in catalog.ranking if key in kept)),
            "testColumns": _TEST_COLUMNS,
            "tests": orjson.Fragment(b"[%b]" % b",".join(rows.tests.values())),
        }
    )


def signature_for_page(catalog: Catalog, detail: SignatureDetail, most_variants: int) -> dict[str, object]:
    """Without what its row holds."""
    label = catalog.decisions.labels.get(detail.signature.id)
    return {name: getattr(detail, name) for name in _AS_THEY_ARE} | {
        "template": detail.signature.template,
        "label": label and {name: getattr(label, name) for name in ("verdict", "expires", "title", "ticket", "note")},
        "variants": detail.variants[:most_variants],
        "variant_count": len(detail.variants),
        "tests": detail.tests[:_MOST_TESTS_OF_A_SIGNATURE],
        "test_count": len(detail.tests),
        "corrections": list(map(_correction, detail.corrections)),
    }


def tracked_test_for_page(catalog: Catalog, test: TrackedTest) -> dict[str, object]:
    corrections = list(map(_correction, test.corrections))
    return {"latest": test.latest, "weeks": catalog.weeks_of(test), "corrections": corrections}


def _correction(done: Correction) -> dict[str, object]:
    return {name: getattr(done, name) for name in ("number", "time", "author", "summary", "undone_at", "undone_by")}
