"""The trained classifier as plain arrays, so that scoring needs no scikit-learn and a model file no pickle."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib import resources
from typing import Any

import numpy as np
import orjson

from failsig.classifier.features import TOKEN_SLOTS, Text, probability
from failsig.embedding.encoders import MINILM_IDENTITY, comparable
from failsig.embedding.vectors import Floats
from failsig.records import Verdict

LOWEST_THRESHOLD = 0.8
REAL_BELOW = 0.3


@dataclass(frozen=True, eq=False)
class Weights:
    """A linear model. `embedding` and `evidence` are empty where it does not use them."""

    bias: float
    tokens: Floats
    embedding: Floats
    evidence: Floats

    def logit(self, text: Text, evidence: Sequence[float] = ()) -> float:
        slots, values = text.tokens
        total = self.bias + float(self.tokens[slots] @ values)
        total += float(self.embedding @ text.vector) if self.embedding.size else 0.0
        return total + (float(self.evidence @ np.array(evidence, np.float32)) if self.evidence.size else 0.0)

    def to_json(self) -> dict[str, Any]:
        slots = np.flatnonzero(self.tokens)
        arrays = {"tokens": self.tokens[slots], "embedding": self.embedding, "evidence": self.evidence}
        rounded = {name: array.astype(float).round(5).tolist() for name, array in arrays.items()}
        return {"bias": round(self.bias, 5), "token_slots": slots.tolist(), **rounded}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Weights:
        tokens = np.zeros(TOKEN_SLOTS, np.float32)
        tokens[data["token_slots"]] = data["tokens"]
        return cls(data["bias"], tokens, *(np.array(data[name], np.float32) for name in ("embedding", "evidence")))


@dataclass(frozen=True)
class Classifier:
    starter: Weights
    """Reads the text alone; its log-odds go into `evidence_features`."""
    learned: Weights | None = None
    """From the user's history, where that has both classes."""
    threshold: float = LOWEST_THRESHOLD

    def logit(self, text: Text, features: Sequence[float]) -> float:
        return self.learned.logit(text, features) if self.learned else features[0]

    def p_flaky(self, text: Text, features: Sequence[float]) -> float:
        return probability(self.logit(text, features))

    def to_json(self) -> dict[str, Any]:
        learned = self.learned and self.learned.to_json()
        return {"starter": self.starter.to_json(), "learned": learned, "threshold": self.threshold}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Classifier:
        learned = data["learned"] and Weights.from_json(data["learned"])
        return cls(Weights.from_json(data["starter"]), learned, data["threshold"])


def verdict_from(p_flaky: float, threshold: float, allows_flaky: bool, allows_real: bool) -> Verdict:
    if p_flaky >= threshold and allows_flaky:
        return Verdict.FLAKY
    return Verdict.REAL if p_flaky < REAL_BELOW and allows_real else Verdict.UNSURE


@lru_cache(maxsize=4)
def starter_weights(encoder_identity: str) -> Weights:
    """With another encoder than MiniLM, the shipped model reads tokens only."""
    shipped = orjson.loads((resources.files("failsig") / "models" / "starter.json").read_bytes())
    return Weights.from_json(shipped["minilm" if comparable(encoder_identity, MINILM_IDENTITY) else "any_encoder"])
