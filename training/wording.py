"""Rebuilds models/wording.json from the written lines, and prints its figures with each kind of line left out.

python training/wording.py
"""

from __future__ import annotations

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from failsig.history.kinds import SURE, Wording, tokens_of
from failsig.inputs.job_failures import fingerprint
from failsig.logs import failure_from_line
from failsig.records import Failure

ROOT = Path(__file__).resolve().parents[1]
FOLDS = 6
# The inverse strength of the penalty. Left-out kinds have the lowest loss near it.
_FREEDOM = 30


class Line(NamedTuple):
    failure: Failure
    reads: int
    """The position of its class in `Wording`."""
    fold: int


def written_lines() -> list[Line]:
    lines = []
    for reads, name in enumerate(Wording._fields):
        blocks = (ROOT / "training" / "wording_lines" / f"{name}.txt").read_text().split("\n\n")
        for kind, block in enumerate(blocks):
            texts = [text for text in block.splitlines() if not text.startswith("#")]
            lines += [Line(failure_from_line(text) or Failure(text), reads, (kind + reads) % FOLDS) for text in texts]
    return lines


def rows_of(lines: Sequence[Line]) -> list[dict[str, float]]:
    owns = [fingerprint(line.failure) for line in lines]
    return [
        dict.fromkeys(own, 1 / math.sqrt(len(own) or 1)) for own in (tokens_of(f.message, bool(f.test)) for f in owns)
    ]


def fit(lines: Sequence[Line]) -> tuple[Any, Any]:
    """Without biases, so that a message in unknown words reads like nothing."""
    columns, model = DictVectorizer(), LogisticRegression(C=_FREEDOM, fit_intercept=False, max_iter=1000)
    return columns, model.fit(columns.fit_transform(rows_of(lines)), [line.reads for line in lines])


def left_out(lines: Sequence[Line]) -> list[Wording]:
    """Each line, as read by a model that has seen none of its kind."""
    models = [fit([line for line in lines if line.fold != fold]) for fold in range(FOLDS)]
    rows = zip((models[line.fold] for line in lines), rows_of(lines), strict=True)
    return [Wording(*model.predict_proba(columns.transform([row]))[0]) for (columns, model), row in rows]


def main() -> None:
    lines = written_lines()
    truth, chances = np.array([line.reads for line in lines]), np.array(left_out(lines))
    print(f"{len(lines)} lines, {np.mean(chances.argmax(axis=1) == truth):.2f} of them in the right class")
    for name, least in SURE.items():
        reads = Wording._fields.index(name)
        sure, own = chances[:, reads] >= least, truth == reads
        print(f"{name}: sure of {sum(sure & own)} of its {sum(own)} lines, and of {sum(sure & ~own)} others")
    columns, model = fit(lines)
    weights = {token: model.coef_[:, at].round(2).tolist() for token, at in sorted(columns.vocabulary_.items())}
    (ROOT / "models" / "wording.json").write_text(json.dumps(weights, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
