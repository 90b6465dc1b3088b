"""The signs that a failure was a flake, or was real."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import NamedTuple

from failsig.history.timeline import Identity, Run


class Sign(IntEnum):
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


CONFIRMING = frozenset(sign for sign in Sign if sign <= Sign.PASSED_ON_RETRY)
"""The same code was seen to pass, or someone who knows said so. The other signs are inferred."""


class Label(NamedTuple):
    sign: int
    flaky: bool
    known_at: float
    """A job that ran before this could not have known."""


Found = Iterator[tuple[Run, Identity | None, Label]]
"""The failure is None for a job that has no failure text."""


def standing(labels: Sequence[Label], at: float = math.inf) -> Label | None:
    """The most trusted label that was known at that time. Between equally trusted ones, real wins."""
    if len(labels) < 2:
        return labels[0] if labels and labels[0].known_at < at else None
    known = sorted(label for label in labels if label.known_at < at)
    # A flake that keeps recurring also fails twice now and then, so there a failed rerun settles nothing.
    if not known or (known[0].sign == Sign.FAILED_AGAIN and any(label.sign == Sign.RECURS for label in known)):
        return None
    return known[0]
