"""Measures verdicts on Veloren, with a starter model that has seen none of its jobs.

python training/evaluate_verdicts.py DATA
"""

from __future__ import annotations

import argparse
import logging
import random
import statistics
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from failsig import Job, ScoredJob, Settings, Triage, Verdict
from failsig.classifier.weights import Weights
from failsig.logs import pick_from_file
from failsig.pipeline.train import train
from failsig.store import Store
from failsig.store.snapshot import take_snapshot
from failsig.support.parallel import Workers
from starter import fit, veloren_jobs, written_examples

SHOTS = 12
REPEATS = 20


def train_and_score(known: Sequence[Job], unseen: Sequence[Job], starter: Weights) -> Sequence[ScoredJob]:
    with tempfile.TemporaryDirectory() as folder:
        triage, store = Triage(folder, Settings()), Store(Path(folder))
        triage.add(known)
        triage.cluster()
        train(store, take_snapshot(store, triage.settings), triage.settings, Workers(), starter)
        return triage.score_jobs(unseen).jobs


def f1(jobs: Sequence[Job], said_flaky: Sequence[bool]) -> float:
    flaky = [job.label == Verdict.FLAKY for job in jobs]
    return 2 * sum(a and b for a, b in zip(flaky, said_flaky, strict=True)) / (sum(flaky) + sum(said_flaky))


def job_name_f1(known: Sequence[Job], unseen: Sequence[Job]) -> float:
    """A job is called flaky unless most of its known failures were real."""
    lead: Counter[str] = Counter()
    for job in known:
        lead[job.name] += 1 if job.label == Verdict.FLAKY else -1
    return f1(unseen, [lead[job.name] >= 0 for job in unseen])


def describe(scored: Sequence[ScoredJob]) -> str:
    real, flaky = ([s for s in scored if s.job.label == label] for label in (Verdict.REAL, Verdict.FLAKY))
    return (
        f"F1 {f1([s.job for s in scored], [s.p_flaky >= 0.5 for s in scored]):.3f}, "
        f"flaky excused {sum(s.verdict.excused for s in flaky)} of {len(flaky)}, "
        f"real excused {sum(s.verdict.excused for s in real)} of {len(real)}, "
        f"real not blocking {sum(not s.blocking for s in real)} of {len(real)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    logging.getLogger("failsig").setLevel(logging.ERROR)
    jobs, cut = veloren_jobs(parser.parse_args().data)
    jobs = [replace(job, failures=pick_from_file(job.log_path), log_path=None) for job in jobs if job.log_path]
    starter = fit(written_examples())

    print(f"Time split, {cut} jobs then {len(jobs) - cut}: job name only F1 {job_name_f1(jobs[:cut], jobs[cut:]):.3f}")
    print(f"  trained once: {describe(train_and_score(jobs[:cut], jobs[cut:], starter))}")
    days = sorted({job.time.date() for job in jobs[cut:] if job.time})
    nightly: list[ScoredJob] = []
    for day in days:
        today = [job for job in jobs[cut:] if job.time and job.time.date() == day]
        nightly += train_and_score(jobs[: jobs.index(today[0])], today, starter)
    print(f"  trained every night: {describe(nightly)}")

    ours, baseline = [], []
    for seed in range(REPEATS):
        shuffled = random.Random(seed).sample(jobs, len(jobs))
        half, unseen = shuffled[: len(jobs) // 2], shuffled[len(jobs) // 2 :]
        known = [j for label in (Verdict.FLAKY, Verdict.REAL) for j in [j for j in half if j.label == label][:SHOTS]]
        ours.append(f1(unseen, [scored.p_flaky >= 0.5 for scored in train_and_score(known, unseen, starter)]))
        baseline.append(job_name_f1(known, unseen))
    for name, values in (("failsig", ours), ("job name only", baseline)):
        spread = f"{statistics.mean(values):.3f} (standard deviation {statistics.stdev(values):.3f})"
        print(f"{SHOTS} examples a class, {REPEATS} random halves of {len(jobs)} jobs, {name}: F1 {spread}")


if __name__ == "__main__":
    main()
