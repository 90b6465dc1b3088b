"""Tells a pattern from luck."""

from collections.abc import Callable, Sequence
from functools import cache
from math import exp, lgamma, log

from failsig.history.jobs import DAY

HIGHEST_RATE = 0.2
"""No team puts up with a flake above this. A short history shows higher rates, which would excuse any repeats."""

# The question is asked anew every day, so the chance on any one day has to be small.
_FIXED_BY_LUCK = 0.002
# A few failures close together overstate their rate, so they count as spread over at least this many passes.
_FEWEST_PASSES = 30
# A busy job passes thirty times in an hour, while a flake may depend on the time of day.
_SHORTEST_QUIET = 3 * DAY


def at_least(hits: int, trials: int, rate: float) -> float:
    """The chance of so many hits or more, if each trial hits at this rate. It is 1 up to the mean."""
    if hits <= trials * rate:
        return 1.0
    if rate <= 0 or hits > trials:
        return 0.0
    ways = lgamma(trials + 1) - lgamma(hits + 1) - lgamma(trials - hits + 1)
    total = term = exp(ways + hits * log(rate) + (trials - hits) * log(1 - rate))
    # Summed here, because scoring does without scipy.
    for count in range(hits, trials):
        term *= (trials - count) / (count + 1) * rate / (1 - rate)
        total += term
        if term <= total * 1e-9:
            break
    return min(total, 1.0)


def odds_of_luck(failures: int, runs: int, rate: float) -> float:
    """How well a flake of this rate explains so many failures, against the rate that explains them best.

    One failure is taken as given, since it raised the question.
    """
    hits, trials, rate = failures - 1, runs - 1, min(rate, HIGHEST_RATE)
    if hits <= trials * rate:
        return 1.0
    misses = trials - hits
    return exp(hits * log(rate * trials / hits) + misses * log((1 - rate) * trials / max(misses, 1)))


def rate_of(failures: int, runs: int) -> float:
    """Drawn towards one in twenty while the runs are few."""
    return (failures + 0.5) / (max(runs, failures) + 10)


def last_fix(times: Sequence[float], passes_before: Callable[[float], int], now: float) -> int:
    """How many of these failures came before the latest fix. `times` are sorted, one for each change."""
    # Counting passes is the slow part, and most times are asked for twice.
    passes, first = cache(passes_before), 0
    for count, later in enumerate([*times[1:], now] if times else (), 1):
        if later - times[count - 1] >= _SHORTEST_QUIET:
            at_last = passes(times[count - 1])
            before, after = max(at_last - passes(times[first]), _FEWEST_PASSES), passes(later) - at_last
            # At a steady rate, whatever it is, this is the chance that every failure falls before the quiet.
            if after >= _FEWEST_PASSES and (before / (before + after)) ** (count - first) < _FIXED_BY_LUCK:
                first = count
    return first
