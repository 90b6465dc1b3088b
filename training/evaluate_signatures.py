"""Measures signatures against known causes, with each part taken out in turn, and replays histories night by night.

python training/evaluate_signatures.py DATA
"""

from __future__ import annotations

import argparse
import logging
import shutil
import tempfile
import tomllib
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from drain3 import TemplateMiner
from drain3.template_miner_config import TemplateMinerConfig
from safetensors.numpy import load_file, save_file
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from failsig import Job, Settings, Triage
from failsig.signatures.clustering import HORIZON, Point, cluster_points, near_pairs
from failsig.signatures.encoder import MINILM_NAME, TABLE, WEIGHTS_FILE, unit
from failsig.signatures.vectors import embed_wordings
from failsig.signatures.words import Rarity
from failsig.store import Store
from failsig.store.signatures import load_reviews
from failsig.support.shipped import MODELS
from signature_data import DataSet, data_set, failed_jobs, history, truth_of

Groups = Sequence[Hashable]
Method = Callable[[DataSet], Groups]
"""Gives a group for each cause."""
LABELLED = ("defects4j", "cockpit-known", "bump", "apache-flakes")
SHIPPED = Settings().encoder
NIGHTS = 10


def points_of(found: DataSet, encoder: str = SHIPPED, by_rarity: bool = True) -> list[Point]:
    rarity = Rarity.learn(found.wordings) if by_rarity else Rarity()
    vectors = embed_wordings(found.wordings, rarity, Settings(encoder=encoder))
    return [Point(e.traits, v, e.cause in found.recurring) for e, v in zip(found.examples, vectors, strict=True)]


def clustered(found: DataSet, encoder: str = SHIPPED, by_rarity: bool = True, **changes: Any) -> Groups:
    points = [point._replace(**changes) for point in points_of(found, encoder, by_rarity)]
    return cluster_points(points, near_pairs(points))


def without(part: str, found: DataSet) -> Groups:
    return clustered(found._replace(wordings=[own._replace(**{part: ()}) for own in found.wordings]))


def connected_parts(found: DataSet) -> Groups:
    edges = np.array([pair for pair, distance in near_pairs(points_of(found)).items() if distance <= HORIZON])
    graph = coo_matrix((np.ones(len(edges)), edges.reshape(-1, 2).T), shape=(len(found.examples),) * 2)
    return list(connected_components(graph, directed=False)[1])


def drain(found: DataSet) -> Groups:
    miner = TemplateMiner(config=TemplateMinerConfig())
    return [miner.add_log_message(f"{own.test} {own.message}")["cluster_id"] for own in found.examples]


def random_encoder(folder: Path) -> str:
    weights = Path(shutil.copytree(MODELS / "encoder", folder / "random"), WEIGHTS_FILE)
    table = unit(np.random.default_rng(0).normal(size=load_file(weights)[TABLE].shape))
    save_file({TABLE: table.astype(np.float16)}, weights)
    return str(weights.parent)


def methods(folder: Path) -> dict[str, Method]:
    return {
        "failsig": clustered,
        "Drain3": drain,
        "No embedding: each cause alone": lambda found: range(len(found.examples)),
        "No embedding: the hard splits alone": lambda found: [own.traits for own in found.examples],
        "Connected parts in place of HDBSCAN": connected_parts,
        "No hard splits": partial(clustered, traits=""),
        "No rarity": partial(clustered, by_rarity=False),
        **{f"No {part}": partial(without, part) for part in ("subject", "place", "tail")},
        "Encoder of random vectors": partial(clustered, encoder=random_encoder(folder)),
        "MiniLM as the encoder": partial(clustered, encoder=MINILM_NAME),
    }


def bcubed(found: Groups, truth: Groups) -> tuple[float, float, float]:
    both = Counter(zip(found, truth, strict=True))
    sizes = Counter(found), Counter(truth)
    p, r = (sum(n * n / sizes[side][pair[side]] for pair, n in both.items()) / len(truth) for side in (0, 1))
    return p, r, 2 * p * r / (p + r)


def print_row(name: str, figures: Sequence[tuple[float, float, float]]) -> None:
    cells = " | ".join(f"{p:.2f} / {r:.2f} / {f1:.3f}" for p, r, f1 in figures)
    print(f"| {name} | {cells} | {np.mean([f1 for _, _, f1 in figures]):.3f} |", flush=True)


def measured(method: Method, found: DataSet) -> tuple[float, float, float]:
    groups = dict(zip((example.cause for example in found.examples), method(found), strict=True))
    given = [(own.project, groups.get(own.cause, own.cause)) for own in found.answers]
    return bcubed(given, [answer.truth for answer in found.answers])


def near_misses(data: Path) -> DataSet:
    groups = tomllib.loads((data / "cases" / "groups.toml").read_text())["groups"]
    lines = {f"{group}.{n}": line for group, own in enumerate(groups) for n, line in enumerate(own)}
    jobs = [Job(key, "job", conclusion="failure", failure_lines=(line,)) for key, line in lines.items()]
    return data_set("near misses", jobs, {key: ("", key.partition(".")[0]) for key in lines})


def compare(data: Path, folder: Path) -> None:
    sets = [*(history(data, name) for name in LABELLED), near_misses(data)]
    print(f"| Method | {' | '.join(f'{found.name} (n={len(found.answers)})' for found in sets)} | Mean F1 |")
    for name, method in methods(folder).items():
        print_row(name, [measured(method, found) for found in sets])


def signatures_after(jobs: Sequence[Job], nights: int = 1) -> dict[str, str]:
    jobs, size = sorted(jobs, key=lambda job: str(job.time)), -(-len(jobs) // nights)
    with tempfile.TemporaryDirectory() as store:
        triage = Triage(store, Settings())
        for start in range(0, len(jobs), size):
            triage.add(jobs[start : start + size])
            triage.cluster()
        return {str(record["id"]): record["signature"] or str(record["id"]) for record in triage.export()}


def compare_in_a_store(data: Path) -> None:
    """With what only a store shows: the helpers that many tests share, and the nights."""
    names = (*LABELLED, "ozone-waits")
    sets = [(jobs := failed_jobs(data / "history" / name), truth_of(data / "history" / name, jobs)) for name in names]
    variants: dict[str, tuple[int, AbstractContextManager[object]]] = {
        "At once": (1, nullcontext()),
        "In ten nights": (NIGHTS, nullcontext()),
        "No callers of helpers": (1, patch("failsig.pipeline.cluster.learn_helpers", return_value=set())),
    }
    print(f"| In a store | {' | '.join(names)} | Mean F1 |")
    for name, (nights, change) in variants.items():
        figures = []
        with change:
            for jobs, truth in sets:
                found = signatures_after(jobs, nights)
                given = [(project, found[key]) for key, (project, _) in truth.items()]
                figures.append(bcubed(given, list(truth.values())))
        print_row(name, figures)


def compare_shared_jobs(folder: Path) -> None:
    """No labelled set has several failures in a job, so this lists what they join in a real history, for reading."""
    with tempfile.TemporaryDirectory() as scratch:
        joined = Triage(Path(scratch, "joined"), Settings())
        joined.add(failed_jobs(folder))
        apart = Triage(shutil.copytree(joined.folder, Path(scratch, "apart")), Settings())
        joined.cluster()
        with patch("failsig.pipeline.cluster.together", return_value={}):
            apart.cluster()
        before, after = (own.signatures() for own in (apart, joined))
        print(f"{folder.name}: {len(before)} signatures without shared jobs, and {len(after)} with them")
        kept = {own.id for own in after}
        for own in (own for own in before if own.id not in kept):
            whole = joined.signature(apart.signature(own.id).variants[0].fingerprint).signature
            print(f"  {own.title} ({own.failures} jobs) joins {whole.title}")


def replay(folder: Path) -> None:
    jobs = sorted(failed_jobs(folder), key=lambda job: str(job.time))
    kept_shares, agreed, scored_count = [], 0, 0
    with tempfile.TemporaryDirectory() as store:
        triage = Triage(store, Settings())
        before: dict[str, str] = {}
        known: set[str] = set()
        for _, group in groupby(jobs, key=lambda job: str(job.time)[:7]):
            month = [replace(job, run_attempt=None) for job in group]
            scored = [own for own in triage.score_jobs(month).jobs if own.failures] if before else []
            triage.add(month)
            triage.train()
            records = list(triage.export())
            after = {str(record["id"]): record["signature"] for record in records if record["signature"]}
            with Store(Path(store)).read() as db:
                aliases = load_reviews(db).aliases
            if before:
                kept_shares.append(
                    sum(after[key] == aliases.get(old, old) for key, old in before.items()) / len(before)
                )
            for one in scored:
                nightly = after[str(one.job.id)]
                agreed += (
                    nightly == aliases.get(one.signature, one.signature) if one.signature else nightly not in known
                )
            scored_count += len(scored)
            known = {signature for record in records for signature in record.get("signatures", {}).values()}
            before = after
    at_once = signatures_after(jobs)
    alike = bcubed(list(before.values()), [at_once[key] for key in before])[2]
    print(
        f"{folder.name}: {len(kept_shares) + 1} monthly runs, {len(set(before.values()))} signatures, "
        f"ids kept at worst {min(kept_shares):.3f}; score agreed with the next run on {agreed} of {scored_count} jobs; "
        f"F1 against one run on all of it {alike:.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    data = parser.parse_args().data
    logging.getLogger("failsig").setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        compare(data, Path(folder))
    compare_in_a_store(data)
    compare_shared_jobs(data / "history" / "ozone-trunk")
    for project in ("pulsar", "ratis"):
        replay(data / "history" / project)


if __name__ == "__main__":
    main()
