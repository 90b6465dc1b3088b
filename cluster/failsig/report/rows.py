"""Signatures and tests as the page's rows. They are arrays: with 10,000, the keys would weigh more than the values."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import islice

import orjson

from failsig.history.timeline import seconds
from failsig.report.insights.catalog import Catalog
from failsig.report.insights.records import Signature, TrackedTest
from failsig.report.insights.track import EPOCH, Track
from failsig.report.insights.word_search import LONGEST_TEXT, phrasings_of
from failsig.report.scores.escaping import shorten

PERIOD_DAYS = (7, 30, 90)
_SHARED_COLUMNS = ("changes", "prs", "failures", "runs", "minutes", "costs", "first", "last", "daily", "commit")
COLUMNS = (
    *("id", "title", "template", "note", "variants", "jobNames", "oldIds", "generic", "recurring", "trend", "fixed"),
    *("news", "authors", "jobs", "runners", "concentration", "verdict", "reviewed", "overridden", "expires", "flaky"),
    *("owners", "ticket", *_SHARED_COLUMNS),
)
TEST_COLUMNS = (
    *("name", "state", "reason", "retried", "causes", "file", "source", "quarantined", "returned", "news"),
    *("owners", "ticket", *_SHARED_COLUMNS),
)
_MOST_ROWS, _MOST_ROW_BYTES = 10_000, 9_000_000
_MOST_TEST_BYTES = 2_000_000
_MOST_JOB_NAMES = 40
_MOST_PHRASINGS = 200
_MOST_CAUSES = 20
_EPOCH_DAY = EPOCH.toordinal()


def embedded(value: object) -> bytes:
    """JSON that cannot end the script element around it."""
    return orjson.dumps(value).replace(b"<", rb"\u003c")


class Rows:
    """Texts that rows may share, such as job names and errors, are kept once, and rows point to them."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._starts = list(map(catalog.start_of, PERIOD_DAYS))
        self._old_ids = defaultdict(list)
        for old, today in catalog.snapshot.reviews.aliases.items():
            self._old_ids[today].append(old)
        self._text_bytes = 0
        self.texts: dict[str, int] = {}
        self.signatures: dict[str, bytes] = {}
        self.tests: dict[str, bytes] = {}

    def fill(self, signatures: Iterable[Signature]) -> None:
        rows = ((signature.id, self.of_signature(signature)) for signature in islice(signatures, _MOST_ROWS))
        self.signatures = self._as_many_as_fit(rows, _MOST_ROW_BYTES)
        rows = ((test.name, self.of_test(test)) for test in self._catalog.listed_tests.values())
        self.tests = self._as_many_as_fit(rows, _MOST_TEST_BYTES)

    def of_signature(self, s: Signature) -> list[object]:
        catalog, track, number = self._catalog, self._catalog.tracks[s.id], self._number
        names = islice(dict.fromkeys([hit.run.family for hit in track]), _MOST_JOB_NAMES)
        variants = [
            (number(test), number(message), number(example), seen)
            for test, message, example, seen in phrasings_of(catalog, s.id)[:_MOST_PHRASINGS]
        ]
        return [
            *(s.id, s.title, number(s.template), catalog.rulebook.review_of(s.id).note, variants),
            *(list(map(number, names)), self._old_ids.get(s.id, ()), int(s.generic), int(s.recurring), s.trend),
            *(int(s.fixed), catalog.news.get(s.id), s.authors, s.jobs, s.runners),
            *([shorten(text, LONGEST_TEXT) for text in s.concentration], s.verdict, int(s.reviewed)),
            *(int(s.id in catalog.rulebook.overrides), s.expires, s.p_flaky, *self._shared(s, track)),
        ]

    def of_test(self, t: TrackedTest) -> list[object]:
        return [
            *(t.name, t.state, t.reason, t.passed_on_retry, list(t.causes.items())[:_MOST_CAUSES], t.file),
            *(t.source_url, int(t.quarantined), int(t.returned), t.news),
            *self._shared(t, self._catalog.test_tracks.get(t.name, Track())),
        ]

    def _shared(self, own: Signature | TrackedTest, track: Track) -> tuple[object, ...]:
        first, last = seconds(own.first_seen), seconds(own.last_seen)
        # 0 where none of it lies in the period, and null where all of it does.
        costs = [
            0 if last < start else None if first >= start else tuple(track.cost(self._catalog.denominators, start))
            for start in self._starts
        ]
        daily = [number for day, count in own.daily.items() for number in (day.toordinal() - _EPOCH_DAY, count)]
        commit = (track.timed() or track)[0].run.sha[:10] if track else ""
        totals = (own.changes, own.prs, own.failures, own.runs, own.minutes)
        return own.owners, own.ticket, *totals, costs, int(first), int(last), daily, commit

    def _as_many_as_fit(self, rows: Iterable[tuple[str, list[object]]], room: int) -> dict[str, bytes]:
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
