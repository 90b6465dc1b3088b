"""Rebuilds models/starter.json, and prints its figures with each project, and each kind of written line, left out.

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
from typing import NamedTuple

import numpy as np
from sklearn.metrics import roc_auc_score

from failsig import Failure, Settings, Triage
from failsig.evaluation.replay import midnight_before
from failsig.fingerprints import tail_summary
from failsig.history.evidence import Evidence
from failsig.history.natures import nature_of
from failsig.history.timeline import identity_of
from failsig.inputs import read_jobs
from failsig.inputs.job_failures import fingerprint
from failsig.logs import failure_from_line
from failsig.pipeline.study import Study
from failsig.signatures.members import cause_of
from failsig.store import Store
from failsig.store.snapshot import take_snapshot
from failsig.support.parallel import Workers
from failsig.support.problems import Problems
from failsig.verdicts.classifier.features import FEATURES, Facts, Text, features_of, probability
from failsig.verdicts.classifier.fitting import Spreads, fit
from failsig.verdicts.classifier.observations import Observation
from failsig.verdicts.classifier.weights import FLAKY_FROM, Classifier, Weights

ROOT = Path(__file__).resolve().parents[1]
PROJECTS = ("ozone-trunk", "ratis", "veloren")
WRITTEN = "written lines"
FOLDS = 6
WORDS_ALONE = Spreads(evidence=2.5, tokens=2.5, embedding=0.0)
# Words would only tell it which project an example is from.
EVIDENCE_ALONE = Spreads(evidence=1.5, tokens=0.0, embedding=0.0)
NO_WORDS = Text(cause_of("", "", "", "", ""), b"")
JOBS_TO_A_SOURCE = 500
"""A larger source is weighted down to this."""


class Example(NamedTuple):
    text: Text
    features: Sequence[float]
    flaky: bool
    weight: float


class Line(NamedTuple):
    facts: Facts
    text: Text
    flaky: bool
    fold: int


def written_lines() -> list[Line]:
    lines = []
    for name in ("flaky", "real"):
        blocks = (ROOT / "training" / "starter_lines" / f"{name}.txt").read_text().split("\n\n")
        for kind, block in enumerate(blocks):
            for line in block.splitlines():
                if not line.startswith("#") and (failure := failure_from_line(line)):
                    lines.append(Line(*without_history(failure), name == "flaky", kind % FOLDS))
    return lines


def without_history(failure: Failure) -> tuple[Facts, Text]:
    own = fingerprint(failure)
    identity = identity_of(own, None, own.generic)
    cause = cause_of(own.cause, own.traits, own.test, own.message, tail_summary(failure.tail, failure.message))
    return Facts(identity, Evidence(nature_of(identity), 0.0, 0.0), 0, 0, 0.0), Text(cause, b"")


def real_bugs(data: Path, wording: Weights) -> list[list[Facts]]:
    """The failing tests of each bug in Defects4J."""
    folder, bugs = data / "history" / "defects4j", defaultdict(list)
    bug_of = json.loads((folder / "causes.json").read_text())["truth"]
    for job in read_jobs([folder / "jobs.jsonl.gz"], Problems()):
        for failure in job.failures[:1]:
            facts, text = without_history(failure)
            bugs[bug_of[str(job.id)]].append(facts._replace(text_logit=wording.logit(text)))
    return list(bugs.values())


def as_on_prs(flakes: Sequence[Observation], bugs: Sequence[Sequence[Facts]]) -> Iterator[tuple[Facts, bool, float]]:
    """A trunk has a PR's flakes but not its bugs, so each flake is paired with a bug that is planted in its job."""
    draw = random.Random(0)
    for flake in flakes:
        bug, bug_share, known = draw.choice(bugs), draw.random(), flake.facts.evidence
        job = known.job._replace(flaky=round(known.job.flaky * (1 - bug_share)))
        yield (
            flake.facts._replace(evidence=known._replace(on_trunk=False, job=job)),
            True,
            (1 - bug_share) * flake.weight,
        )
        # Defects4J has only unit tests, so half of the bugs speak in the project's own words, as a timeout does.
        facts = draw.choice([draw.choice(bug), flake.facts])
        evidence = Evidence(facts.evidence.nature, 0.0, 0.0, job, known.runs, known.failed_runs)
        # A bug that lands in a flaky class looks like any flake that is new.
        if not known.changes and draw.random() < 0.5:
            evidence = known._replace(nature=evidence.nature, job=job, on_trunk=False)
        yield facts._replace(evidence=evidence, others=len(bug) - 1), False, bug_share * flake.weight


def fit_wording(lines: Sequence[Line]) -> Weights:
    return fit([Example(line.text, [0.0] * len(FEATURES), line.flaky, 1.0) for line in lines], Weights(), WORDS_ALONE)


def written_examples(lines: Sequence[Line]) -> list[Example]:
    """Failures with no history, each read by a model of the wording that has seen none of its kind."""
    wordings = [fit_wording([line for line in lines if line.fold != fold]) for fold in range(FOLDS)]
    return [
        Example(text, features_of(facts._replace(text_logit=wordings[fold].logit(text))), flaky, 1.0)
        for facts, text, flaky, fold in lines
    ]


def study_of(
    project: str,
    data: Path,
    stores: Path,
    starter: Classifier,
    settings: Settings | None = None,
    horizon: Callable[[float], float] = midnight_before,
) -> Study:
    """Of Veloren, only the jobs that may be trained on. A store that is already there is used again."""
    folder, settings = data / "history" / project, settings or Settings()
    triage, store = Triage(stores / project, settings), Store(stores / project)
    if not store.exists():
        jobs = list(read_jobs([next(folder.glob("jobs.jsonl*"))], Problems()))
        split = folder / "split.json"
        triage.add(jobs[: json.loads(split.read_text())["train"]] if split.exists() else jobs)
        triage.cluster()
    return Study(store, take_snapshot(store, settings), settings, Workers(), starter, horizon)


def sources(data: Path, stores: Path) -> tuple[Weights, dict[str, list[Example]]]:
    """The model of the wording, and the examples by source. Labels are failsig's own signs, or given in the records."""
    lines = written_lines()
    wording, found = fit_wording(lines), {WRITTEN: written_examples(lines)}
    bugs = real_bugs(data, wording)
    for project in PROJECTS:
        observations = study_of(project, data, stores, Classifier(wording, Weights())).observations
        rows = [(o.facts, o.flaky, o.weight) for o in observations]
        rows += as_on_prs([o for o in observations if o.flaky and o.run.trunk], bugs)
        scale = min(JOBS_TO_A_SOURCE / sum(weight for _, _, weight in rows), 1.0)
        found[project] = [Example(NO_WORDS, features_of(facts), flaky, scale * weight) for facts, flaky, weight in rows]
    return wording, found


def starter_from(wording: Weights, examples: Mapping[str, Sequence[Example]], without: str = "") -> Classifier:
    chosen = [example for name, own in examples.items() if name != without for example in own]
    return Classifier(wording, fit(chosen, Weights(), EVIDENCE_ALONE))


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
        wording, examples = sources(options.data, options.stores)
    starter = starter_from(wording, examples)
    by_text = Weights(evidence=np.array([2.0 * (name == "text") for name in FEATURES], np.float32))
    for name, own in examples.items():
        # The written lines are already read by models that left out their kind.
        weights = starter.weights if name == WRITTEN else starter_from(wording, examples, without=name).weights
        print(f"{name}: {describe(own, weights)}. The wording alone: {describe(own, by_text)}")
    print("; ".join(f"{name} {weight:.2f}" for name, weight in starter.weights.to_json()["evidence"].items()))
    (ROOT / "models" / "starter.json").write_text(json.dumps(starter.to_json(), separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
