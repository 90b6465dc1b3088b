"""The store's history in memory, read in one transaction."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from failsig.history.index import JobIndex, Key
from failsig.history.jobs import JobSummary
from failsig.history.lookup import History
from failsig.history.runs import Tables, newest_of
from failsig.history.statuses import Statuses
from failsig.settings import Settings
from failsig.signatures.corrections import Review, scope_of
from failsig.signatures.ids import Lineage
from failsig.signatures.members import Member
from failsig.store.database import Store, get_meta
from failsig.store.fingerprints import load_members
from failsig.store.passes import load_passes
from failsig.store.runs import load_runs
from failsig.store.signatures import Reviews, load_lineages, load_reviews
from failsig.store.summaries import load_passing_extents, load_timeline
from failsig.verdicts.overrides import with_overrides


@dataclass(frozen=True)
class Snapshot:
    jobs: list[JobSummary]
    """Oldest first, as `members` are. Without the passed jobs that bear on no failure."""
    members: list[Member]
    lineages: list[Lineage]
    reviews: Reviews
    revision: int
    newest: float
    """Of all repositories. Each also has its own clock."""
    by_name: Tables
    """Every job, as columns."""
    counted: Mapping[Key, Sequence[Any]]
    """What is kept of the passed jobs besides their columns."""
    override_scopes: Mapping[str, list[str]]
    """What each overridden signature held on the first night that saw its override."""
    settings: Settings

    @cached_property
    def index(self) -> JobIndex:
        """Training and the report share it, so that its labels are found once."""
        return JobIndex(self.jobs, self.settings.follow_on_jobs, self.by_name, self.counted)

    @cached_property
    def history(self) -> History:
        return History(self.index, max_real_share=self.settings.max_missed_real)

    def statuses(self, overrides: Mapping[str, Review]) -> Statuses:
        reviews = with_overrides(self.reviews.signatures, overrides, self.reviews.aliases, self.scope_of_override)
        return Statuses(self.index, self.history, reviews, self.settings)

    def scope_of_override(self, key: str) -> list[str]:
        today = self.reviews.aliases.get(key, key)
        return self.override_scopes.get(key) or scope_of(own for own in self.members if own.signature == today)


def take_snapshot(store: Store, settings: Settings) -> Snapshot:
    with store.read() as db:
        by_name, members = load_runs(db, settings.trunk_branches), load_members(db)
        return Snapshot(
            load_timeline(db, settings.trunk_branches, by_name, members),
            members,
            load_lineages(db),
            load_reviews(db),
            get_meta(db, "revision", 0),
            newest_of(np.concatenate([[], *(rows["time"] for rows in by_name.values())])),
            by_name,
            {**load_passes(db), **load_passing_extents(db)},
            get_meta(db, "override_scopes", {}),
            settings,
        )
