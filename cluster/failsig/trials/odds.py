"""What a number of runs shows about a test's rate of failure."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from typing import NamedTuple

CLEAR = 0.01
"""Trials end when the chance that a failure is the change's is below this,"""
BLAME = 0.99
"""or above this."""

_OLD = {0.005: 14, 0.01: 14, 0.02: 16, 0.05: 16, 0.1: 12, 0.2: 8, 0.3: 4, 0.5: 3, 0.7: 1.5, 0.9: 1.5, 1.0: 10}
"""How likely each rate is for a failure that was there before the change: mostly a rare flake, or a broken trunk."""
_BROUGHT = {0.2: 15, 0.3: 20, 0.5: 20, 0.7: 10, 0.9: 5, 1.0: 30}
"""The same for one that a change brought. Below these, no affordable number of runs tells it from an old flake."""
_LEAST_RISE = 0.25
_MOST_OF_HISTORY = 30
"""History counts as at most so many runs, since a test fails at another rate alone, and trunk may have changed."""
_HISTORY_IS_WRONG = 0.1


class Count(NamedTuple):
    runs: int = 0
    failures: int = 0

    def plus(self, failed: Iterable[bool]) -> "Count":
        outcomes = list(failed)
        return Count(self.runs + len(outcomes), self.failures + sum(outcomes))

    def likelihood(self, rate: float) -> float:
        return rate**self.failures * (1 - rate) ** (self.runs - self.failures)

    def __str__(self) -> str:
        return f"{self.failures} of {self.runs}"


def chance_of_the_change(prior: float, here: Count, base: Count, history: Count) -> float:
    """Whether the change made the test fail more often, rather than it fails at one rate with and without it.

    The failure that led to the trials is not among the counts: both explanations start from it.
    """
    old = _old_rates(history)
    same = sum(weight * here.likelihood(rate) * base.likelihood(rate) for rate, weight in old.items())
    was_steady = 0.2 if history.failures else 0.8
    worse = was_steady * base.likelihood(0) * _rise_from(0, here)
    worse += (1 - was_steady) * sum(
        weight * base.likelihood(rate) * _rise_from(rate, here) for rate, weight in old.items()
    )
    return prior * worse / (prior * worse + (1 - prior) * same)


def chance_of_no_failure(runs: int, history: Count) -> float:
    """That a flake with this history, unfixed, passes so many runs. Few sightings leave its rate uncertain."""
    passes, failures = max(history.runs - history.failures, 0) + 1, history.failures + 1
    before, after = (math.lgamma(own) - math.lgamma(own + failures) for own in (passes, passes + runs))
    return math.exp(after - before)


def runs_to_show(history: Count, chance: float) -> int:
    """In so many runs a flake with this history shows with this chance."""
    return bisect_left(range(10**8), chance, key=lambda runs: 1 - chance_of_no_failure(runs, history))


def culprit_chances(commits: int, seen: Mapping[int, Count]) -> list[float]:
    """For each commit of a range, that it is the first to fail. Those before it hardly ever do."""
    weights = []
    for first in range(commits):
        good = Count(*map(sum, zip(Count(), *(count for at, count in seen.items() if at < first), strict=True)))
        bad = Count(*map(sum, zip(Count(), *(count for at, count in seen.items() if at >= first), strict=True)))
        weights.append(_log_likelihood(good, [0.0005]) + _log_likelihood(bad, [rate for rate in _OLD if rate < 1]))
    return list(_shares({first: math.exp(weight - max(weights)) for first, weight in enumerate(weights)}).values())


def _log_likelihood(count: Count, rates: Iterable[float]) -> float:
    """Thousands of runs would take a plain likelihood below the smallest float."""
    logs = [count.failures * math.log(rate) + (count.runs - count.failures) * math.log1p(-rate) for rate in rates]
    return max(logs) + math.log(sum(math.exp(own - max(logs)) for own in logs))


def _old_rates(history: Count) -> dict[float, float]:
    usual = _shares(_OLD)
    if not history.failures:
        return usual
    runs = min(max(history.runs, history.failures + 1), _MOST_OF_HISTORY)
    failures = runs * history.failures / max(history.runs, history.failures + 1)
    told = _shares({rate: own * rate**failures * (1 - rate) ** (runs - failures) for rate, own in usual.items()})
    return {rate: _HISTORY_IS_WRONG * usual[rate] + (1 - _HISTORY_IS_WRONG) * told[rate] for rate in usual}


def _rise_from(before: float, here: Count) -> float:
    higher = {rate: weight for rate, weight in _BROUGHT.items() if not before or rate >= before + _LEAST_RISE}
    return sum(weight * here.likelihood(rate) for rate, weight in _shares(higher).items())


def _shares(weights: Mapping[float, float]) -> dict[float, float]:
    total = sum(weights.values())
    return {key: weight / total for key, weight in weights.items()}
