"""The store's history in memory, read in one transaction."""

from __future__ import annotations

from dataclasses import dataclass

from failsig.history.timeline import Run
from failsig.settings import Settings
from failsig.signatures.ids import Lineage
from failsig.signatures.members import Member
from failsig.store.database import Store, get_meta
from failsig.store.fingerprints import load_members
from failsig.store.runs import load_runs
from failsig.store.signatures import Reviews, load_lineages, load_reviews


@dataclass(frozen=True)
class Snapshot:
    runs: list[Run]
    """Oldest first, as `members` are."""
    members: list[Member]
    lineages: list[Lineage]
    reviews: Reviews
    revision: int
    newest: float
    """Time is counted back from here."""


def take_snapshot(store: Store, settings: Settings) -> Snapshot:
    with store.read() as db:
        runs = load_runs(db, settings.trunk_branches)
        newest = max((run.as_of for run in runs), default=0.0)
        return Snapshot(
            runs, load_members(db), load_lineages(db), load_reviews(db), get_meta(db, "revision", 0), newest
        )
