"""Trains models/line-ranker.json, and measures the picker on projects left out of training.

python training/line_ranker.py DATA [--output FILE]

DATA holds lines/{logchunks,mixed,pytorch}/expected.jsonl and the logs that they name.
"""

import argparse
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_matrix

from failsig.logs.features import Describer
from failsig.logs.findings import Kind
from failsig.logs.picker import Picker
from failsig.logs.redaction import NO_PATTERNS
from failsig.logs.scan import Scan
from failsig.logs.scanning import scan_window
from failsig.logs.streaming import read_windows
from failsig.support.opening import decoded, file_chunks

SETS = ("logchunks", "mixed", "pytorch")
FOLDS = 10
MIN_PROJECTS_PER_WORD = 6
PENALTY = 4.0
WORD_PENALTY = 8.0
# The weights shrink towards these, not towards 0: what is known of CI logs, where the labelled ones have few examples.
PRIOR = {
    "kind runner": 4.0,
    "kind test": 2.0,
    "kind fault": 2.0,
    "kind compile": 2.0,
    "kind lint": 1.5,
    "kind build": 1.5,
    "annotated": 3.0,
    "last annotation": 2.0,
    "before the first generic line": 1.0,
    "step passed": -2.0,
    "after the last step": -2.0,
    "a later failed step": -0.5,
    "step was cancelled": -4.0,
    "consequence": -3.0,
    "generic": -2.0,
    "also in a passed step": -1.5,
    "folded": -1.5,
    "shape tagged notice": -2.0,
    "shape statistic": -2.0,
    "shape error label": 0.5,
    "no cue": -0.5,
    "outright": 0.5,
    "quiet": -1.5,
    "restates": -0.5,
    "in a clean-up": -3.0,
    "in a usage text": -2.0,
    "before a usage text": 2.0,
    "shape expected to fail": -2.0,
    "class warning": -0.5,
    "class tolerated": -1.0,
    "class passed": -1.0,
    "class progress": -0.5,
    "shape warning label": -1.5,
    "shape zero count": -3.0,
    "shape only counts": -1.0,
    "shape boilerplate": -1.0,
    "shape advice": -1.5,
    "retried": -1.0,
    "shape tick": -2.0,
    "shape killed": 1.5,
    "shape system error": 0.5,
    "shape test result": 1.0,
    "level warn": -1.0,
    "level info": -1.0,
    "level debug": -1.0,
}
MODEL_FILE = Path(__file__).resolve().parents[1] / "models" / "line-ranker.json"
ERROR_WORD = re.compile(r"(?i)error|fail|fatal|exception")

Vector = NDArray[np.float64]


@dataclass
class Example:
    data_set: str
    file: str
    project: str
    ranges: list[list[int]]
    scans: list[Scan]
    features: list[list[str]]
    """A row for each finding."""
    right: list[bool]

    def holds(self, line_number: int | None) -> bool:
        return line_number is not None and any(first <= line_number <= last for first, last in self.ranges)


def load_examples(data: Path) -> Iterator[Example]:
    for data_set in SETS:
        folder = data / "lines" / data_set
        for row in map(json.loads, (folder / "expected.jsonl").read_text(encoding="utf-8").splitlines()):
            windows = read_windows(decoded(file_chunks(folder / row["file"])))
            scans = [scan_window(window, NO_PATTERNS) for window in windows]
            example = Example(data_set, row["file"], row["project"], row["lines"], scans, [], [])
            for scan in scans:
                describer = Describer(scan)
                for finding in scan.findings:
                    if finding.kind not in (Kind.RECOVERED, Kind.SUITE) and not finding.passed_on_retry:
                        example.features.append(describer.describe(finding))
                        example.right.append(example.holds(finding.source_line))
            yield example


def vocabulary(examples: Sequence[Example]) -> list[str]:
    """A word that few projects use would only name them. It also keeps log text out of the model."""
    projects: dict[str, set[str]] = defaultdict(set)
    for example in examples:
        for name in {name for row in example.features for name in row}:
            projects[name].add(example.project)
    rare = {name for name, seen in projects.items() if name.startswith("word ") and len(seen) < MIN_PROJECTS_PER_WORD}
    return sorted({*projects, *PRIOR} - rare)


def train(examples: Sequence[Example]) -> dict[str, float]:
    """A softmax over each log's findings and "none of them", which is right where no finding is labelled."""
    names = vocabulary(examples)
    column = {name: position for position, name in enumerate(names)}
    rows = [[column[name] for name in row if name in column] for e in examples for row in [[], *e.features]]
    right = np.array([flag for e in examples for flag in [not any(e.right), *e.right]], dtype=float)
    pointers = np.cumsum([0, *map(len, rows)])
    matrix = csr_matrix((np.ones(pointers[-1]), [c for row in rows for c in row], pointers), (len(rows), len(names)))
    sizes = np.array([len(example.right) + 1 for example in examples])
    starts = np.cumsum(sizes) - sizes
    # Logs of one project repeat, so ten of them count for little more than three.
    logs_of = Counter(example.project for example in examples)
    importance = np.array([logs_of[example.project] ** -0.5 for example in examples])
    penalty = np.array([WORD_PENALTY if name.startswith("word ") else PENALTY for name in names])
    prior = np.array([PRIOR.get(name, 0.0) for name in names])

    def loss(weights: Vector) -> tuple[float, Vector]:
        scores = matrix @ weights
        odds = np.exp(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes))
        total, of_right = np.add.reduceat(odds, starts), np.add.reduceat(odds * right, starts)
        slope = odds * (np.repeat(importance / total, sizes) - right * np.repeat(importance / of_right, sizes))
        value = importance @ np.log(total / of_right) + penalty @ (weights - prior) ** 2 / 2
        return float(value), matrix.T @ slope + penalty * (weights - prior)

    fitted = minimize(loss, prior, jac=True, method="L-BFGS-B", options={"ftol": 1e-6}).x
    return {name: round(float(weight), 3) for name, weight in zip(names, fitted, strict=True) if abs(weight) >= 0.005}


def picked_lines(example: Example, weights: dict[str, float]) -> list[int | None]:
    picker = Picker(weights)
    for scan in example.scans:
        picker.add(scan)
    return [failure.line_number for failure in picker.picked().failures]


def cross_validate(examples: Sequence[Example]) -> list[list[int | None]]:
    """Each log's picks, by weights trained without its project."""
    fold_of = {project: n % FOLDS for n, project in enumerate(sorted({example.project for example in examples}))}
    weights = [train([e for e in examples if fold_of[e.project] != fold]) for fold in range(FOLDS)]
    return [picked_lines(example, weights[fold_of[example.project]]) for example in examples]


def last_error_lines(example: Example) -> list[int | None]:
    numbered = ((s.window.offset + index + 1, s.window.lines[index]) for s in example.scans for index in s.window.own)
    found: list[int | None] = [number for number, line in numbered if ERROR_WORD.search(line)]
    return found[::-1][:3]


def report(title: str, examples: Sequence[Example], picks: Sequence[list[int | None]]) -> None:
    for data_set in SETS:
        hits = [list(map(e.holds, lines)) for e, lines in zip(examples, picks, strict=True) if e.data_set == data_set]
        first, three = (np.mean([any(hit[:k]) for hit in hits]) for k in (1, 3))
        print(f"{title:28} {data_set:10} n={len(hits):<4} top-1 {first:.3f}  top-3 {three:.3f}")


def report_spread(examples: Sequence[Example], picks: Sequence[list[int | None]]) -> None:
    """A project's logs succeed or fail together, so the interval comes from resampling projects."""
    hits: dict[str, list[bool]] = defaultdict(list)
    for example, lines in zip(examples, picks, strict=True):
        if example.data_set == "logchunks":
            hits[example.project].append(any(map(example.holds, lines[:1])))
    counts = np.array([(sum(own), len(own)) for own in hits.values()])
    totals = np.random.default_rng(0).choice(counts, (2000, len(counts))).sum(axis=1)
    low, high = np.percentile(totals[:, 0] / totals[:, 1], [2.5, 97.5])
    print(f"95% interval of top-1 over {len(counts)} LogChunks projects: {low:.2f} to {high:.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--output", type=Path, default=MODEL_FILE)
    options = parser.parse_args()
    examples = list(load_examples(options.data))
    report("last line with an error word", examples, [last_error_lines(example) for example in examples])
    report("untrained prior", examples, [picked_lines(example, PRIOR) for example in examples])
    left_out = cross_validate(examples)
    report("projects left out", examples, left_out)
    report_spread(examples, left_out)
    weights = train(examples)
    report("in sample", examples, [picked_lines(example, weights) for example in examples])
    options.output.write_text(json.dumps({"weights": weights}, indent=0) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
