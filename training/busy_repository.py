"""Fills the tests' stand-in for GitHub with the CI of a made-up monorepo: 100 commits a day, five workflows each.

A quarter of the commits are trunk's. The others belong to PRs of three commits, a fifth of them from forks.
"""

import itertools
import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any

WORKFLOWS = ("Backend", "Frontend", "Mobile", "Data", "Infra")
JOBS = ("lint", "build", "unit", "api", "integration", "e2e", "docs", "migrations")
# As path filters would have it, these run on this share of the commits.
CONDITIONAL = {"docs": 0.3, "migrations": 0.5}

_PULLS_A_DAY = 25
_COMMITS_OF_A_PULL = 3
_FROM_FORKS = 0.2
_FLAKES, _FLAKY_JOBS_A_COMMIT, _RERUN = 40, 0.36, 0.7
_REAL_MISTAKE, _REPLACED, _HANGS = 0.35, 0.06, 0.01
_TRUNK_BREAKS, _BREAKAGE_COMMITS = 0.012, 3
_SYMPTOMS = (
    "TimeoutError: no reply from the {} broker after 30 seconds",
    "ConnectionResetError: the {} service closed the connection",
    "AssertionError: the {} cache still held 1 entry",
    "OSError: the port of the {} server is already in use",
)
_WORDS = ("cart", "search", "billing", "login", "upload", "export", "mail", "stock", "review", "coupon")

Place = tuple[str, str]
"""A workflow, and a job in it."""


class BusyRepository:
    def __init__(self, github: Any, seed: int = 0) -> None:
        self._github, self._random, self._numbers = github, random.Random(seed), itertools.count(1)
        self.flakes = [self._flake(rank) for rank in range(_FLAKES)]
        """Commonest first. The n-th strikes 1/n as often as the first."""
        self.ran: Counter[str] = Counter()
        """How often each job truly ran to its end, without the runs that a newer one replaced."""
        self._trunk = "the first commit"
        self._breakage: dict[Place, str] = {}
        self._broken_for = 0

    def add_days(self, first_hours_ago: float, days: int) -> None:
        """Each PR is opened, tried and merged within the hour."""
        for slot in range(days * _PULLS_A_DAY):
            age = first_hours_ago - slot * 24 / _PULLS_A_DAY
            pull, commits = self._pull(age, closed=age - 0.8)
            for position, commit in enumerate(commits):
                is_last = position == len(commits) - 1
                if not is_last and self._random.random() < _REPLACED / (1 - 1 / len(commits)):
                    self._add_replaced(commit, age - 0.2 * position, pull)
                else:
                    mistaken = not is_last and self._random.random() < _REAL_MISTAKE / (1 - 1 / len(commits))
                    self._add_commit(commit, age - 0.2 * position, pull, self._mistake() if mistaken else {})
            self._merge(age - 0.8)

    def add_red_pull(self, hours_ago: float) -> str:
        """An open PR whose head has failed as such commits do, and is not rerun yet. Returns the head's name."""
        while not (failures := self._flaky() | (self._mistake() if self._random.random() < _REAL_MISTAKE else {})):
            pass
        pull, commits = self._pull(hours_ago, closed=None)
        for workflow in WORKFLOWS:
            self._github.add_run(commits[-1], self._outcomes(workflow, failures), hours_ago, pull, workflow)
        return commits[-1]

    def _pull(self, age: float, closed: float | None) -> tuple[Any, list[str]]:
        number = next(self._numbers)
        commits = [f"commit {position} of {number}" for position in range(_COMMITS_OF_A_PULL)]
        fork = f"user{number}/app" if self._random.random() < _FROM_FORKS else None
        files = [f"src/{self._random.choice(_WORDS)}/change_{number}.py"]
        return self._github.add_pull(number, commits[-1], self._trunk, fork, None, age + 0.01, closed, files), commits

    def _merge(self, age: float) -> None:
        self._trunk, self._broken_for = f"trunk after {self._trunk[-20:]} {next(self._numbers)}", self._broken_for - 1
        if self._broken_for <= 0:
            breaks = self._random.random() < _TRUNK_BREAKS
            self._breakage, self._broken_for = (self._mistake(), _BREAKAGE_COMMITS) if breaks else ({}, 0)
        self._add_commit(self._trunk, age, None, {})

    def _add_commit(self, commit: str, age: float, pull: Any, mistake: dict[Place, str]) -> None:
        flaky = self._flaky()
        hang = {(self._random.choice(WORKFLOWS), "e2e"): "timeout"} if self._random.random() < _HANGS else {}
        for workflow in WORKFLOWS:
            outcomes = self._outcomes(workflow, hang | flaky | self._breakage | mistake)
            run = self._github.add_run(commit, outcomes, age, pull, workflow)
            ran = [job for job, outcome in outcomes.items() if outcome != "skipped"]
            again = [job for job in ran if outcomes[job] == flaky.get((workflow, job))]
            if again and pull and self._random.random() < _RERUN:
                self._github.add_attempt(run, dict.fromkeys(again, "success"))
                ran += again
            self.ran.update(f"{workflow} / {job}" for job in ran)
            if age < 48:
                self._github.add_artifact("coverage", {}, run, age)

    def _add_replaced(self, commit: str, age: float, pull: Any) -> None:
        for workflow in WORKFLOWS:
            run = self._github.add_run(commit, dict.fromkeys(JOBS, "cancelled"), age, pull, workflow)
            run["updated_at"] = f"{datetime.now(UTC) - timedelta(hours=age - 0.21):%Y-%m-%dT%H:%M:%SZ}"

    def _outcomes(self, workflow: str, failures: dict[Place, str]) -> dict[str, str]:
        runs = {job: self._random.random() < CONDITIONAL.get(job, 1) for job in JOBS}
        return {job: failures.get((workflow, job), "success") if runs[job] else "skipped" for job in JOBS}

    def _flake(self, rank: int) -> tuple[Place, str]:
        word, symptom = _WORDS[rank % len(_WORDS)], _SYMPTOMS[rank // len(_WORDS)]
        test = f"tests/test_{word}.py::test_{word}_{('syncs', 'retries', 'expires', 'starts')[rank // len(_WORDS)]}"
        place = self._random.choice(WORKFLOWS), self._random.choice(("api", "integration", "e2e"))
        return place, f"FAILED {test} - {symptom.format(word)}"

    def _flaky(self) -> dict[Place, str]:
        scale = _FLAKY_JOBS_A_COMMIT / sum(1 / rank for rank in range(1, _FLAKES + 1))
        return dict(flake for rank, flake in enumerate(self.flakes, 1) if self._random.random() < scale / rank)

    def _mistake(self) -> dict[Place, str]:
        """It fails one to three jobs of a workflow, and one time in five, a job of a second workflow."""
        name = "_".join(self._random.sample(_WORDS, 3))
        line = f"FAILED tests/test_{name}.py::test_works - NameError: name '{name}' is not defined"
        first, second = self._random.sample(WORKFLOWS, 2)
        jobs = self._random.sample(("unit", "api", "integration"), self._random.choice((1, 1, 2, 3)))
        also = [(second, "unit")] if self._random.random() < 0.2 else []
        return dict.fromkeys([*((first, job) for job in jobs), *also], line)
