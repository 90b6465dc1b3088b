"""Counts the API requests that failsig spends on a stand-in for GitHub with 500 runs a day. Exits 1 if one is over.

python training/benchmark_pull.py [--failsig COMMAND] [--seed N]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from busy_repository import CONDITIONAL, BusyRepository

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from standin_github import TOKEN, GitHubStandIn, hours_ago, job_log, sha_of  # type: ignore[import-not-found]

HISTORY, USEFUL, NIGHT, PUBLISH = "30 days of history", "Until the model is useful", "A night", "One publish"
TARGETS = {HISTORY: 6000, USEFUL: 1000, NIGHT: 300, PUBLISH: 15}

_BUDGETS_TRIED = (500, 750, 1000, 2000, 4000, 8000)
_RED_PULLS = 20


class Bench:
    def __init__(self, failsig: str, github: Any, folder: Path) -> None:
        self._failsig, self.github, self._folder = failsig, github, folder
        # So that an earlier release can be measured too.
        self._nightly_options = ["--run-records"] * ("--run-records" in self.run("pull", "github", "--help"))

    def run(self, *arguments: object, store: str = "store") -> str:
        variables = {"GITHUB_API_URL": self.github.url, "GH_TOKEN": TOKEN, "FAILSIG_STORE": store, "COLUMNS": "200"}
        command = [self._failsig, *map(str, arguments)]
        result = subprocess.run(command, cwd=self._folder, env=os.environ | variables, capture_output=True, text=True)
        if result.returncode:
            sys.exit(f"{' '.join(command)} failed:\n{result.stderr}")
        return result.stdout

    def requests(self, *arguments: object, store: str = "store") -> int:
        """Downloads from the log host are not API requests."""
        self.github.requests.clear()
        self.github.log_host.requests.clear()
        self.run(*arguments, store=store)
        return len(self.github.requests)

    def pull(self, budget: int = 100_000, store: str = "store") -> int:
        options = ("--since", "30d", "--max-requests", budget, *self._nightly_options)
        return self.requests("pull", "github", self.github.repo, *options, store=store)

    def clears(self, repository: BusyRepository, store: str) -> bool:
        """Whether each of the ten commonest flakes, alone on a new PR, is let through."""
        records = [
            {"id": rank, "name": " / ".join(place), "repo": self.github.repo, "conclusion": "failure"}
            | {"pr_number": 10**6 + rank, "head_sha": sha_of(line), "time": hours_ago(0).isoformat()}
            | {"log_tail": job_log(line).decode()}
            for rank, (place, line) in enumerate(repository.flakes[:10])
        ]
        (self._folder / "flakes.jsonl").write_text("\n".join(map(json.dumps, records)))
        self.run("nightly", store=store)
        scored = json.loads(self.run("score", "flakes.jsonl", "--format", "json", store=store))
        return len(scored["jobs"]) == len(records) and not scored["blocking"]


def until_useful(bench: Bench, repository: BusyRepository) -> int:
    """Each budget starts from an empty store."""
    for budget in _BUDGETS_TRIED:
        spent = bench.pull(budget, store=f"store-{budget}")
        if bench.clears(repository, f"store-{budget}"):
            return spent
    sys.exit(f"{_BUDGETS_TRIED[-1]:,} requests do not clear the ten commonest flakes.")


def print_rates(bench: Bench, repository: BusyRepository) -> None:
    jobs = map(json.loads, bench.run("export").splitlines())
    counted = Counter(job["name"] for job in jobs if job.get("conclusion") in ("success", "failure", "timed_out"))
    for conditional, kind in ((False, "every commit"), (True, "some commits")):
        names = [name for name in repository.ran if (name.rpartition(" / ")[2] in CONDITIONAL) == conditional]
        errors = [abs(counted[name] / repository.ran[name] - 1) for name in names]
        said = f"{statistics.median(errors):.1%} in the median, {max(errors):.1%} at most"
        print(f"Error in the count of runs, over {len(names)} jobs that run on {kind}: {said}.")


def measure(bench: Bench, seed: int) -> dict[str, int]:
    repository = BusyRepository(bench.github, seed)
    repository.add_days(30 * 24 - 0.5, 30)
    spent = {USEFUL: until_useful(bench, repository), HISTORY: bench.pull()}
    print_rates(bench, repository)
    bench.run("nightly")
    # The next day lies in the future, so that what the first pull noted of the time is a day old by the night.
    repository.add_days(-0.5, 1)
    commits = [sha_of(repository.add_red_pull(-24.5)) for _ in range(_RED_PULLS)]
    options = ("--status", "gate", "--reruns", 5)
    costs = [bench.requests("publish", bench.github.repo, "--sha", sha, *options) for sha in commits]
    print(
        f"publish, on {len(costs)} red PRs: {min(costs)} to {max(costs)}, {statistics.median(costs):g} in the median."
    )
    bench.github.runs = [run for run in bench.github.runs if run["head_sha"] not in commits]
    return spent | {NIGHT: bench.pull(), PUBLISH: max(costs)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--failsig", default=str(Path(sys.executable).with_name("failsig")))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with GitHubStandIn() as github, tempfile.TemporaryDirectory() as folder:
        spent = measure(Bench(arguments.failsig, github, Path(folder)), arguments.seed)
    for name, target in TARGETS.items():
        print(f"{name:<28}{spent[name]:>7,}   at most {target:,}{'   OVER' * (spent[name] > target)}")
    sys.exit(any(spent[name] > target for name, target in TARGETS.items()))


if __name__ == "__main__":
    main()
