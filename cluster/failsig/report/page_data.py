"""What the page's scripts read, as JSON."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, zip_longest

import orjson

from failsig.history.timeline import seconds
from failsig.report.briefing import Briefing
from failsig.report.insights.catalog import Catalog
from failsig.report.insights.overview import PRIORITY_DAYS
from failsig.report.insights.records import Cost, Signature, SignatureDetail, TrackedTest
from failsig.report.insights.tracked_tests import detail_of_test
from failsig.report.insights.word_search import LEAST_SHARE, UNFIXED
from failsig.report.insights.wording import PACKAGE, VARYING
from failsig.report.outline import MOST_OF_EACH
from failsig.report.rows import COLUMNS, PERIOD_DAYS, TEST_COLUMNS, Rows, embedded
from failsig.signatures.corrections import Correction

_MOST_ON_TRUNK = 200
_MOST_OUTAGES = 20
_MOST_GENERIC_ROWS = 100
_MOST_TESTS_OF_A_SIGNATURE = 20
_AS_THEY_ARE = (
    *("jobs", "runners", "first", "latest", "examples", "related", "merged_from", "split_from", "split_into"),
    *("ticket_text", "review_notes"),
)


def listed_rows(briefing: Briefing) -> Rows:
    rows = Rows(briefing.catalog)
    rows.fill(_by_importance(briefing))
    return rows


def _by_importance(briefing: Briefing) -> Iterator[Signature]:
    """The order in which signatures get room: what the front pages name, the top of both rankings, then the rest."""
    catalog = briefing.catalog
    recurring = [signature for signature in catalog.ranked if signature.recurring and not signature.generic]
    one_offs = [signature for signature in catalog.ranked if not signature.recurring and not signature.generic]
    one_offs.sort(key=lambda signature: -seconds(signature.last_seen))
    generic = [signature for signature in catalog.ranked if signature.generic]
    rankings = zip_longest(recurring, sorted(recurring, key=lambda s: -s.minutes), chain(*briefing.news.values()))
    ordered = chain(
        *(found[:MOST_OF_EACH] for found in briefing.news.values()),
        briefing.on_trunk[:_MOST_ON_TRUNK],
        (signature for signature, _ in chain(briefing.priorities, briefing.queue)),
        (catalog.signatures[escape.signature] for escape in briefing.escapes),
        generic[:_MOST_GENERIC_ROWS],
        chain.from_iterable(rankings),
        one_offs,
        generic,
    )
    return iter({signature.id: signature for signature in ordered if signature}.values())


def page_json(briefing: Briefing, rows: Rows, version: str = "") -> bytes:
    """Only a live page has a `version`."""
    catalog, kept, trunk = briefing.catalog, rows.signatures, briefing.catalog.trunk
    owned: Iterator[Signature | TrackedTest] = chain(catalog.ranked, catalog.listed_tests.values())
    return embedded(
        {
            "live": bool(version),
            "version": version,
            "scope": briefing.scope,
            "since": briefing.since,
            "newest": catalog.snapshot.newest,
            "signatures": len(catalog.ranked),
            "testCount": len({*catalog.test_tracks, *catalog.listed_tests}),
            "unclustered": catalog.unclustered,
            "severalRepos": len(briefing.repos) > 1,
            "hasPasses": bool(catalog.denominators.with_passes),
            "shortHistory": not catalog.denominators.until(catalog.last_run),
            "varying": VARYING.pattern,
            "package": PACKAGE.pattern,
            "search": {"unfixed": UNFIXED.pattern, "leastShare": LEAST_SHARE},
            "news": {str(trend): len(found) for trend, found in briefing.news.items()},
            "trunk": {
                "state": trunk.state,
                "headline": trunk.headline,
                "latest": trunk.latest,
                "broken": trunk.broken,
                "repaired": [outage for outage in trunk.repaired if not outage.flaky][:_MOST_OUTAGES],
            },
            "onTrunk": [signature.id for signature in briefing.on_trunk],
            "owners": sorted({owner for each in owned for owner in each.owners}),
            "priorityDays": PRIORITY_DAYS,
            "periodDays": PERIOD_DAYS,
            "periods": briefing.periods and briefing.periods._asdict(),
            "losses": briefing.losses and briefing.losses._asdict(),
            "queue": [(signature.id, jobs) for signature, jobs in briefing.queue],
            "coverage": briefing.coverage._asdict(),
            "escapes": [escape._asdict() for escape in briefing.escapes],
            "evaluation": briefing.evaluation,
            "training": catalog.findings.training,
            "texts": list(rows.texts),
            "costColumns": Cost._fields,
            "columns": COLUMNS,
            "rows": orjson.Fragment(b"[%b]" % b",".join(kept[s.id] for s in catalog.ranked if s.id in kept)),
            "testColumns": TEST_COLUMNS,
            "tests": orjson.Fragment(b"[%b]" % b",".join(rows.tests.values())),
        }
    )


def signature_for_page(catalog: Catalog, detail: SignatureDetail, most_variants: int) -> dict[str, object]:
    """Without what its row holds."""
    label = catalog.rulebook.labels.get(detail.signature.id)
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
    detail = detail_of_test(catalog, test)
    return {"latest": detail.latest, "corrections": list(map(_correction, detail.corrections))}


def _correction(done: Correction) -> dict[str, object]:
    return {name: getattr(done, name) for name in ("number", "time", "author", "summary", "undone_at", "undone_by")}
