"""What became of the latest failures of a test, a class, a signature or a job. A record is no evidence."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from failsig.history.signs import Label, standing

_FEWEST_FOR_A_HABIT = 3


class Record(NamedTuple):
    """Each change counts once."""

    changes: int = 0
    flaky: int = 0
    real: int = 0

    @property
    def usually_flaky(self) -> bool:
        return self.often_flaky and 2 * self.flaky > self.changes

    @property
    def often_flaky(self) -> bool:
        """Where nobody reruns, many flakes never get a label, so a third is already a lot."""
        return self.flaky >= _FEWEST_FOR_A_HABIT and self.flaky > self.real and 3 * self.flaky >= self.changes


class Fates:
    """Of each change, what its latest labelled failure was known to be at one time."""

    def __init__(self, newest_first: Iterable[tuple[str, Sequence[Label]]], until: float) -> None:
        self._flaky: dict[str, bool | None] = {}
        for change, labels in newest_first:
            if self._flaky.get(change) is None:
                self._flaky[change] = label.flaky if labels and (label := standing(labels, until)) else None
        outcomes = list(self._flaky.values())
        self._all = Record(len(outcomes), outcomes.count(True), outcomes.count(False))

    def without(self, change: str) -> Record:
        if change not in self._flaky:
            return self._all
        own, (changes, flaky, real) = self._flaky[change], self._all
        return Record(changes - 1, flaky - (own is True), real - (own is False))
