"""Trains models/line-ranker.json, and measures the picker on projects and tools that were left out of training.

python training/line_ranker.py DATA CORPUS [--output FILE]

DATA holds lines/{logchunks,mixed,pytorch}/expected.jsonl and the logs that they name. CORPUS is from line_corpus.py.
"""

import argparse
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.sparse import csr_matrix

from failsig.logs import parsers
from failsig.logs.findings import Kind
from failsig.logs.picker import Picker
from failsig.logs.ranker import Describer
from failsig.logs.scan import Scan
from failsig.logs.scanning import scan_window
from failsig.logs.streaming import read_windows, text_of_log
from failsig.settings import NO_PATTERNS

PUBLIC_SETS = ("logchunks", "mixed", "pytorch")
CORPUS, UNKNOWN_TOOLS = "corpus", "corpus, no parser"
SETS = (*PUBLIC_SETS, CORPUS, UNKNOWN_TOOLS)
GENERAL_PARSERS = {"compiler_error", "lint_line", "python_traceback", "stack_trace", "shell_saw_a_crash"}
"""These were written for no one tool, and stay on when a tool is measured as unknown."""
FOLDS = 10
MIN_PROJECTS_PER_WORD = 6
CORPUS_SHARE = 0.5
"""A tool's few short logs teach less than a project's do."""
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
    "ignored": -3.0,
    "a warning beside an error": -2.0,
    "shape points elsewhere": -2.0,
    "shape compares": 0.5,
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
    file: Path
    project: str
    is_right: Callable[[int | None, str, str], bool]
    """Is given a pick's line number, test and message."""
    scans: list[Scan] = field(init=False)
    features: list[list[str]] = field(default_factory=list)
    """A row for each finding."""
    right: list[bool] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.scans = [scan_window(window, NO_PATTERNS) for window in read_windows(text_of_log(self.file))]
        for scan in self.scans:
            describer = Describer(scan)
            for finding in scan.findings:
                if finding.kind not in (Kind.RECOVERED, Kind.SUITE) and not finding.passed_on_retry:
                    self.features.append(describer.describe(finding))
                    self.right.append(self.is_right(finding.source_line, finding.test, finding.message))

    def hits(self, weights: dict[str, float]) -> list[bool]:
        picker = Picker(weights, failed=self.data_set not in PUBLIC_SETS)
        for scan in self.scans:
            picker.add(scan)
        return [self.is_right(own.line_number, own.test, own.message) for own in picker.picked().failures]


def rows_of(file: Path) -> Iterator[dict[str, Any]]:
    return map(json.loads, file.read_text(encoding="utf-8").splitlines())


def is_labelled(ranges: list[list[int]], line: int | None, _test: str, _message: str) -> bool:
    return line is not None and any(first <= line <= last for first, last in ranges)


def is_planted(row: dict[str, Any], _line: int | None, test: str, message: str) -> bool:
    """It names the planted test, or says the planted error. A quote of the faulty source line does neither."""
    is_a_quote = bool(row["source"]) and message.endswith(row["source"])
    says = re.search(row["says"], message, re.IGNORECASE) is not None and not is_a_quote
    return says or (bool(row["test"]) and row["test"] in test.lower())


@contextmanager
def only_general_parsers() -> Iterator[None]:
    everyone = list(parsers.PARSERS)
    parsers.PARSERS[:] = [parser for parser in everyone if parser.read.__name__ in GENERAL_PARSERS]
    parsers.parsers_for.cache_clear()
    parsers.parsers_from_first_match.cache_clear()
    yield
    parsers.PARSERS[:] = everyone
    parsers.parsers_for.cache_clear()
    parsers.parsers_from_first_match.cache_clear()


def public_examples(data: Path) -> Iterator[Example]:
    for data_set in PUBLIC_SETS:
        folder = data / "lines" / data_set
        for row in rows_of(folder / "expected.jsonl"):
            yield Example(data_set, folder / row["file"], row["project"], partial(is_labelled, row["lines"]))


def corpus_examples(corpus: Path) -> Iterator[Example]:
    for data_set, parsing in ((CORPUS, nullcontext()), (UNKNOWN_TOOLS, only_general_parsers())):
        with parsing:
            for row in chain.from_iterable(map(rows_of, sorted(corpus.glob("*.jsonl")))):
                yield Example(data_set, corpus / row["file"], row["tool"], partial(is_planted, row))


def vocabulary(examples: Sequence[Example]) -> list[str]:
    """A word that few projects use would only name them. It also keeps log text out of the model."""
    projects: dict[str, set[str]] = defaultdict(set)
    for example in examples:
        for name in {name for row in example.features for name in row}:
            # The corpus's tools all print the words that were planted.
            projects[name].add(example.project if example.data_set in PUBLIC_SETS else CORPUS)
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
    importance = np.array(
        [logs_of[e.project] ** -0.5 * (1 if e.data_set in PUBLIC_SETS else CORPUS_SHARE) for e in examples]
    )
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


def cross_validate(examples: Sequence[Example]) -> list[list[bool]]:
    """Which of each log's picks are right, by weights trained without its project or tool."""
    fold_of = {project: n % FOLDS for n, project in enumerate(sorted({example.project for example in examples}))}
    weights = [train([e for e in examples if fold_of[e.project] != fold]) for fold in range(FOLDS)]
    return [example.hits(weights[fold_of[example.project]]) for example in examples]


def last_error_lines(example: Example) -> list[bool]:
    numbered = ((s.window.offset + index + 1, s.window.lines[index]) for s in example.scans for index in s.window.own)
    return [example.is_right(number, "", line) for number, line in numbered if ERROR_WORD.search(line)][::-1][:3]


def report(title: str, examples: Sequence[Example], hits: Sequence[list[bool]]) -> None:
    for data_set in SETS:
        by_project: dict[str, list[tuple[bool, bool, int]]] = defaultdict(list)
        for example, own in zip(examples, hits, strict=True):
            by_project[example.project] += [(any(own[:1]), any(own[:3]), 1)] * (example.data_set == data_set)
        counts = np.array([np.sum(own, axis=0) for own in by_project.values() if own])
        first, three, size = counts.sum(axis=0)
        # A project's logs succeed or fail together, so the interval comes from resampling projects.
        samples = np.random.default_rng(0).choice(counts, (2000, len(counts))).sum(axis=1)
        low, high = np.percentile(samples[:, 0] / samples[:, 2], [2.5, 97.5])
        print(
            f"{title:28} {data_set:17} {size:4} logs of {len(counts):2}:"
            f" top-1 {first / size:.3f} ({low:.2f} to {high:.2f}), top-3 {three / size:.3f}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--output", type=Path, default=MODEL_FILE)
    options = parser.parse_args()
    public = list(public_examples(options.data))
    examples = [*public, *corpus_examples(options.corpus)]
    report("last line with an error word", examples, list(map(last_error_lines, examples)))
    report("untrained prior", examples, [example.hits(PRIOR) for example in examples])
    report("project or tool left out", examples, cross_validate(examples))
    weights = train(examples)
    report("in sample", examples, [example.hits(weights) for example in examples])
    options.output.write_text(json.dumps({"weights": weights}, indent=0) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
