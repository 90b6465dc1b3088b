"""A failure as numbers, and the weights that score them. Model files depend on their meaning, and hold no pickle."""

from __future__ import annotations

import math
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import pairwise
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from failsig.fingerprints.wording import words
from failsig.history.jobs import DAY
from failsig.history.kinds import Kind, wording_of
from failsig.records import Standing
from failsig.signatures.encoder import Floats
from failsig.signatures.members import Cause
from failsig.signatures.vectors import unpack
from failsig.support.shipped import MODELS
from failsig.verdicts.evidence import Evidence

TOKEN_SLOTS = 2**14
_TAIL_WEIGHT = 0.5


class Text:
    """A cause's embedding and tokens. The test's name is in neither, so that it cannot excuse a new error."""

    def __init__(self, cause: Cause, packed_vector: bytes) -> None:
        self.cause, self._packed_vector = cause, packed_vector

    @cached_property
    def vector(self) -> Floats:
        return unpack([self._packed_vector]).ravel()

    @cached_property
    def tokens(self) -> tuple[NDArray[np.int32], Floats]:
        """Hashed slots and their values."""
        line = words(self.cause.line)
        in_line = {*line, *map(" ".join, pairwise(line))}
        in_tail = set(words(self.cause.tail_summary)) - in_line
        values = {_slot(token): _TAIL_WEIGHT / math.sqrt(len(in_tail)) for token in in_tail}
        values |= {_slot(token): 1 / math.sqrt(len(in_line)) for token in in_line}
        slots = sorted(values)
        return np.array(slots, np.int32), np.array([values[slot] for slot in slots], np.float32)


class Feature(NamedTuple):
    direction: int
    """1 if it can only speak for a flake and -1 if only against, whatever a noisy history suggests; else 0."""
    of: Callable[[Evidence], float]


def _reads_like(name: str) -> Callable[[Evidence], float]:
    def chance(evidence: Evidence) -> float:
        assert evidence.failure
        return float(getattr(wording_of(evidence.failure.message, bool(evidence.failure.test)), name))

    return chance


def _share(tally: str, outcome: str) -> Callable[[Evidence], float]:
    part, whole = attrgetter(f"{tally}.{outcome}"), attrgetter(f"{tally}.changes")
    return lambda evidence: float(part(evidence) / (whole(evidence) + 1))


def _odds_of_its_job(evidence: Evidence) -> float:
    """Of a failure that has no test to go by. Most that never get a label were their change's own."""
    if evidence.kind is Kind.OUTSIDE or (evidence.failure and evidence.failure.test):
        return 0.0
    return math.log((evidence.job.flaky + 1) / (evidence.job.changes - evidence.job.flaky + 1))


def _weeks_unseen(evidence: Evidence) -> float:
    sightings = evidence.reading.sightings
    return math.log1p((evidence.as_of - sightings[0].time) / (7 * DAY)) if sightings else 0.0


FEATURES = {
    "reads outside": Feature(1, _reads_like("outside")),
    "reads timing": Feature(1, _reads_like("timing")),
    "reads setup": Feature(0, _reads_like("setup")),
    "reads logic": Feature(-1, _reads_like("logic")),
    "reads mistake": Feature(-1, _reads_like("mistake")),
    "mistake": Feature(-1, lambda e: e.kind is Kind.MISTAKE),
    # Merged code has passed its tests. A linter or an audit that fails there will fail again.
    "a test on trunk": Feature(0, lambda e: e.on_trunk and bool(e.failure and e.failure.test)),
    "in a test": Feature(0, lambda e: bool(e.failure and e.failure.test)),
    "never seen": Feature(-1, lambda e: not e.reading.changes),
    "known flake": Feature(1, lambda e: e.reading.state == Standing.FLAKY),
    "broken": Feature(-1, lambda e: e.reading.state == Standing.BROKEN),
    "commits in a row": Feature(
        -1, lambda e: math.log1p(len(s.jobs)) if (s := e.reading.streak) and not s.repair else 0
    ),
    "flaky changes": Feature(1, lambda e: math.log1p(len(e.reading.labelled(flaky=True)))),
    "real changes": Feature(-1, lambda e: math.log1p(len(e.reading.labelled(flaky=False)))),
    "weeks unseen": Feature(-1, _weeks_unseen),
    **{
        f"{tally.replace('_', ' ')}, {outcome}": Feature(direction, _share(tally, outcome))
        for tally in ("other_errors", "same_class", "same_signature", "job")
        for outcome, direction in (("flaky", 1), ("real", -1))
    },
    "job odds, outside tests": Feature(1, _odds_of_its_job),
    "job failure rate": Feature(0, lambda e: e.failed_runs / (e.runs + 5)),
    "touched": Feature(-1, lambda e: bool(e.touched)),
    "siblings": Feature(-1, lambda e: math.log1p(e.siblings) * (e.kind is not Kind.OUTSIDE)),
    "new among others": Feature(-1, lambda e: math.log1p(e.others) * (not e.reading.changes)),
}
"""Model files hold a weight under each name, so a feature that changes its meaning needs a new one."""


def features_of(evidence: Evidence) -> list[float]:
    return [float(feature.of(evidence)) for feature in FEATURES.values()]


def probability(logit: float) -> float:
    return 1 / (1 + math.exp(-max(-12.0, min(12.0, logit))))


def _slot(token: str) -> int:
    return zlib.crc32(token.encode(errors="replace")) % TOKEN_SLOTS


@dataclass(frozen=True, eq=False)
class Weights:
    """A linear model. `embedding` is empty where it does not use one."""

    bias: float = 0.0
    tokens: Floats = field(default_factory=lambda: np.zeros(TOKEN_SLOTS, np.float32))
    embedding: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    evidence: Floats = field(default_factory=lambda: np.zeros(len(FEATURES), np.float32))

    def logit(self, text: Text, features: Sequence[float] = ()) -> float:
        slots, values = text.tokens
        total = self.bias + float(self.tokens[slots] @ values)
        total += float(self.embedding @ text.vector) if self.embedding.size else 0.0
        return total + (float(self.evidence @ np.array(features, np.float32)) if features else 0.0)

    def scaled(self, slope: float, offset: float) -> Weights:
        by = np.float32(slope)
        return Weights(slope * self.bias + offset, by * self.tokens, by * self.embedding, by * self.evidence)

    def to_json(self) -> dict[str, Any]:
        slots = np.flatnonzero(self.tokens)
        tokens, embedding, evidence = (
            array.astype(float).round(5).tolist() for array in (self.tokens[slots], self.embedding, self.evidence)
        )
        return {
            "bias": round(self.bias, 5),
            "evidence": {name: weight for name, weight in zip(FEATURES, evidence, strict=True) if weight},
            "token_slots": slots.tolist(),
            "tokens": tokens,
            "embedding": embedding,
        }

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Weights:
        tokens = np.zeros(TOKEN_SLOTS, np.float32)
        tokens[data["token_slots"]] = data["tokens"]
        evidence = [data["evidence"].get(name, 0.0) for name in FEATURES]
        return cls(data["bias"], tokens, np.array(data["embedding"], np.float32), np.array(evidence, np.float32))


@cache
def shipped_starter() -> Weights:
    return Weights.from_json(orjson.loads((MODELS / "starter.json").read_bytes()))
