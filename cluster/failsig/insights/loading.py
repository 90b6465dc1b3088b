"""Builds a store's catalog, and keeps it for as long as the store stays the same."""

from __future__ import annotations

import logging
import threading
import time
from dataclasses import replace
from pathlib import Path

from failsig.errors import InputError
from failsig.insights.catalog import Catalog
from failsig.settings import Settings
from failsig.signatures.corrections import Review
from failsig.store import Store
from failsig.store.findings import Version, load_findings, version_of
from failsig.store.signatures import Reviews, load_reviews
from failsig.store.snapshot import Snapshot, take_snapshot
from failsig.verdicts.overrides import read_overrides

_LARGE_STORE = 100_000
_LARGE_STORE_LAG_SECONDS = 60

logger = logging.getLogger("failsig")


def catalog_of(store: Store, snapshot: Snapshot, settings: Settings) -> Catalog:
    with store.read() as db:
        findings = load_findings(db)
    return Catalog(replace(snapshot, reviews=_with_overrides(snapshot.reviews, settings)), findings)


def _with_overrides(reviews: Reviews, settings: Settings) -> Reviews:
    """The checked-in file wins, as it does in `score`."""
    try:
        overrides = read_overrides(Path(settings.overrides))
    except InputError as error:
        # `score` refuses such a file. Here it would cost the night its report.
        logger.warning("The overrides are not shown: %s", error)
        return reviews
    signatures = dict(reviews.signatures)
    for key, review in overrides.items():
        today = reviews.aliases.get(key, key)
        signatures[today] = review.over(signatures.get(today, Review()))
    return replace(reviews, signatures=signatures)


class LiveCatalog:
    """Corrections show at once. In a large store, where jobs arrive faster than it can be read, new ones lag."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._held: tuple[Version, Catalog] | None = None
        self._reuse_until = 0.0
        self._lock = threading.Lock()

    def get(self) -> Catalog:
        with self._lock:
            with self._store.read() as db:
                version, reviews = version_of(db), _with_overrides(load_reviews(db), self._settings)
            if self._held:
                known, catalog = self._held
                if time.monotonic() < self._reuse_until:
                    version = version._replace(jobs=known.jobs)
                if version == known:
                    if reviews != catalog.snapshot.reviews:
                        self._held = version, Catalog(replace(catalog.snapshot, reviews=reviews), catalog.findings)
                    return self._held[1]
                # Two histories of a million jobs need not be in memory at once.
                del catalog
                self._held = None
            catalog = catalog_of(self._store, take_snapshot(self._store, self._settings), self._settings)
            large = len(catalog.snapshot.runs) >= _LARGE_STORE
            self._held, self._reuse_until = (version, catalog), time.monotonic() + large * _LARGE_STORE_LAG_SECONDS
            return catalog
