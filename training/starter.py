"""Rebuilds models/starter.json, and prints its figures on kinds of line that were left out of training.

python training/starter.py DATA
"""

from __future__ import annotations

import argparse
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from failsig import Job, Settings, Triage
from failsig.classifier.features import TOKEN_SLOTS, Text, probability
from failsig.classifier.fitting import fit_linear
from failsig.classifier.weights import LOWEST_THRESHOLD, Weights
from failsig.embedding.causes import embed_causes
from failsig.intake.job_failures import fingerprint
from failsig.logs import failure_from_line
from failsig.pipeline.study import Study
from failsig.readers import read_jobs
from failsig.signatures.members import cause_of
from failsig.store import Store
from failsig.store.snapshot import take_snapshot
from failsig.support.parallel import Workers
from failsig.support.problems import Problems

ROOT = Path(__file__).resolve().parents[1]
PENALTY_INVERSE = 6.0
FOLDS = 6
PUBLIC_TRUST = 0.5
"""One project's logs should not outweigh lines from many tools."""


class Example(NamedTuple):
    text: Text
    flaky: bool
    kind: int
    """Negative for public data."""


def written_examples() -> list[Example]:
    causes, answers = [], []
    for name in ("flaky", "real"):
        blocks = (ROOT / "training" / "starter_lines" / f"{name}.txt").read_text().split("\n\n")
        for kind, block in enumerate(blocks):
            for line in block.splitlines():
                if not line.startswith("#") and (failure := failure_from_line(line)):
                    own = fingerprint(failure)
                    causes.append(cause_of(own.cause, own.traits, own.test, own.message, ""))
                    answers.append((name == "flaky", kind))
    vectors = embed_causes(causes, Settings(), Workers())
    return [Example(Text(c, v), *answer) for c, v, answer in zip(causes, vectors, answers, strict=True)]


def veloren_jobs(data: Path) -> tuple[list[Job], int]:
    """All of them, and how many of the first may be trained on."""
    folder = data / "history" / "veloren"
    return list(read_jobs([folder / "jobs.jsonl"], Problems())), json.loads((folder / "split.json").read_text())[
        "train"
    ]


def public_examples(jobs: Sequence[Job]) -> list[Example]:
    """One for each cause and label."""
    empty = np.zeros(0, np.float32)
    with tempfile.TemporaryDirectory() as folder:
        triage, store = Triage(folder, Settings()), Store(Path(folder))
        triage.add(jobs)
        triage.cluster()
        untrained = Weights(0.0, np.zeros(TOKEN_SLOTS, np.float32), empty, empty)
        study = Study(store, take_snapshot(store, triage.settings), triage.settings, Workers(), untrained)
    return list(
        {(o.failure.cause, o.label.flaky): Example(o.text, o.label.flaky, -1) for o in study.observations}.values()
    )


def fit(examples: Sequence[Example], use_embedding: bool = True) -> Weights:
    flaky = np.array([example.flaky for example in examples])
    trust = np.array([PUBLIC_TRUST if example.kind < 0 else 1.0 for example in examples])
    return fit_linear(
        [example.text for example in examples], flaky, trust, PENALTY_INVERSE, use_embedding=use_embedding
    )


def validate(examples: Sequence[Example], use_embedding: bool) -> str:
    excused: dict[bool, list[bool]] = {True: [], False: []}
    for fold in range(FOLDS):
        weights = fit([e for e in examples if e.kind < 0 or e.kind % FOLDS != fold], use_embedding)
        for example in examples:
            if example.kind >= 0 and example.kind % FOLDS == fold:
                excused[example.flaky].append(probability(weights.logit(example.text)) >= LOWEST_THRESHOLD)
    flaky, real = (f"{sum(excused[kind])} of {len(excused[kind])}" for kind in (True, False))
    return f"flaky lines excused {flaky}, real lines excused {real}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    jobs, cut = veloren_jobs(parser.parse_args().data)
    written, public = written_examples(), public_examples(jobs[:cut])
    print(f"{len(written)} written lines, {len(public)} examples from Veloren's first {cut} jobs")
    variants = {"minilm": True, "any_encoder": False}
    for name, use_embedding in variants.items():
        print(f"{name}: {validate(written + public, use_embedding)}")
    shipped = {name: fit(written + public, use_embedding).to_json() for name, use_embedding in variants.items()}
    (ROOT / "models" / "starter.json").write_text(json.dumps(shipped, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
