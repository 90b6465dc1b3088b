"""Earlier jobs, indexed for the questions that a verdict asks. Evidence never crosses repositories."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache, cached_property, lru_cache
from operator import attrgetter
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from failsig.history.executions import Executions
from failsig.history.labels import Labels, find_labels
from failsig.history.ledger import ENTRY, Ledgers, code_of, ledgers_of
from failsig.history.marks import Mark, Sought, class_of, mark_of
from failsig.history.natures import Nature, nature_of
from failsig.history.recurrence import HORIZON_DAYS, voice_of
from failsig.history.signs import Label, Sign, standing
from failsig.history.timeline import DAY, Identity, Run, State
from failsig.history.track_records import Fates
from failsig.history.trunk import Trunk, TrunkRun, trunk_run

Key = tuple[str, str, str]
"""What is looked up: its kind, the repository, and its name.

A test's own error is found under `test`, and any other failure under `line`. The kinds `class`, `signature` and `job`
hold records, which are no evidence.
"""
RECORDS = ("class", "signature", "job")
SIGHTINGS_READ = 200
RECORD_READ = 30

_TIME = attrgetter("time")


class Sighting(NamedTuple):
    """One failure in one run. Model files hold these fields in this order, and of a record only the first three."""

    time: float
    change: str
    labels: Sequence[Label]
    mark: Mark = Mark("")
    trunk: bool = False
    voice: str = ""
    commit: int = 0
    base: int = 0
    url: str = ""


class History(Protocol):
    """Each answer comes oldest first."""

    def sightings(self, key: Key) -> Sequence[Sighting]: ...

    def ledger(self, repo: str, shard: str) -> NDArray[np.void]: ...

    def trunk_runs(self, repo: str, family: str) -> Sequence[TrunkRun]: ...

    def older_name(self, line_id: str) -> str: ...


class RunHistory:
    """The history of runs that are in memory, oldest first. `ledgers`, by shard, may count more passes than those."""

    def __init__(self, runs: Sequence[Run], ledgers: Ledgers | None = None) -> None:
        self.runs = runs
        self.ledgers = ledgers_of(runs, "shard") if ledgers is None else ledgers

    def sightings(self, key: Key) -> Sequence[Sighting]:
        return self.index.get(key, ())

    def ledger(self, repo: str, shard: str) -> NDArray[np.void]:
        return self.ledgers.get((repo, shard), np.empty(0, ENTRY))

    def trunk_runs(self, repo: str, family: str) -> Sequence[TrunkRun]:
        return list(map(trunk_run, self.on_trunk.get((repo, family), ())))

    def older_name(self, line_id: str) -> str:
        return ""

    def labels_of(self, run: Run) -> list[list[Label]]:
        """A list for each of its failures, or one for a job that has no failure text."""
        return [self.labels.get((run.key, own), []) for own in [f.fingerprint for f in run.failures] or [""]]

    @cached_property
    def labels(self) -> Labels:
        return find_labels(self.runs, self.ledgers)

    @cached_property
    def on_trunk(self) -> dict[tuple[str, str], list[Run]]:
        families = defaultdict(list)
        for run in self.runs:
            if run.trunk:
                families[run.repo, run.family].append(run)
        return dict(families)

    @cached_property
    def index(self) -> dict[Key, list[Sighting]]:
        index: dict[Key, list[Sighting]] = defaultdict(list)
        # This loop runs for every failure ever stored, so what depends on the fingerprint alone is looked up once.
        homes: dict[tuple[str, str], tuple[Mark, list[list[Sighting]]]] = {}
        labels, failed = self.labels, State.FAILED
        for run in sorted((r for r in self.runs if r.state == failed or r.retried), key=attrgetter("as_of")):
            where = run.trunk, voice_of(run), code_of(run.sha), code_of(run.base_sha), run.url
            of_job = None
            for failure in run.failures + run.retried if run.state == failed else run.retried:
                if (home := homes.get((run.repo, failure.fingerprint))) is None:
                    lists = [index[kind, run.repo, name] for kind, name in _names(failure)]
                    home = homes[run.repo, failure.fingerprint] = mark_of(failure), lists
                known = _known_then(labels.get((run.key, failure.fingerprint), ()))
                sighting = Sighting._make((run.as_of, run.change, known, home[0], *where))
                for sightings in home[1]:
                    sightings.append(sighting)
                of_job = of_job or sighting
            if run.state == failed:
                if not of_job or len(run.failures) != 1:
                    of_job = Sighting(run.as_of, run.change, _of_job(list(map(_known_then, self.labels_of(run)))))
                index["job", run.repo, run.family].append(of_job)
        return dict(index)


class Past:
    """Several histories read as one: a model's, and the jobs that came after it.

    In a replay, `horizon` gives the time at which the model that a job would have met was written.
    """

    def __init__(self, *layers: History, horizon: Callable[[float], float] | None = None) -> None:
        self._layers, self.horizon = layers, horizon
        self.executions = cache(self._executions)
        self.fates = lru_cache(maxsize=10_000)(self._fates)
        self.trunk = cache(self._trunk)

    def sought(self, run: Run, failure: Identity) -> Sought:
        older_name = next(filter(None, (layer.older_name(failure.line_id) for layer in self._layers)), "")
        return Sought(mark_of(failure), older_name, from_line_alone=run.account is None)

    def known(self, until: float, *keys: Key) -> list[Sighting]:
        """The latest sightings before that time, newest first. One without a time never grows old.

        A job that two layers hold comes twice, which is harmless: whatever is counted is counted by change.
        """
        most = RECORD_READ if keys[0][0] in RECORDS else SIGHTINGS_READ
        found: list[Sighting] = []
        for layer in self._layers:
            for key in keys:
                end = bisect_left(sightings := layer.sightings(key), until, key=_TIME)
                found += sightings[max(end - most, 0) : end]
        oldest = until - HORIZON_DAYS * DAY
        return [s for s in sorted(found, key=_TIME)[: -most - 1 : -1] if s.time >= oldest or not s.time]

    def _fates(self, key: Key, until: float) -> Fates:
        return Fates(((sighting.change, sighting.labels) for sighting in self.known(until, key)), until)

    def _executions(self, repo: str, shard: str) -> Executions:
        return Executions(layer.ledger(repo, shard) for layer in self._layers)

    def _trunk(self, repo: str, family: str) -> Trunk:
        return Trunk([run for layer in self._layers for run in layer.trunk_runs(repo, family)])


def _of_job(of_failures: Sequence[Sequence[Label]]) -> Sequence[Label]:
    """A job is real once any of its failures is, and flaky once each is."""
    found = []
    for at in sorted({label.known_at for labels in of_failures for label in labels}):
        best = [standing(labels, math.nextafter(at, math.inf)) for labels in of_failures]
        if real := [label for label in best if label and not label.flaky]:
            found.append(min(real)._replace(known_at=at))
        elif all(best):
            # It replaces what was thought before, so it has to be trusted at least as much.
            found.append(min(label for label in best if label)._replace(known_at=at))
    return found


def _known_then(labels: Sequence[Label]) -> Sequence[Label]:
    """Of each sign the earliest, and without the one that is too weak to be evidence."""
    if len(labels) < 2:
        return () if not labels or labels[0].sign == Sign.WENT_WITH_NEXT_COMMIT else labels
    earliest = {label[:2]: label for label in sorted(labels, reverse=True)}
    return [label for label in earliest.values() if label.sign != Sign.WENT_WITH_NEXT_COMMIT]


def _names(failure: Identity) -> list[tuple[str, str]]:
    if failure.generic:
        return []
    names = [("signature", failure.group)]
    if failure.test:
        names += [("test", failure.test), ("class", class_of(failure.test))]
    if not failure.test or nature_of(failure) is Nature.OUTSIDE:
        names.append(("line", mark_of(failure).line))
    return names
