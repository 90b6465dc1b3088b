"""The trained classifier as plain arrays, so that scoring needs no optimiser and a model file no pickle."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
import orjson

from failsig.signatures.encoder import Floats
from failsig.support.shipped import MODELS
from failsig.verdicts.classifier.features import FEATURES, TOKEN_SLOTS, Text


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
