"""Earlier jobs, indexed for the questions that a verdict asks. Evidence never crosses repositories."""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from operator import attrgetter
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from failsig.fingerprints import lies_outside_test
from failsig.history.labels import Label, Labels, Sign
from failsig.history.timeline import Run, State
from failsig.history.trunk import FINISHED, TrunkCommit, TrunkRun, commits_of, trunk_run

OUTCOME = np.dtype([("time", "<f8"), ("change", "<u4"), ("failed", "?")])
Outcomes = NDArray[np.void]
Signs = Sequence[tuple[int, bool, float]]
Key = tuple[str, str, str]
"""What is looked up: its kind ("signature", "test" or "job"), the repository, and its name.

A test's own error is found under its test alone, so that it never vouches for another.
"""


@dataclass(slots=True)
class Sighting:
    """All the copies of a failure on one change: one observation. Model files hold these fields, in this order."""

    time: float
    change: str
    author: str
    group: str
    trunk: bool
    labels: Signs
    url: str


class History(Protocol):
    """Each answer comes oldest first."""

    def sightings(self, key: Key) -> Sequence[Sighting]: ...

    def outcomes(self, repo: str, family: str) -> Outcomes: ...

    def trunk_runs(self, repo: str, family: str) -> Sequence[TrunkRun]: ...


@lru_cache(maxsize=100_000)
def change_code(change: str) -> int:
    return zlib.crc32(change.encode(errors="replace"))


class RunHistory:
    """The history of runs that are in memory."""

    def __init__(self, runs: Sequence[Run], labels: Labels) -> None:
        self.families: dict[tuple[str, str], list[Run]] = defaultdict(list)
        self._on_trunk: dict[tuple[str, str], list[Run]] = defaultdict(list)
        self._outcomes: dict[tuple[str, str], Outcomes] = {}
        self._runs, self._labels = runs, labels
        for run in runs:
            if run.state in FINISHED:
                self.families[run.repo, run.family].append(run)
            if run.trunk:
                self._on_trunk[run.repo, run.family].append(run)

    def sightings(self, key: Key) -> Sequence[Sighting]:
        return self.index.get(key, ())

    def outcomes(self, repo: str, family: str) -> Outcomes:
        if (repo, family) not in self._outcomes:
            runs = self.families.get((repo, family), ())
            found = np.empty(len(runs), OUTCOME)
            found["time"] = [run.as_of for run in runs]
            found["change"] = [change_code(run.change) for run in runs]
            found["failed"] = np.array([run.state for run in runs]) == State.FAILED
            self._outcomes[repo, family] = found[np.argsort(found["time"], kind="stable")]
        return self._outcomes[repo, family]

    def trunk_runs(self, repo: str, family: str) -> Sequence[TrunkRun]:
        return list(map(trunk_run, self._on_trunk.get((repo, family), ())))

    @cached_property
    def index(self) -> dict[Key, list[Sighting]]:
        seen: dict[Key, dict[object, Sighting]] = defaultdict(dict)

        def note(key: Key, run: Run, group: str, labels: Sequence[Label]) -> None:
            changes, change = seen[key], (run.change, group) if group else run.change
            if (sighting := changes.get(change)) is None:
                changes[change] = Sighting(run.as_of, run.change, run.author, group, run.trunk, labels, run.url)
            elif labels:
                sighting.labels = _earliest_of_each(sighting.labels, labels)

        for run in sorted((run for run in self._runs if run.failures or run.retried), key=attrgetter("as_of")):
            failures = run.failures if run.state == State.FAILED else ()
            for failure in failures + run.retried:
                group = failure.group
                labels = self._labels.get((run.key, group), ())
                # Whoever reads a sighting is a second change with it, which refutes "stayed in one PR".
                if labels and labels[-1].sign == Sign.WENT_WITH_NEXT_COMMIT:
                    labels = labels[:-1]
                if failures and failure is failures[0]:
                    note(("job", run.repo, run.family), run, "", labels)
                if failure.test:
                    note(("test", run.repo, failure.test), run, group, labels)
                if not failure.generic and (not failure.test or lies_outside_test(failure.message)):
                    note(("signature", run.repo, group), run, "", labels)
        return {key: list(changes.values()) for key, changes in seen.items()}


class Past:
    """Several histories read as one: a model's, and the jobs that came after it."""

    def __init__(self, *layers: History) -> None:
        self._layers = layers
        self._commits: dict[tuple[str, str], list[TrunkCommit]] = {}

    def sightings(self, key: Key) -> Sequence[Sighting]:
        found = [sightings for layer in self._layers if (sightings := layer.sightings(key))]
        if len(found) < 2:
            return found[0] if found else ()
        merged: dict[tuple[str, str], Sighting] = {}
        for new in sorted((sighting for layer in found for sighting in layer), key=lambda sighting: sighting.time):
            old = merged.get((new.change, new.group), new)
            labels = _earliest_of_each(old.labels, new.labels)
            merged[new.change, new.group] = replace(old, labels=labels, url=old.url or new.url)
        return list(merged.values())

    def outcomes(self, repo: str, family: str) -> list[Outcomes]:
        return [layer.outcomes(repo, family) for layer in self._layers]

    def commits(self, repo: str, family: str) -> Sequence[TrunkCommit]:
        if (repo, family) not in self._commits:
            runs = [run for layer in self._layers for run in layer.trunk_runs(repo, family)]
            self._commits[repo, family] = commits_of(runs)
        return self._commits[repo, family]


def _earliest_of_each(old: Signs, new: Signs) -> Signs:
    for label in new:
        if not any(sign == label[0] and flaky == label[1] and at <= label[2] for sign, flaky, at in old):
            old = [*(other for other in old if other[:2] != label[:2]), label]
    return old
