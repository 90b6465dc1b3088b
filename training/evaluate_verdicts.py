"""Replays the gate on the public histories, each with a starter model that has seen nothing of its project.

python training/evaluate_verdicts.py DATA [--stores FOLDER]
"""

from __future__ import annotations

import json
import math
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from failsig import Job, Settings, Triage, Verdict
from failsig.evaluation.figures import GateFigures, gate_figures
from failsig.evaluation.outcomes import Truth, always_rerun, seen_elsewhere
from failsig.evaluation.replay import batches_of, replay
from failsig.history.timeline import DAY
from failsig.inputs import read_jobs
from failsig.pipeline.train import train
from failsig.store import Store
from failsig.store.snapshot import take_snapshot
from failsig.support.parallel import Workers
from failsig.support.problems import Problems
from failsig.verdicts.classifier.features import FEATURES
from failsig.verdicts.classifier.training import Schooling, Stage
from failsig.verdicts.classifier.weights import Classifier, Weights
from starter import parse_options, sources, starter_from, study_of

TRUTHS = {"FLAKY": Truth(True), "REAL": Truth(False), "BROKEN_TRUNK": Truth(False, breakage=True)}
SEEN_OR_NOT = Weights(4.0, evidence=np.array([-8.0 * (name == "never seen") for name in FEATURES], np.float32))
"""In place of the classifier: a failure that another change had is a flake, and any other is real."""


def every_few_days(first: float, days: int) -> Callable[[float], float]:
    return lambda time: first + (time - first) // (days * DAY) * days * DAY


def replayed(project: str, data: Path, stores: Path, starter: Classifier) -> dict[str, GateFigures]:
    """The history's `replay.json` says which jobs were flaky, and how often a model is written."""
    plan = json.loads((data / "history" / project / "replay.json").read_text())
    first = datetime.fromisoformat(plan["from"]).replace(tzinfo=UTC).timestamp()
    horizon = every_few_days(first, plan["every_days"])
    study = study_of(project, data, stores, starter, Settings(excuse_unfinished=True), horizon)
    runs = [run for run in study.history.runs if run.id in plan["truth"] and run.time >= first]
    batches, rules = batches_of(runs), study.rules

    def fixed(weights: Weights) -> Schooling:
        return Schooling([Stage(-math.inf, replace(starter, weights=weights), ())], ())

    calls = {
        "failsig, excuse_unfinished": replay(batches, rules, study.schooling),
        "failsig, default settings": replay(batches, replace(rules, settings=Settings()), study.schooling),
        "the starter, never adapted": replay(batches, rules, fixed(starter.weights)),
        "without the classifier": replay(batches, rules, fixed(SEEN_OR_NOT)),
        "seen on two other changes": seen_elsewhere(runs, study.history, horizon, 2),
        "always rerun": always_rerun(runs),
    }
    truths = {run: TRUTHS[plan["truth"][run.id]] for run in runs}
    return {name: gate_figures(own, truths) for name, own in calls.items()}  # type: ignore[arg-type]


def f1(jobs: Sequence[Job], said_flaky: Sequence[bool]) -> float:
    flaky = [job.label == Verdict.FLAKY for job in jobs]
    return 2 * sum(a and b for a, b in zip(flaky, said_flaky, strict=True)) / (sum(flaky) + sum(said_flaky))


def veloren(data: Path, stores: Path, starter: Classifier) -> str:
    """Trained once on the earlier jobs. The baseline calls a job flaky unless most under its name were real."""
    folder, store = data / "history" / "veloren", Store(stores / "veloren")
    jobs = list(read_jobs([folder / "jobs.jsonl"], Problems()))
    cut = json.loads((folder / "split.json").read_text())["train"]
    store.model_path.unlink(missing_ok=True)
    train(store, take_snapshot(store, Settings()), Settings(), Workers(), starter)
    scored = Triage(stores / "veloren", Settings()).score_jobs(jobs[cut:]).jobs
    votes = Counter((job.name, job.label) for job in jobs[:cut])
    by_name = [votes[job.name, Verdict.FLAKY] >= votes[job.name, Verdict.REAL] for job in jobs[cut:]]
    real, flaky = ([s for s in scored if s.job.label == label] for label in (Verdict.REAL, Verdict.FLAKY))
    return (
        f"F1 {f1(jobs[cut:], [s.p_flaky >= 0.5 for s in scored]):.2f} (job name alone {f1(jobs[cut:], by_name):.2f}), "
        f"flakes recognised {sum(s.verdict.excused for s in flaky)} of {len(flaky)}, "
        f"real called FLAKY {sum(s.verdict.excused for s in real)} of {len(real)}, "
        f"real let through {sum(not s.blocking for s in real)}"
    )


def row(name: str, figures: GateFigures) -> str:
    shares = (figures.recognised, figures.cleared, figures.blamed, figures.told)
    cells = ["-" if figure.value is None else f"{figure.value:.2f}" for figure in shares]
    missed = figures.let_through
    return f"| {name} | {' | '.join(cells)} | {round((missed.value or 0) * missed.n)} of {missed.n} |"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        options = parse_options(__doc__, scratch)
        wording, examples = sources(options.data, options.stores)
        # Ozone's PRs are of the same project as its trunk, so neither starter has seen that.
        without_ozone = starter_from(wording, examples, without="ozone-trunk")
        for project in ("ozone-trunk", "ozone-pr"):
            rows = replayed(project, options.data, options.stores, without_ozone)
            flakes = rows["always rerun"].cleared.n
            print(f"| {project}, {flakes} flakes | Recognised | Cleared | Blamed | Real told | Real let through |")
            print(*(row(name, figures) for name, figures in rows.items()), sep="\n", end="\n\n")
        print("Veloren:", veloren(options.data, options.stores, starter_from(wording, examples, without="veloren")))


if __name__ == "__main__":
    main()
