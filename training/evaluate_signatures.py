"""Compares ways of grouping failures, and replays two histories to see whether ids last.

python training/evaluate_signatures.py DATA
"""

from __future__ import annotations

import argparse
import json
import logging
import re
import tempfile
import tomllib
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from drain3 import TemplateMiner
from drain3.template_miner_config import TemplateMinerConfig
from hdbscan import HDBSCAN

from failsig import Failure, Job, Settings, Triage
from failsig.embedding.encoders import open_encoder
from failsig.fingerprints.wording import say_the_same
from failsig.intake.job_failures import failures_of, fingerprint
from failsig.intake.preparing import prepare
from failsig.readers import read_jobs
from failsig.store import Store
from failsig.store.signatures import load_reviews
from failsig.support.parallel import Workers
from failsig.support.problems import Problems

Groups = Sequence[Hashable]
_VARYING = re.compile(r"\b[0-9a-f]{7,}\b|\d+")


def first_failures(jobs: Sequence[Job]) -> list[Failure]:
    """Every method gets the same input: the failure that failsig picks first."""
    found = (failures_of(job, Settings().patterns) for job in picked(jobs))
    return [pairs[0][0] if pairs else Failure(f"no text {'x' * number}") for number, pairs in enumerate(found)]


def picked(jobs: Sequence[Job]) -> list[Job]:
    return [job for job, _ in prepare(jobs, Settings().patterns, "", Problems(), Workers(), lambda *_: b"")]


def exact_masked_text(failures: Sequence[Failure]) -> Groups:
    return [_VARYING.sub("0", failure.text) for failure in failures]


def drain(failures: Sequence[Failure]) -> Groups:
    miner = TemplateMiner(config=TemplateMinerConfig())
    return [miner.add_log_message(_VARYING.sub("0", failure.text))["cluster_id"] for failure in failures]


def minilm_with_default_hdbscan(failures: Sequence[Failure]) -> Groups:
    vectors = open_encoder(Settings().encoder, "cpu").encode([f"{f.text}\n{f.tail}" for f in failures])
    labels = HDBSCAN().fit_predict(vectors)
    return [label if label >= 0 else -1 - number for number, label in enumerate(labels)]


def fingerprints_alone(failures: Sequence[Failure]) -> Groups:
    return [fingerprint(failure).cause for failure in failures]


def without_embeddings(failures: Sequence[Failure]) -> Groups:
    """The same hard splits and the same rule on words, with no cap on distance."""
    clusters: dict[str, list[list[str]]] = {}
    groups = []
    for own in map(fingerprint, failures):
        block = clusters.setdefault(own.traits, [])
        fitting = (n for n, lines in enumerate(block) if all(say_the_same(own.message, line) for line in lines))
        if (number := next(fitting, len(block))) == len(block):
            block.append([])
        block[number].append(own.message)
        groups.append((own.traits, number))
    return groups


def whole_failsig(failures: Sequence[Failure]) -> Groups:
    with tempfile.TemporaryDirectory() as folder:
        triage = Triage(folder, Settings())
        triage.add(Job(n, "job", conclusion="failure", failures=(failure,)) for n, failure in enumerate(failures))
        triage.cluster()
        return [record["signature"] for record in triage.export()]


METHODS: Mapping[str, Callable[[Sequence[Failure]], Groups]] = {
    "exact masked text": exact_masked_text,
    "Drain3": drain,
    "MiniLM, default HDBSCAN": minilm_with_default_hdbscan,
    "failsig, fingerprints alone": fingerprints_alone,
    "failsig without embeddings": without_embeddings,
    "failsig": whole_failsig,
}


def bcubed(found: Groups, truth: Groups) -> str:
    both = Counter(zip(found, truth, strict=True))
    sizes = Counter(found), Counter(truth)
    p, r = (sum(n * n / sizes[side][pair[side]] for pair, n in both.items()) / len(truth) for side in (0, 1))
    return f"{p:.2f} / {r:.2f} / {2 * p * r / (p + r):.2f}"


def compare(data: Path) -> None:
    cases = tomllib.loads((data / "cases" / "groups.toml").read_text())["groups"]
    lines = first_failures([Job(0, "job", failure_lines=(line,)) for group in cases for line in group])
    line_truth = [number for number, group in enumerate(cases) for _ in group]
    answers: dict[str, str] = json.loads((data / "history" / "bump" / "groups.json").read_text())
    causes_in = Counter(group.partition("|")[0] for group in set(answers.values()))
    builds = list(read_jobs([data / "history" / "bump" / "jobs.jsonl"], Problems()))
    logs = first_failures(builds)
    # A project with one cause cannot show a wrong merge.
    judged = {n: answers[str(job.id)] for n, job in enumerate(builds)}
    judged = {n: group for n, group in judged.items() if causes_in[group.partition("|")[0]] > 1}
    traces = first_failures(list(read_jobs([data / "history" / "pulsar"], Problems())))
    print(f"| Method | Near misses (n={len(lines)}) | BUMP (n={len(judged)}) | Groups in Pulsar (n={len(traces)}) |")
    for name, method in METHODS.items():
        found = method(logs)
        bump = bcubed([(group.partition("|")[0], found[n]) for n, group in judged.items()], list(judged.values()))
        print(f"| {name} | {bcubed(method(lines), line_truth)} | {bump} | {len(set(method(traces)))} |", flush=True)


def replay(folder: Path) -> None:
    jobs = sorted(picked(list(read_jobs([folder / "jobs.jsonl.gz"], Problems()))), key=lambda job: str(job.time))
    kept_shares, agreed, scored_count = [], 0, 0
    with tempfile.TemporaryDirectory() as store:
        triage = Triage(store, Settings())
        before: dict[object, str] = {}
        known: set[str] = set()
        for _, group in groupby(jobs, key=lambda job: str(job.time)[:7]):
            month = [replace(job, run_attempt=None) for job in group]
            scored = [s for s in triage.score_jobs(month).jobs if s.failures and s.job.failed] if before else []
            triage.add(month)
            triage.train()
            after = {record["id"]: record["signature"] for record in triage.export() if record["signature"]}
            with Store(Path(store)).read() as db:
                aliases = load_reviews(db).aliases
            if before:
                kept_shares.append(
                    sum(after[key] == aliases.get(old, old) for key, old in before.items()) / len(before)
                )
            for one in scored:
                nightly = after[one.job.id]
                agreed += (
                    nightly == aliases.get(one.signature, one.signature) if one.signature else nightly not in known
                )
            scored_count += len(scored)
            known = {signature for record in triage.export() for signature in record.get("signatures", {}).values()}
            before = after
    print(
        f"{folder.name}: {len(kept_shares) + 1} monthly runs, ids kept at worst {min(kept_shares):.3f}; "
        f"score agreed with the next run on {agreed} of {scored_count} jobs"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    data = parser.parse_args().data
    logging.getLogger("failsig").setLevel(logging.ERROR)
    compare(data)
    for project in ("pulsar", "ratis"):
        replay(data / "history" / project)


if __name__ == "__main__":
    main()
