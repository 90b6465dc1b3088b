"""Builds a store's catalogs, and keeps them for as long as the store stays the same."""

from __future__ import annotations

import logging
import threading
import time
from dataclasses import replace
from pathlib import Path

from failsig.inputs.environment import current_job
from failsig.report.insights.catalog import Catalog
from failsig.report.insights.checkout import Checkout
from failsig.report.insights.reviews import Decisions
from failsig.settings import Settings
from failsig.store import Store
from failsig.store.results import Version, version_of
from failsig.store.signatures import load_reviews
from failsig.store.snapshot import Snapshot, take_snapshot

_LARGE_STORE = 100_000
_LARGE_STORE_LAG_SECONDS = 30

logger = logging.getLogger("failsig")


def catalog_of(store: Store, snapshot: Snapshot, settings: Settings, repo: str | None) -> Catalog:
    decisions = Decisions.read(snapshot.reviews, settings)
    return Catalog(store, snapshot, settings, decisions, Checkout(Path.cwd()), _stored_name(snapshot, repo))


def _stored_name(snapshot: Snapshot, repo: str | None) -> str:
    """An empty name stands for all repositories. None asks for the CI job's, where the store has it."""
    stored = {name.lower(): name for name, _ in snapshot.by_name}
    if repo is None:
        return stored.get(current_job().repo.lower(), "")
    if not (repo and any(stored)):
        return ""
    if repo.lower() not in stored:
        logger.warning("The store has no job of %s, but only of %s.", repo, ", ".join(filter(None, stored.values())))
    return stored.get(repo.lower(), repo)


class Catalogs:
    """Corrections show at once. In a large store, where jobs arrive faster than it can be read, new ones may lag."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._read: tuple[Version, Snapshot] | None = None
        self._by_repo: dict[str, Catalog] = {}
        self._checkout = Checkout(Path.cwd())
        self._reuse_until = 0.0
        self._lock = threading.Lock()

    def get(self, repo: str | None, may_lag: bool) -> Catalog:
        with self._lock:
            snapshot = self._snapshot(may_lag)
            decisions, self._checkout = Decisions.read(snapshot.reviews, self._settings), self._checkout.refreshed()
            held = self._by_repo.get(name := _stored_name(snapshot, repo))
            if not (held and held.decisions == decisions and held.checkout is self._checkout):
                held = Catalog(self._store, snapshot, self._settings, decisions, self._checkout, name)
                # A name that the store does not have is not kept, since a caller may send any.
                self._by_repo |= {name: held} if held.repos or not name else {}
            return held

    def _snapshot(self, may_lag: bool) -> Snapshot:
        with self._store.read() as db:
            version, reviews = version_of(db), load_reviews(db)
        if self._read and may_lag and time.monotonic() < self._reuse_until:
            version = version._replace(jobs=self._read[0].jobs)
        if not self._read or version != self._read[0]:
            # Two histories of a million jobs need not be in memory at once.
            self._read, self._by_repo = None, {}
            self._read = version, take_snapshot(self._store, self._settings)
            large = sum(map(len, self._read[1].by_name.values())) >= _LARGE_STORE
            self._reuse_until = time.monotonic() + large * _LARGE_STORE_LAG_SECONDS
        elif reviews != self._read[1].reviews:
            self._read, self._by_repo = (version, replace(self._read[1], reviews=reviews)), {}
        return self._read[1]
