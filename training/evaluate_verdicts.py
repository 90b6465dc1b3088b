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

from failsig import Job, Settings, Triage, Verdict
from failsig.evaluation.baselines import Truth, always_rerun, seen_elsewhere
from failsig.evaluation.figures import GateFigures, gate_figures
from failsig.evaluation.replay import Replay
from failsig.history.jobs import DAY, JobSummary
from failsig.inputs import read_jobs
from failsig.pipeline.train import train
from failsig.store import Store
from failsig.store.snapshot import take_snapshot
from failsig.support.problems import Problems
from failsig.verdicts.classifier.features import Weights
from starter import parse_options, replay_of, sources, starter_from

TRUTHS = {"FLAKY": Truth(True), "REAL": Truth(False), "BROKEN_TRUNK": Truth(False, breakage=True)}
LEFT_OUT = {"dask": "dask", "ozone-trunk": "ozone-trunk", "ozone-pr": "ozone-trunk"}
"""The source that each history's starter has not seen."""


def every_few_days(first: float, days: int) -> Callable[[float], float]:
    return lambda time: first + (time - first) // (days * DAY) * days * DAY


def as_pull_request(job: JobSummary) -> JobSummary:
    """A trunk job, as an innocent change on top of its commit would have had it."""
    return replace(job, trunk=False, pr=1, change=f"#{job.workflow}", sha=job.workflow, branch="topic")


def replayed(project: str, data: Path, stores: Path, starter: Weights) -> dict[str, GateFigures]:
    """The history's `replay.json` says which jobs were flaky, and how often a model is written."""
    plan = json.loads((data / "history" / project / "replay.json").read_text())
    first = datetime.fromisoformat(plan["from"]).replace(tzinfo=UTC).timestamp()
    horizon = every_few_days(first, plan["every_days"])
    replay = replay_of(project, data, stores, starter, horizon)
    jobs = [job for job in replay.snapshot.jobs if job.id in plan["truth"] and job.time >= first]
    if plan.get("as_pull_requests"):
        jobs = list(map(as_pull_request, jobs))
    truths = {job: TRUTHS[plan["truth"][job.id]] for job in jobs}
    verdicts = {
        "failsig": replay.judge(jobs, Settings()),
        "with excuse_unfinished": replay.judge(jobs, lax := Settings(excuse_unfinished=True)),
        "seen on two other changes": seen_elsewhere(jobs, replay.snapshot.jobs, horizon, 2),
        "always rerun": always_rerun(jobs),
    }
    replay.stages = [(-math.inf, Weights())]
    verdicts["with excuse_unfinished, without the classifier"] = replay.judge(jobs, lax)
    return {name: gate_figures(own, truths) for name, own in verdicts.items()}


def correlations(replay: Replay) -> str:
    evaluation = replay.evaluation()
    methods = ", ".join(f"{name} {own['mcc'].value:.2f}" for name, own in evaluation.methods.items())
    return f"MCC on {evaluation.flaky} flaky and {evaluation.real} real jobs: {methods}"


def f1(jobs: Sequence[Job], said_flaky: Sequence[bool]) -> float:
    flaky = [job.label == Verdict.FLAKY for job in jobs]
    return 2 * sum(a and b for a, b in zip(flaky, said_flaky, strict=True)) / (sum(flaky) + sum(said_flaky))


def veloren(data: Path, stores: Path, starter: Weights) -> str:
    """Trained once on the earlier jobs. The baseline calls a job flaky unless most under its name were real."""
    folder, store = data / "history" / "veloren", Store(stores / "veloren")
    jobs = list(read_jobs([folder / "jobs.jsonl"], Problems()))
    cut = json.loads((folder / "split.json").read_text())["train"]
    store.model_path.unlink(missing_ok=True)
    train(store, take_snapshot(store, Settings()), starter)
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
    shares = (figures.unattended, figures.recognised, figures.cleared, figures.blamed, figures.told)
    cells = ["-" if figure.value is None else f"{figure.value:.2f}" for figure in shares]
    missed = figures.let_through
    return f"| {name} | {' | '.join(cells)} | {round((missed.value or 0) * missed.n)} of {missed.n} |"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        options = parse_options(__doc__, scratch)
        data, stores = options.data, options.stores
        examples = sources(data, stores)
        for project, source in LEFT_OUT.items():
            rows = replayed(project, data, stores, starter := starter_from(examples, without=source))
            flakes = rows["always rerun"].cleared.n
            print(f"| {project}, {flakes} flakes | No person | Recognised | Cleared | Blamed | Told | Let through |")
            print(*(row(name, figures) for name, figures in rows.items()), sep="\n")
            print(correlations(replay_of(project, data, stores, starter)), end="\n\n")
        print("Veloren:", veloren(data, stores, starter_from(examples, without="veloren")))


if __name__ == "__main__":
    main()
