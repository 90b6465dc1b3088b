"""Plants flakes and bugs in a small project, and gives `failsig run` and pytest-rerunfailures the same changes.

It first prints what `run` adds to a green command, beside a cold `score`. `--changes 0` prints only that.

python training/benchmark_run.py [--changes N] [--seed N]
"""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

_TESTS = 200
_ERROR = "TimeoutError: the kettle did not boil"
_PYTEST = (sys.executable, "-m", "pytest", "-q")
_FAILSIG = (sys.executable, "-m", "failsig")
_TOOLS = {
    "rerunfailures": (*_PYTEST, "-p", "pytest_rerunfailures", "--reruns", "2"),
    "failsig": (*_FAILSIG, "run", "--repo", "example/tea", "--job", "tests", "--pr", "900", "--", *_PYTEST),
}
# Each call is counted outside the checkout, and its luck follows from its number.
_KETTLE = """import os, random

RATE, SPILLED = {rate}, []

def count(name):
    with open(os.path.join(os.environ["COUNTS"], name), "ab") as file:
        file.write(b".")
        return file.tell()

def unlucky(name, rate):
    number = count(name)
    return rate > 0 and (number == 1 and name == "boil" or random.Random(f"{seed} {{number}}").random() < rate)

def boil():
    if unlucky("boil", RATE) or SPILLED:
        raise TimeoutError("the kettle did not boil")
"""


class Kind(NamedTuple):
    innocent: bool
    before: tuple[float, ...]
    """The test's rate of failure at the base is one of these."""
    after: tuple[float, ...] = ()
    """The same on the change, if that differs."""
    history: bool = False
    new_test: str = ""


_FLAKES = (0.01, 0.03, 0.1, 0.2)
KINDS = {
    "A steady new test": Kind(True, (0,), new_test="pass"),
    "A flake, first seen": Kind(True, _FLAKES),
    "A flake that history knows": Kind(True, _FLAKES, history=True),
    "A broken base": Kind(True, (1,)),
    "A plain bug": Kind(False, (0,), (1,)),
    "A test that breaks another": Kind(False, (0,), new_test="kettle.SPILLED.append(1)"),
    "A race": Kind(False, (0,), (0.3, 0.4, 0.6)),
    "A known flake made worse": Kind(False, (0.03,), (0.4, 0.6), history=True),
    "A flaky new test": Kind(False, (0,), new_test="assert not kettle.unlucky('new', 0.3)"),
}


def plant(kind: Kind, seed: str, root: Path) -> None:
    def commit(rate: float) -> None:
        (root / "kettle.py").write_text(_KETTLE.format(rate=rate, seed=seed))
        for words in ("add -A", "-c user.name=dev -c user.email=dev@example.com commit -qm Change"):
            subprocess.run(["git", *words.split()], cwd=root, check=True)

    rng = random.Random(seed)
    steady = "".join(f"def test_cup_{n}(): kettle.count('tests')\n" for n in range(_TESTS - 1))
    (root / "test_tea.py").write_text(f"import kettle\ndef test_boil(): kettle.count('tests'); kettle.boil()\n{steady}")
    subprocess.run(["git", "init", "-qb", "main"], cwd=root, check=True)
    commit(before := rng.choice(kind.before))
    subprocess.run(["git", "checkout", "-qb", "topic"], cwd=root, check=True)
    (root / "README.md").write_text("Tea\n")
    if kind.new_test:
        (root / "test_new.py").write_text(f"import kettle\ndef test_new(): kettle.count('tests'); {kind.new_test}\n")
    commit(rng.choice(kind.after or (before,)))
    if kind.history:
        _remember(before, root)


def _remember(rate: float, root: Path) -> None:
    """300 other changes, on which the test flaked at this rate and passed on retry."""
    flake = {"text": f"test_tea.py::test_boil - {_ERROR}", "test": "test_tea.py::test_boil", "message": _ERROR}
    jobs = [
        {
            "id": n,
            "repo": "example/tea",
            "name": "tests",
            "pr_number": n,
            "head_sha": f"sha{n}",
            "conclusion": "success",
        }
        | {"time": (datetime.now(UTC) - timedelta(hours=n)).isoformat()}
        | {"failures": [flake | {"passed_on_retry": True}] * (n % round(1 / rate) == 1)}
        for n in range(1, 301)
    ]
    (history := root.parent / "history.jsonl").write_text("".join(json.dumps(job) + "\n" for job in jobs))
    subprocess.run([*_FAILSIG, "nightly", history], cwd=root, check=True, capture_output=True)


def play(kind: Kind, seed: str) -> dict[str, tuple[bool, float, float]]:
    """For each tool: whether it was right, the runs of the suite that it cost, and its seconds."""
    results = {}
    with tempfile.TemporaryDirectory() as folder:
        (root := Path(folder, "tea")).mkdir()
        plant(kind, seed, root)
        for tool, command in _TOOLS.items():
            (counts := Path(folder, tool)).mkdir()
            variables = os.environ | {"COUNTS": str(counts), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
            began = time.perf_counter()
            status = subprocess.run(command, cwd=root, env=variables, capture_output=True).returncode
            seconds = time.perf_counter() - began
            results[tool] = status == (not kind.innocent), (counts / "tests").stat().st_size / _TESTS, seconds
    return results


def overhead(rounds: int = 9) -> str:
    """In CPU seconds, which a busy machine distorts less. The commands take turns, for the same reason."""
    commands = {"plain": _PYTEST, "run": _TOOLS["failsig"], "score": (*_FAILSIG, "score", "../failed.log")}
    seconds: dict[str, list[float]] = {name: [] for name in commands}
    with tempfile.TemporaryDirectory() as folder:
        (root := Path(folder, "tea")).mkdir()
        plant(Kind(True, (0,)), "green", root)
        _remember(0.1, root)
        Path(folder, "failed.log").write_text(f"FAILED test_tea.py::test_boil - {_ERROR}\n1 failed in 0.10s\n")
        variables = os.environ | {"COUNTS": folder, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        # An installed package has its bytecode. The first round writes it, and does not count.
        variables |= {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": f"{folder}/bytecode"}
        for _ in range(1 + rounds):
            for name, command in commands.items():
                before = os.times()
                subprocess.run(command, cwd=root, env=variables, capture_output=True, check=True)
                after = os.times()
                seconds[name].append(sum(after[2:4]) - sum(before[2:4]))
    plain, run, score = (statistics.median(own[1:]) for own in seconds.values())
    return (
        f"`run` adds {run - plain:.2f} CPU seconds to a green suite of {plain:.2f}; "
        f"a cold `score` takes {score:.2f} (medians of {rounds})."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=10, help="Of each kind.")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    print(overhead(), end="\n\n", flush=True)
    if not options.changes:
        return
    print(f"| Change | {' | '.join(f'{tool}: right, suites, seconds' for tool in _TOOLS)} |\n|---|---|---|")
    for name, kind in KINDS.items():
        played = [play(kind, f"{options.seed} {name} {number}") for number in range(options.changes)]
        sums = (map(sum, zip(*(own[tool] for own in played), strict=True)) for tool in _TOOLS)
        n = options.changes
        cells = (f"{right} of {n}, {suites / n:.2f}, {seconds / n:.1f}" for right, suites, seconds in sums)
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
