"""A failure as numbers. Training and scoring share these functions; model files depend on their meaning."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from failsig.fingerprints import lies_outside
from failsig.fingerprints.wording import words
from failsig.history.evidence import Evidence
from failsig.history.natures import Nature, is_about_timing
from failsig.history.timeline import DAY, Identity
from failsig.signatures.embedding.vectors import Floats, unpack
from failsig.signatures.members import Cause

TOKEN_SLOTS = 2**14
_TAIL_WEIGHT = 0.5


class Text:
    """A cause's embedding and tokens. The test's name is in neither, so that it cannot excuse a new error."""

    def __init__(self, cause: Cause, packed_vector: bytes) -> None:
        self._cause, self._packed_vector = cause, packed_vector

    @cached_property
    def vector(self) -> Floats:
        return unpack([self._packed_vector]).ravel()

    @cached_property
    def tokens(self) -> tuple[NDArray[np.int32], Floats]:
        """Hashed slots and their values."""
        line = words(self._cause.line)
        in_line = {*line, *map(" ".join, pairwise(line))}
        in_tail = set(words(self._cause.tail_summary)) - in_line
        values = {_slot(token): _TAIL_WEIGHT / math.sqrt(len(in_tail)) for token in in_tail}
        values |= {_slot(token): 1 / math.sqrt(len(in_line)) for token in in_line}
        nearby = any(map(lies_outside, self._cause.tail_summary.splitlines()))
        values[_slot("<outside>")] = 1.0 if lies_outside(self._cause.line) else _TAIL_WEIGHT * nearby
        slots = sorted(values)
        return np.array(slots, np.int32), np.array([values[slot] for slot in slots], np.float32)


class Facts(NamedTuple):
    """All that the classifier is told of a failure, besides its text."""

    failure: Identity
    evidence: Evidence
    siblings: int
    """Other jobs on its commit that have it too."""
    others: int
    """Other failures in its job."""
    text_logit: float


class Feature(NamedTuple):
    direction: int
    """1 if it can only speak for a flake and -1 if only against, whatever a noisy history suggests; else 0."""
    of: Callable[[Facts], float]


def _count(changes: Callable[[Evidence], int]) -> Callable[[Facts], float]:
    return lambda facts: math.log1p(changes(facts.evidence))


def _share(record: str, outcome: str) -> Callable[[Facts], float]:
    part, whole = attrgetter(f"evidence.{record}.{outcome}"), attrgetter(f"evidence.{record}.changes")
    return lambda facts: float(part(facts) / (whole(facts) + 1))


def _weeks_unseen(facts: Facts) -> float:
    latest = facts.evidence.changes[0].latest.time if facts.evidence.changes else 0
    return math.log1p((facts.evidence.as_of - latest) / (7 * DAY)) if latest else 0.0


FEATURES = {
    "text": Feature(1, lambda facts: facts.text_logit / 2),
    "outside": Feature(1, lambda facts: facts.evidence.nature is Nature.OUTSIDE),
    "mistake": Feature(-1, lambda facts: facts.evidence.nature is Nature.MISTAKE),
    "on trunk": Feature(0, lambda facts: facts.evidence.on_trunk),
    "in a test": Feature(0, lambda facts: bool(facts.failure.test)),
    "timing": Feature(1, lambda facts: bool(facts.failure.test and is_about_timing(facts.failure))),
    "never seen": Feature(-1, lambda facts: not facts.evidence.changes),
    "changes": Feature(1, _count(lambda evidence: len(evidence.changes))),
    "flaky changes": Feature(1, _count(lambda evidence: len(evidence.labelled(flaky=True)))),
    "real changes": Feature(-1, _count(lambda evidence: len(evidence.labelled(flaky=False)))),
    "confirmed": Feature(1, _count(lambda evidence: len(evidence.confirmed))),
    "weeks unseen": Feature(-1, _weeks_unseen),
    "in a row": Feature(-1, _count(lambda evidence: evidence.in_a_row)),
    **{
        f"{record.replace('_', ' ')}, {outcome}": Feature(direction, _share(record, outcome))
        for record in ("other_errors", "same_class", "same_signature", "job")
        for outcome, direction in (("flaky", 1), ("real", -1))
    },
    "job failure rate": Feature(0, lambda facts: facts.evidence.failed_runs / (facts.evidence.runs + 5)),
    "touched": Feature(-1, lambda facts: bool(facts.evidence.touched)),
    "siblings": Feature(-1, lambda facts: math.log1p(facts.siblings) * (facts.evidence.nature is not Nature.OUTSIDE)),
    "new among others": Feature(-1, lambda facts: math.log1p(facts.others) * (not facts.evidence.changes)),
}
"""Model files hold a weight under each name, so a feature that changes its meaning needs a new one."""


def features_of(facts: Facts) -> list[float]:
    return [float(feature.of(facts)) for feature in FEATURES.values()]


def probability(logit: float) -> float:
    return 1 / (1 + math.exp(-max(-12.0, min(12.0, logit))))


def _slot(token: str) -> int:
    return zlib.crc32(token.encode(errors="replace")) % TOKEN_SLOTS
