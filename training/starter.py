"""Rebuilds models/starter.json, and prints its figures with each project left out.

python training/starter.py DATA [--stores FOLDER]
"""

from __future__ import annotations

import argparse
import json
import logging
import random
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

from failsig import Failure, Settings, Triage
from failsig.evaluation.replay import Replay, midnight_before
from failsig.history.jobs import summary_of_failure
from failsig.history.kinds import Wording, kind_of
from failsig.history.states import Reading
from failsig.inputs import read_jobs
from failsig.inputs.job_failures import fingerprint
from failsig.logs import failure_from_line
from failsig.signatures.members import cause_of
from failsig.store import Store
from failsig.store.snapshot import take_snapshot
from failsig.support.problems import Problems
from failsig.verdicts.classifier.features import FEATURES, Text, Weights, features_of, probability
from failsig.verdicts.classifier.training import Example, Observation, Spreads, fit
from failsig.verdicts.evidence import Evidence
from failsig.verdicts.failures import FLAKY_FROM
from wording import left_out, written_lines

ROOT = Path(__file__).resolve().parents[1]
PROJECTS = ("dask", "ozone-trunk", "ratis", "veloren")
WRITTEN = "written lines"
# Words would only tell it which project an example is from.
EVIDENCE_ALONE = Spreads(evidence=1.5, tokens=0.0, embedding=0.0)
NO_WORDS = Text(cause_of("", "", "", "", ""), b"")
JOBS_TO_A_SOURCE = 500
"""A larger source is weighted down to this."""
FLAKY_SHARES = Wording(outside=1.0, timing=0.7, setup=0.4, logic=0.0, mistake=0.0)
"""How much of a written line of each class counts as a flake."""


def without_history(failure: Failure) -> Evidence:
    own = fingerprint(failure)
    summary = summary_of_failure(own, None, own.generic)
    return Evidence(summary, kind_of(summary), 0.0, 0.0)


def written_examples() -> Iterator[Example]:
    """Failures with no history, each read by a model of the wording that has seen none of its kind."""
    lines = written_lines()
    for line, wording in zip(lines, left_out(lines), strict=True):
        features = dict(zip(FEATURES, features_of(without_history(line.failure)), strict=True))
        read = {f"reads {name}": chance for name, chance in wording._asdict().items()}
        row, share = [read.get(name, value) for name, value in features.items()], FLAKY_SHARES[line.reads]
        yield from (
            Example(NO_WORDS, row, flaky, weight) for flaky, weight in ((True, share), (False, 1 - share)) if weight
        )


def real_bugs(data: Path) -> list[list[Evidence]]:
    """The failing tests of each bug in Defects4J and GitBug-Java."""
    bug_of, bugs = json.loads((data / "history/defects4j/causes.json").read_text())["truth"], defaultdict(list)
    for name in ("defects4j", "gitbug"):
        for job in read_jobs([next((data / "history" / name).glob("jobs.jsonl*"))], Problems()):
            for failure in job.failures[:1] or filter(None, map(failure_from_line, job.failure_lines[:1])):
                bugs[bug_of.get(str(job.id), (job.repo, job.head_sha or job.id))].append(without_history(failure))
    return list(bugs.values())


def as_on_prs(
    flakes: Sequence[Observation], bugs: Sequence[Sequence[Evidence]]
) -> Iterator[tuple[Evidence, bool, float]]:
    """A trunk has a PR's flakes but not its bugs, so each flake is paired with a bug that is planted in its job."""
    draw = random.Random(0)
    for flake in flakes:
        bug, bug_share, known, weight = draw.choice(bugs), draw.random(), flake.evidence, flake.example.weight
        # Most bugs go with the next commit, and so get a label.
        moved = round(known.job.flaky * bug_share)
        job = known.job._replace(flaky=known.job.flaky - moved, real=known.job.real + moved // 2)
        yield known._replace(on_trunk=False, job=job), True, (1 - bug_share) * weight
        # Those sets have only unit tests, so half of the bugs speak in the project's own words, as a timeout does.
        worded = draw.choice([draw.choice(bug), known])
        planted = Evidence(worded.failure, worded.kind, 0.0, 0.0, job, known.runs, known.failed_runs)
        # A bug that lands in a flaky class looks like any flake that is new.
        if not known.reading.changes and draw.random() < 0.5:
            planted = known._replace(
                failure=worded.failure, kind=worded.kind, job=job, on_trunk=False, reading=Reading()
            )
        yield planted._replace(others=len(bug) - 1), False, bug_share * weight


def replay_of(
    project: str, data: Path, stores: Path, starter: Weights, horizon: Callable[[float], float] = midnight_before
) -> Replay:
    """Of Veloren, only the jobs that may be trained on. A store that is already there is used again."""
    folder, settings = data / "history" / project, Settings()
    triage, store = Triage(stores / project, settings), Store(stores / project)
    if not store.exists():
        jobs = list(read_jobs([next(folder.glob("jobs.jsonl*"))], Problems()))
        split = folder / "split.json"
        triage.add(jobs[: json.loads(split.read_text())["train"]] if split.exists() else jobs)
        triage.cluster()
    return Replay(store, take_snapshot(store, settings), starter, horizon)


def sources(data: Path, stores: Path) -> dict[str, list[Example]]:
    """The labels are those that failsig finds, or are given in the records."""
    found, bugs = {WRITTEN: list(written_examples())}, real_bugs(data)
    for project in PROJECTS:
        observations = replay_of(project, data, stores, Weights()).observations
        rows = [(own.evidence, own.label.flaky, own.example.weight) for own in observations]
        rows += as_on_prs([own for own in observations if own.label.flaky and own.job.trunk], bugs)
        scale = min(JOBS_TO_A_SOURCE / sum(weight for _, _, weight in rows), 1.0)
        found[project] = [Example(NO_WORDS, features_of(own), flaky, scale * weight) for own, flaky, weight in rows]
    return found


def starter_from(examples: Mapping[str, Sequence[Example]], without: str = "") -> Weights:
    return fit([one for name, own in examples.items() if name != without for one in own], Weights(), EVIDENCE_ALONE)


def describe(examples: Sequence[Example], weights: Weights) -> str:
    flaky = np.array([example.flaky for example in examples])
    p_flaky = np.array([probability(weights.logit(example.text, example.features)) for example in examples])
    called = p_flaky >= FLAKY_FROM
    return (
        f"AUC {roc_auc_score(flaky, p_flaky):.2f}; at p_flaky {FLAKY_FROM}, "
        f"{called[flaky].sum()} of {flaky.sum()} flaky and {called[~flaky].sum()} of {(~flaky).sum()} real"
    )


def parse_options(description: str | None, scratch: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--stores", type=Path, default=Path(scratch), help="keep the ingested histories here")
    logging.getLogger("failsig").setLevel(logging.ERROR)
    return parser.parse_args()


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        options = parse_options(__doc__, scratch)
        examples = sources(options.data, options.stores)
    for name in PROJECTS:
        print(f"{name}: {describe(examples[name], starter_from(examples, without=name))}")
    starter = starter_from(examples).to_json()
    print("; ".join(f"{name} {weight:.2f}" for name, weight in starter["evidence"].items()))
    (ROOT / "models" / "starter.json").write_text(json.dumps(starter, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
