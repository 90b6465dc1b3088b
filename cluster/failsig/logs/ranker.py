"""The trained weights. `models/line-ranker.md` is their card."""

import json
from collections.abc import Iterable, Mapping
from functools import cache

from failsig.support.shipped import MODELS

Weights = Mapping[str, float]


@cache
def shipped_weights() -> Weights:
    model = json.loads((MODELS / "line-ranker.json").read_text(encoding="utf-8"))
    return dict(model["weights"])


def score(features: Iterable[str], weights: Weights) -> float:
    """Log-odds that this finding is the cause, against none of the log's findings being it."""
    # Rounded, because the order of a set of words, and so of the sum, differs between processes.
    return round(sum(weights.get(name, 0.0) for name in features), 6)
