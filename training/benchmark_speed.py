"""Times failsig beside the plain pipeline and an earlier release, on made-up histories.

python training/benchmark_speed.py nightly                    # 10,000 failures, with repeats and without
python training/benchmark_speed.py million --beside PYTHON    # two nights, then `score` from a cold process
python training/benchmark_speed.py passes                     # jobs that name their passed tests, at two sizes
python training/benchmark_speed.py dask --input JOBS          # real logs, here and on a local cluster

The plain pipeline is sentence-transformers on every failure, default hdbscan, and a logistic regression. PYTHON is that
of an environment with the other release.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

START = datetime(2026, 1, 1, tzinfo=UTC)
TAIL_CHARACTERS = 700
"""The mean in the Pulsar history."""
NAMED_TESTS = 5000
_NIGHTLY = ("-m", "failsig", "nightly")
_WORDS = """anchor badge basket beacon bridge bundle cable canvas carrier cellar channel charter column compass conduit
courier cradle crate dial dock engine fabric ferry folder gauge girder harbour hinge hopper journal kiln ladder lantern
latch lever locker manifest mill mirror nozzle packet panel parcel piston planner pulley quarry rail ratchet relay
reservoir rudder scale shelf shuttle sieve signal spindle spool switch tank ticket valve vault wagon winch"""
WORDS = _WORDS.split()
ERRORS = (
    "java.lang.IllegalStateException: the {} of {} was sealed before its {} at offset {n}",
    "java.io.IOException: cannot move {} from {} to {} after {n} ms",
    "java.lang.AssertionError: expected [{n}] {} in {} but found [0] in {}",
    "java.util.concurrent.TimeoutException: {} waited {n} ms for {} on {}",
)


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:,.0f} MB"


def history(jobs: int, failed_share: float, kinds: int | None, tail_characters: int, day: int = 0) -> Iterator[Any]:
    """A month from day 0, or one later day on which a tenth of the failures are new. Without `kinds`, none repeats."""
    rng = random.Random(day)
    for n in range(jobs):
        job = {
            "id": day * 10**8 + n,
            "repo": "example/works",
            "name": f"ci / suite-{n % 40} (default, {n // 40 % 5 + 1}, 5)",
            "conclusion": "success",
            "time": (START + timedelta(days=day + n / jobs * (1 if day else 30))).isoformat(),
            "head_sha": random.Random(day * 10**8 + n // 200).randbytes(20).hex(),
            "html_url": f"https://ci.example.com/example/works/actions/runs/{n // 200}/job/{day * 10**8 + n}",
        } | ({"head_branch": "main"} if n // 200 % 5 == 0 else {"pr_number": day * 10**6 + n // 400 + 1})
        if rng.random() < failed_share:
            number = n if kinds is None else int(kinds * rng.random() ** 1.5)
            kind = random.Random(number + (day * 10**7 if rng.random() < 0.1 else 0))
            job |= {"conclusion": "failure", **_failure(kind, rng.randrange(10, 9999), tail_characters)}
        yield job


def _failure(kind: random.Random, varying: int, tail_characters: int) -> dict[str, Any]:
    package, subject, action, *things = kind.sample(WORDS, 6)
    test = f"org.example.{package}.{subject.title()}Test.test{action.title()}"
    error, label = kind.choice(ERRORS).format(*things, n=varying), kind.choice(["FLAKY", "FAILED"])
    if not tail_characters:
        return {"label": label, "failure_lines": [f"FAILED {package}/test_{subject}.py::test_{action} - {error}"]}
    tail = f"[ERROR] {test}  <<< FAILURE!\n{error}"
    while len(tail) < tail_characters:
        name, method = kind.choice(WORDS).title(), kind.choice(WORDS)
        tail += f"\n\tat org.example.{package}.{name}.{method}({name}.java:{kind.randrange(20, 900)})"
    return {"label": label, "log_tail": tail}


def write(path: Path, jobs: Iterable[Any]) -> Path:
    with path.open("w") as file:
        file.writelines(json.dumps(job) + "\n" for job in jobs)
    return path


def run(*arguments: object, python: str = sys.executable) -> Cost:
    began = time.perf_counter()
    child = subprocess.Popen([python, *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed")
    return Cost(time.perf_counter() - began, usage.ru_maxrss / 1024)


def plain_pipeline(path: Path, model: Path, train: bool) -> None:
    import numpy as np
    from sentence_transformers import SentenceTransformer

    text = path.read_text()
    records = map(json.loads, text.splitlines()) if path.suffix == ".jsonl" else _bucketed(json.loads(text))
    failed = [job for job in records if job["conclusion"] != "success"]
    encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
    vectors = encoder.encode([job.get("log_tail") or "\n".join(job.get("failure_lines") or ()) for job in failed])
    if not train:
        print(1 / (1 + np.exp(-vectors @ np.load(model))))
        return
    from hdbscan import HDBSCAN
    from sklearn.linear_model import LogisticRegression

    HDBSCAN().fit(vectors)
    np.save(model, LogisticRegression().fit(vectors, [job["label"] == "FLAKY" for job in failed]).coef_[0])


def _bucketed(answer: dict[str, list[Any]]) -> list[Any]:
    return [job for jobs in answer.values() for job in jobs]


def compare_nightly(folder: Path, tail_characters: int, plain_failures: int) -> None:
    """The plain pipeline removes no repeats, so one run of it serves for both. It is slow, so it may get fewer."""
    repeating = write(folder / "repeating.jsonl", history(10_000, 1, 2000, tail_characters))
    distinct = write(folder / "distinct.jsonl", history(10_000, 1, None, tail_characters))
    sample = write(folder / "sample.jsonl", history(plain_failures, 1, 2000, tail_characters))
    plain = run(__file__, "plain-train", "--input", sample, "--model", folder / "plain.npy")
    print(f"Tails of {tail_characters} characters. The plain pipeline on {plain_failures:,} failures: {plain}")
    for jobs in (repeating, distinct):
        ours = run(*_NIGHTLY, jobs, "--store", folder / jobs.stem)
        ratio = f"; {plain.seconds / ours.seconds:.1f}x" if plain_failures == 10_000 else ""
        print(f"  failsig on 10,000, {jobs.stem}: {ours}{ratio}", flush=True)


def million(folder: Path, tail_characters: int, answer: Path | None, count: int, beside: str | None) -> None:
    import numpy as np

    month = write(folder / "month.jsonl", history(count, 0.25, count // 20, tail_characters))
    day = write(folder / "day.jsonl", history(count // 30, 0.25, count // 20, tail_characters, 30))
    answer = answer or write(folder / "pr.jsonl", history(26, 1, count // 20, 0, 31))
    np.save(folder / "plain.npy", np.ones(384))
    plain = min(run(__file__, "plain-score", "--input", answer, "--model", folder / "plain.npy") for _ in range(3))
    print(f"The plain pipeline scores in {plain}, at best of 3.\n")
    print(f"| Release | First night, {count:,} jobs | Next night | Share | Cold `score` | Against plain | Files |")
    for name, python in {"This one": sys.executable, "The other": beside}.items():
        if python:
            store = folder / name
            first, later = (run(*_NIGHTLY, jobs, "--store", store, python=python) for jobs in (month, day))
            scoring = "-m", "failsig", "score", answer, "--model", store / "model.failsig"
            score = min(run(*scoring, python=python) for _ in range(5))
            sizes = ", ".join(f"{file.name} {file.stat().st_size / 1e6:.0f} MB" for file in sorted(store.glob("*.*")))
            print(
                f"| {name} | {first} | {later} | {later.seconds / first.seconds:.2f} | {score.seconds:.2f} s, "
                f"{score.megabytes:.0f} MB | {plain.seconds / score.seconds:.1f}x | {sizes} |",
                flush=True,
            )


def passes(folder: Path) -> None:
    names = [f"tests/test_{WORDS[n % len(WORDS)]}.py::test_{n}" for n in range(NAMED_TESTS)]
    for count in (200, 2000):
        jobs = write(folder / "jobs.jsonl", (job | {"passed_test_names": names} for job in history(count, 0.1, 20, 0)))
        cost = run(*_NIGHTLY, jobs, "--store", store := folder / str(count))
        size = (store / "store.sqlite").stat().st_size / 1e6
        print(f"{count:,} jobs that each name {NAMED_TESTS:,} passed tests: {cost}; the store has {size:.1f} MB")


def dask(folder: Path, jobs: Path) -> None:
    from distributed import LocalCluster

    print(f"On this machine's cores: {run('-m', 'failsig', 'ingest', jobs, '--store', folder / 'here')}", flush=True)
    for workers in (1, 2):
        with LocalCluster(n_workers=workers, threads_per_worker=1, dashboard_address=None) as cluster:
            options = "--store", folder / str(workers), "--scheduler", cluster.scheduler_address
            print(f"On a local cluster of {workers}: {run('-m', 'failsig', 'ingest', jobs, *options)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["nightly", "million", "passes", "dask", "plain-train", "plain-score"])
    parser.add_argument("--input", type=Path, help="the jobs for `dask`; for `million`, a Dr. CI answer to score")
    parser.add_argument("--beside", metavar="PYTHON", help="for `million`, the Python of another release")
    parser.add_argument("--model", type=Path, help="the plain pipeline's weights")
    parser.add_argument("--tail-characters", type=int, default=TAIL_CHARACTERS)
    parser.add_argument("--jobs", type=int, default=1_000_000, help="for `million`, a smaller history")
    parser.add_argument("--plain-failures", type=int, default=10_000, help="for `nightly`, a quicker baseline")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.what == "nightly":
            compare_nightly(Path(folder), options.tail_characters, options.plain_failures)
        elif options.what == "million":
            million(Path(folder), options.tail_characters, options.input, options.jobs, options.beside)
        elif options.what == "passes":
            passes(Path(folder))
        elif options.what == "dask":
            dask(Path(folder), options.input)
        else:
            plain_pipeline(options.input, options.model, train=options.what == "plain-train")


if __name__ == "__main__":
    main()
