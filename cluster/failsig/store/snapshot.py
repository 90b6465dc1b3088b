"""The store's history in memory, read in one transaction."""

from __future__ import annotations

import sqlite3
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from failsig.history.ledger import Ledgers, newest_of, regrouped
from failsig.history.past import RunHistory
from failsig.history.timeline import Run, State, without_follow_on_jobs
from failsig.settings import NeverExcuse, Settings
from failsig.signatures.ids import Lineage
from failsig.signatures.members import Member
from failsig.store.database import Store, get_meta
from failsig.store.fingerprints import load_members
from failsig.store.jobs import failures_of_jobs
from failsig.store.runs import load_timeline
from failsig.store.signatures import Reviews, load_lineages, load_reviews
from failsig.verdicts.never_excuse import barring_entry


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
    by_name: Ledgers
    """Every job, as columns. `runs` leaves out the passed jobs that bear on no failure."""
    follow_on_jobs: tuple[str, ...] = ()

    @cached_property
    def history(self) -> RunHistory:
        """Training and the report share it, so that its labels are found once."""
        return RunHistory(without_follow_on_jobs(self.runs, self.follow_on_jobs), self.shard_ledgers)

    @cached_property
    def ledgers(self) -> Ledgers:
        """By family."""
        return regrouped(self.by_name, "family")

    @cached_property
    def shard_ledgers(self) -> Ledgers:
        return regrouped(self.by_name, "shard")


def take_snapshot(store: Store, settings: Settings) -> Snapshot:
    with store.read() as db:
        runs, by_name = load_timeline(db, settings.trunk_branches)
        if settings.never_excuse != NeverExcuse():
            _mark_barred(db, runs, settings.never_excuse)
        newest = newest_of(np.concatenate([[], *(entries["time"] for entries in by_name.values())]))
        return Snapshot(
            runs,
            load_members(db),
            load_lineages(db),
            load_reviews(db),
            get_meta(db, "revision", 0),
            newest,
            by_name,
            settings.follow_on_jobs,
        )


def _mark_barred(db: sqlite3.Connection, runs: list[Run], listed: NeverExcuse) -> None:
    troubled = [run for run in runs if run.state in (State.FAILED, State.CANCELLED)]
    standing = defaultdict(list)
    for (key, _), failure in failures_of_jobs(db, [run.key for run in troubled]).items():
        if not failure.passed_on_retry:
            standing[key].append(failure)
    for run in troubled:
        run.barred = barring_entry(run.name, standing[run.key], listed)
