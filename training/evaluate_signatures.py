"""Measures signatures against known causes, with each part taken out in turn, and replays histories night by night.

python training/evaluate_signatures.py DATA

The shipped encoder has seen the labelled sets, so each project is measured with one that is tuned here without it.
"""

from __future__ import annotations

import argparse
import logging
import tempfile
import tomllib
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from drain3 import TemplateMiner
from drain3.template_miner_config import TemplateMinerConfig
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

import encoder
from encoder_data import DataSet, data_set, failed_jobs, history, truth_of
from failsig import Job, Settings, Triage
from failsig.signatures.clustering import HORIZON, Point, cluster_points, near_pairs
from failsig.signatures.encoder import MINILM_NAME, unit
from failsig.signatures.vectors import embed_wordings
from failsig.signatures.words import Rarity
from failsig.store import Store
from failsig.store.signatures import load_reviews
from failsig.support.parallel import Workers

Groups = Sequence[Hashable]
Method = Callable[[DataSet, str], Groups]
"""From a data set and an encoder's folder to a group for each cause."""
FOLDS = 3
NIGHTS = 10


def points_of(found: DataSet, folder: str, by_rarity: bool = True) -> list[Point]:
    rarity = Rarity.learn(found.wordings) if by_rarity else Rarity()
    vectors = embed_wordings(found.wordings, rarity, Settings(encoder=folder), Workers())
    return [Point(e.traits, v, e.cause in found.recurring) for e, v in zip(found.examples, vectors, strict=True)]


def clustered(found: DataSet, folder: str, by_rarity: bool = True, **changes: Any) -> Groups:
    points = [point._replace(**changes) for point in points_of(found, folder, by_rarity)]
    return cluster_points(points, near_pairs(points))


def without(part: str, found: DataSet, folder: str) -> Groups:
    return clustered(found._replace(wordings=[own._replace(**{part: ()}) for own in found.wordings]), folder)


def connected_parts(cut: float, found: DataSet, folder: str) -> Groups:
    edges = np.array([pair for pair, distance in near_pairs(points_of(found, folder)).items() if distance <= cut])
    graph = coo_matrix((np.ones(len(edges)), edges.reshape(-1, 2).T), shape=(len(found.examples),) * 2)
    return list(connected_components(graph, directed=False)[1])


def drain(found: DataSet, _: str) -> Groups:
    miner = TemplateMiner(config=TemplateMinerConfig())
    return [miner.add_log_message(f"{own.test} {own.message}")["cluster_id"] for own in found.examples]


def methods(folder: Path) -> dict[str, Method]:
    return {
        "failsig": clustered,
        "No embedding: each cause alone": lambda found, _: range(len(found.examples)),
        "No embedding: the hard splits alone": lambda found, _: [own.traits for own in found.examples],
        "Connected parts in place of HDBSCAN": partial(connected_parts, HORIZON),
        **{f"Connected parts, cut at {cut}": partial(connected_parts, cut) for cut in (0.1, 0.15, 0.2)},
        "Recurring causes count once": partial(clustered, recurs=False),
        "No hard splits": partial(clustered, traits=""),
        "No rarity": partial(clustered, by_rarity=False),
        **{f"No {part}": partial(without, part) for part in ("subject", "place", "tail")},
        "Encoder not tuned": lambda found, _: clustered(found, str(folder / "untuned")),
        "Encoder of random vectors": lambda found, _: clustered(found, str(folder / "random")),
        "MiniLM as the encoder": lambda found, _: clustered(found, MINILM_NAME),
        "Drain3": drain,
    }


def bcubed(found: Groups, truth: Groups) -> tuple[float, float, float]:
    both = Counter(zip(found, truth, strict=True))
    sizes = Counter(found), Counter(truth)
    p, r = (sum(n * n / sizes[side][pair[side]] for pair, n in both.items()) / len(truth) for side in (0, 1))
    return p, r, 2 * p * r / (p + r)


def print_row(name: str, figures: Sequence[tuple[float, float, float]]) -> None:
    cells = " | ".join(f"{p:.2f} / {r:.2f} / {f1:.3f}" for p, r, f1 in figures)
    print(f"| {name} | {cells} | {np.mean([f1 for _, _, f1 in figures]):.3f} |", flush=True)


def held_out(method: Method, found: DataSet, encoder_for: Mapping[str, str]) -> tuple[float, float, float]:
    causes = [example.cause for example in found.examples]
    folders = {encoder_for[answer.project] for answer in found.answers}
    groups = {folder: dict(zip(causes, method(found, folder), strict=True)) for folder in folders}
    given = [(own.project, groups[encoder_for[own.project]].get(own.cause, own.cause)) for own in found.answers]
    return bcubed(given, [answer.truth for answer in found.answers])


def near_misses(data: Path) -> DataSet:
    groups = tomllib.loads((data / "cases" / "groups.toml").read_text())["groups"]
    lines = {f"{group}.{n}": line for group, own in enumerate(groups) for n, line in enumerate(own)}
    jobs = [Job(key, "job", conclusion="failure", failure_lines=(line,)) for key, line in lines.items()]
    return data_set("near misses", jobs, {key: ("", key.partition(".")[0]) for key in lines})


def compare(data: Path, folder: Path) -> None:
    tokenizer, table = encoder.untuned(data)
    encoder.save(folder / "untuned", tokenizer, table)
    encoder.save(folder / "random", tokenizer, unit(np.random.default_rng(0).normal(size=table.shape)))
    training = [history(data, name) for name in encoder.LABELLED + encoder.UNLABELLED]
    measured = [*training[: len(encoder.LABELLED)], near_misses(data)]
    projects = sorted({answer.project for found in measured for answer in found.answers})
    for fold in range(FOLDS):
        left_out = set(projects[fold::FOLDS]) - {""}
        encoder.save(folder / str(fold), tokenizer, encoder.tune(tokenizer, table, training, left_out))
    encoder_for = {project: str(folder / str(number % FOLDS)) for number, project in enumerate(projects)}
    print(f"| Method | {' | '.join(f'{found.name} (n={len(found.answers)})' for found in measured)} | Mean F1 |")
    for name, method in methods(folder).items():
        print_row(name, [held_out(method, found, encoder_for) for found in measured])


def signatures_after(nights: Sequence[Sequence[Job]], settings: Settings) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as store:
        triage = Triage(store, settings)
        for jobs in nights:
            triage.add(jobs)
            triage.cluster()
        return {str(record["id"]): record["signature"] or str(record["id"]) for record in triage.export()}


def compare_nights(data: Path, settings: Settings) -> None:
    """Signatures only grow, so a store that was filled night by night may differ from one that was filled at once."""
    sets = [
        (jobs := failed_jobs(data / "history" / name), truth_of(data / "history" / name, jobs))
        for name in encoder.LABELLED
    ]
    for count in (1, NIGHTS):
        figures = []
        for jobs, truth in sets:
            jobs = sorted(jobs, key=lambda job: str(job.time))
            size = -(-len(jobs) // count)
            found = signatures_after([jobs[start : start + size] for start in range(0, len(jobs), size)], settings)
            figures.append(bcubed([(project, found[key]) for key, (project, _) in truth.items()], list(truth.values())))
        print_row(f"Encoder not tuned, in {count} nights", figures)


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
    at_once = signatures_after([jobs], Settings())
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
        compare_nights(data, Settings(encoder=str(Path(folder) / "untuned")))
    for project in ("pulsar", "ratis"):
        replay(data / "history" / project)


if __name__ == "__main__":
    main()
