"""What the last training left for the report, and a cheap way to tell that the store has changed."""

from __future__ import annotations

import sqlite3
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from failsig.store.database import get_meta
from failsig.store.jobs import get_bookmarks
from failsig.store.verdicts import Judged, Outlook, load_outlooks, load_verdicts

_TICKET = "notices/ticket/"


@dataclass(frozen=True)
class Findings:
    verdicts: Mapping[int, Judged]
    outlooks: Mapping[str, Outlook]
    evaluation: Mapping[str, Any] | None
    training: Mapping[str, Any] | None
    previous_newest: float
    """The newest job's time at the run before this one; 0 if there was none."""
    tickets: Mapping[str, str]
    """The address of the issue that failsig opened, by signature."""


class Version(NamedTuple):
    jobs: int
    grouping: tuple[object, ...]
    """Changes with a clustering, a training, a pruning, a new ticket, a merge, a split and a job's label."""


def load_findings(db: sqlite3.Connection) -> Findings:
    evaluation, training = get_meta(db, "evaluation"), get_meta(db, "training")
    tickets = {key.removeprefix(_TICKET): url for key, url in get_bookmarks(db, _TICKET).items()}
    previous = get_meta(db, "previous_newest", 0)
    return Findings(load_verdicts(db), load_outlooks(db), evaluation, training, previous, tickets)


def version_of(db: sqlite3.Connection) -> Version:
    corrections = "SELECT count(*), count(undone_at) FROM corrections WHERE kind IN ('job label', 'merge', 'split')"
    grouping = """SELECT count(*), count(merged_into), (SELECT count(signature) FROM fingerprints),
        (SELECT total(p_flaky) FROM outlooks), (SELECT value FROM meta WHERE key = 'newest'),
        (SELECT min(key) FROM jobs), (SELECT count(*) FROM bookmarks) FROM signatures"""
    return Version(get_meta(db, "revision", 0), (*db.execute(grouping).fetchone(), *db.execute(corrections).fetchone()))
