"""Rebuilds models/category.json, and measures it with each set's projects left out.

python training/category.py DATA
"""

from __future__ import annotations

import argparse
import json
import logging
import tempfile
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from failsig import Settings, Triage
from failsig.fingerprints import digest
from failsig.fingerprints.masks import mask
from failsig.signatures.category import CATEGORIES, LEAST_PROBABILITY, UNKNOWN, nearness, words_read
from failsig.store import Store
from failsig.store.fingerprints import load_members

HERE = Path(__file__).resolve().parent
WRITTEN = "written"


class Example(NamedTuple):
    source: str
    category: str
    message: str


def examples(data: Path) -> Iterator[Example]:
    category = ""
    for line in (HERE / "category_lines.txt").read_text().splitlines():
        if line.strip("[]") in CATEGORIES:
            category = line.strip("[]")
        elif line and not line.startswith("#"):
            yield Example(WRITTEN, category, mask(line))
    for source, labels in tomllib.loads((HERE / "category_labels.toml").read_text()).items():
        inputs = [*data.glob(f"history/{source}/jobs.jsonl*"), *sorted(data.glob(f"lines/{source}/logs/*"))]
        with tempfile.TemporaryDirectory() as folder:
            Triage(folder, Settings()).ingest(inputs)
            with Store(Path(folder)).read() as db:
                messages = {digest(own.message)[:8]: own.message for own in load_members(db)}
        # A change to picking or masking can reword an error, which then drops out.
        for category, keys in labels.items():
            yield from (Example(source, category, messages[key]) for key in keys.split() if key in messages)


def fit(known: Sequence[Example], features: Any = nearness) -> tuple[list[str], Any]:
    """The clues are the words of the written lines, and those that two sets have: none is one project's own."""
    sources = defaultdict(set)
    for example in known:
        for word in words_read(example.message):
            sources[word].add(example.source)
    clues = sorted(word for word, own in sources.items() if word.isalpha() and (WRITTEN in own or len(own) > 1))
    inputs = features([example.message for example in known], clues)
    return clues, LogisticRegression(C=3, max_iter=500).fit(inputs, [example.category for example in known])


def exact_words(messages: Sequence[str], clues: Sequence[str]) -> Any:
    return np.array([np.isin(clues, words_read(message)) for message in messages], float)


def measure(name: str, known: Sequence[Example], features: Any) -> None:
    pairs = []
    for source in sorted({example.source for example in known} - {WRITTEN}):
        clues, model = fit([example for example in known if example.source != source], features)
        left_out = [example for example in known if example.source == source]
        inputs = features([example.message for example in left_out], clues)
        for example, chances in zip(left_out, model.predict_proba(inputs), strict=True):
            said = model.classes_[chances.argmax()] if chances.max() >= LEAST_PROBABILITY else UNKNOWN
            pairs.append((example.category, said))
    true, said = Counter(category for category, _ in pairs), Counter(given for _, given in pairs)
    right = Counter(category for category, given in pairs if category == given)
    print(f"{name}: {right.total()} of {len(pairs)} right; always {UNKNOWN} would get {true[UNKNOWN]}")
    for category in CATEGORIES:
        print(f"  {category}: {true[category]} labelled, {said[category]} said, {right[category]} right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    logging.getLogger("failsig").setLevel(logging.ERROR)
    known = list(examples(parser.parse_args().data))
    measure("With the encoder", known, nearness)
    measure("With exact words alone", known, exact_words)
    clues, model = fit(known)
    weights = dict(zip(clues, model.coef_.T.astype(float).round(2).tolist(), strict=True))
    saved = {"categories": model.classes_.tolist(), "biases": model.intercept_.astype(float).round(2).tolist()}
    (HERE.parent / "models" / "category.json").write_text(json.dumps(saved | {"weights": weights}) + "\n")


if __name__ == "__main__":
    main()
