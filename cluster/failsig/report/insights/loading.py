"""Builds a store's catalog, and keeps it for as long as the store stays the same."""

from __future__ import annotations

import secrets
import threading
import time
from dataclasses import replace
from pathlib import Path

from failsig.report.insights.catalog import Catalog
from failsig.report.insights.checkout import Checkout
from failsig.report.insights.reviews import Rulebook
from failsig.settings import Settings
from failsig.store import Store
from failsig.store.findings import Version, load_findings, version_of
from failsig.store.signatures import load_reviews
from failsig.store.snapshot import Snapshot, take_snapshot

_LARGE_STORE = 100_000
_LARGE_STORE_LAG_SECONDS = 30


def catalog_of(store: Store, snapshot: Snapshot, settings: Settings, checkout: Checkout | None = None) -> Catalog:
    with store.read() as db:
        findings = load_findings(db)
    rulebook = Rulebook.read(snapshot.reviews, settings)
    return Catalog(snapshot, findings, snapshot.history.labels, rulebook, settings, checkout or Checkout(Path.cwd()))


class LiveCatalog:
    """Corrections show at once. In a large store, where jobs arrive faster than it can be read, new ones lag."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._held: tuple[Version, Catalog] | None = None
        self._checkout = Checkout(Path.cwd())
        self._reuse_until = 0.0
        self._lock = threading.Lock()
        self._stamp = ""

    def get(self) -> Catalog:
        return self.stamped()[0]

    def stamped(self) -> tuple[Catalog, str]:
        """With a text that changes whenever the catalog does."""
        with self._lock:
            with self._store.read() as db:
                version, reviews = version_of(db), load_reviews(db)
            rulebook, self._checkout = Rulebook.read(reviews, self._settings), self._checkout.refreshed()
            if self._held:
                known, old = self._held
                if time.monotonic() < self._reuse_until:
                    version = version._replace(jobs=known.jobs)
                if version == known:
                    if (reviews, rulebook, self._checkout) == (old.snapshot.reviews, old.rulebook, old.checkout):
                        return old, self._stamp
                    snapshot = replace(old.snapshot, reviews=reviews)
                    return self._hold(
                        version, Catalog(snapshot, old.findings, old.labels, rulebook, old.settings, self._checkout)
                    )
                # Two histories of a million jobs need not be in memory at once.
                del old
                self._held = None
            catalog = catalog_of(
                self._store, take_snapshot(self._store, self._settings), self._settings, self._checkout
            )
            large = catalog.denominators.stored >= _LARGE_STORE
            self._reuse_until = time.monotonic() + large * _LARGE_STORE_LAG_SECONDS
            return self._hold(version, catalog)

    def _hold(self, version: Version, catalog: Catalog) -> tuple[Catalog, str]:
        self._held, self._stamp = (version, catalog), secrets.token_hex(8)
        return catalog, self._stamp
