"""What is known of a past failure: whether it was a flake, on what basis, and since when."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import NamedTuple

_FEWEST_FOR_A_HABIT = 3


class Basis(IntEnum):
    """Most trusted first. Model files hold these numbers."""

    REVIEWER = 0
    PASSED_ON_RERUN = 1
    GIVEN = 2
    PASSED_ON_SAME_COMMIT = 3
    PASSED_ON_RETRY = 4
    DRCI = 5
    BREAKAGE = 6
    STAYED = 7
    FAILED_AGAIN = 8
    RECURS = 9
    ALONE_ON_TRUNK = 10
    WENT_WITH_NEXT_COMMIT = 11


class Label(NamedTuple):
    basis: int
    flaky: bool
    known_at: float
    """A job that ran before this could not have known."""

    @property
    def confirmed(self) -> bool:
        """The same code was seen to pass, or someone who knows called it a flake. The other labels are inferred."""
        return self.flaky and self.basis <= Basis.PASSED_ON_RETRY


class Tally(NamedTuple):
    """What became of the latest failures of a test, a class, a signature or a job. Each change counts once."""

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


def standing(labels: Sequence[Label], at: float = math.inf) -> Label | None:
    """The most trusted label that was known at that time. Between equally trusted ones, real wins."""
    if len(labels) < 2:
        return labels[0] if labels and labels[0].known_at < at else None
    known = sorted([label for label in labels if label.known_at < at])
    # A flake that keeps recurring also fails twice now and then, so there a failed rerun settles nothing.
    if not known or (known[0].basis == Basis.FAILED_AGAIN and any(label.basis == Basis.RECURS for label in known)):
        return None
    return known[0]


def tally_of(newest_first: Iterable[tuple[str, Sequence[Label]]], until: float) -> Tally:
    """Of changes with their labels. Each counts as its latest labelled failure was known to be at that time."""
    flaky: dict[str, bool | None] = {}
    for change, labels in newest_first:
        if flaky.get(change) is None:
            flaky[change] = label.flaky if labels and (label := standing(labels, until)) else None
    outcomes = list(flaky.values())
    return Tally(len(outcomes), outcomes.count(True), outcomes.count(False))
