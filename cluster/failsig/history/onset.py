"""Finds the commits at which a failure's rate on trunk rose or fell."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_CONFIDENCE = 0.95
_LEAST_RISE = 2
"""Rates drift with the load on the machines. Less than a doubling points at no commit."""
_MOST_EDGES = 1000
"""The search is quadratic in the places where failures start or stop, so it reads the newest only."""


class RateChange(NamedTuple):
    commits: tuple[str, ...]
    """Oldest first. With 95% confidence, one of them is the first that had the new rate."""
    rate_before: float
    """The share of runs that failed."""
    rate_after: float

    @property
    def earliest(self) -> str:
        return self.commits[0]

    @property
    def latest(self) -> str:
        return self.commits[-1]


class RateChanges(NamedTuple):
    onset: RateChange | None = None
    """The rise that led to its present rate, or else its last rise. A steady flake has none."""
    improvement: RateChange | None = None
    """The last change, if that was a fall."""


def rate_changes(commits: Sequence[str], hits: Sequence[bool]) -> RateChanges:
    """Both have an entry for each run on trunk that could have had the failure, oldest first.

    The jobs of one commit often fail together, so a commit counts as one observation however often it ran.
    """
    position = {commit: number for number, commit in enumerate(dict.fromkeys(commits))}
    if len(position) < 2:
        return RateChanges()
    of_run = np.fromiter(map(position.__getitem__, commits), np.intp, len(commits))
    runs, failures = np.bincount(of_run), np.bincount(of_run, np.asarray(hits, float))
    series, names = _Series(failures > 0), list(position)
    bounds = series.steady_stretches()
    rates = [failures[start:end].sum() / runs[start:end].sum() for start, end in pairwise(bounds)]

    def change_before(stretch: int) -> RateChange:
        first, last = series.likely_range(*bounds[stretch - 1 : stretch + 2])
        return RateChange(tuple(names[first : last + 1]), float(rates[stretch - 1]), float(rates[stretch]))

    rises = [n for n in range(1, len(rates)) if rates[n] >= _LEAST_RISE * rates[n - 1]]
    # A burst that has passed does not explain a rate that was there before it and still is.
    lasting = [n for n in rises if all(rate >= _LEAST_RISE * rates[n - 1] for rate in rates[n:] if rate)]
    fell = len(rates) > 1 and _LEAST_RISE * rates[-1] <= rates[-2]
    return RateChanges(
        change_before((lasting or rises)[-1]) if rises else None, change_before(len(rates) - 1) if fell else None
    )


class _Series:
    """Whether each commit failed, as stretches that each have one unknown rate."""

    def __init__(self, failed: NDArray[np.bool_]) -> None:
        self._failed = failed
        self._before = np.concatenate([[0], np.cumsum(failed)])
        steps = np.arange(len(failed))
        self._log_halves, self._log_factorials = (np.concatenate([[0], np.log(steps + n).cumsum()]) for n in (0.5, 1))

    def steady_stretches(self) -> list[int]:
        """The bounds of the likeliest division. A priori, a history has about one change."""
        inner = np.flatnonzero(self._failed[1:] != self._failed[:-1]) + 1
        edges = np.concatenate([[0], inner, [len(self._failed)]])[-_MOST_EDGES:]
        cost = np.log(len(self._failed))
        best, previous = np.zeros(len(edges)), [0] * len(edges)
        for end in range(1, len(edges)):
            scores = best[:end] + self._log_likelihood(edges[:end], edges[end : end + 1]) - cost
            previous[end] = int(scores.argmax())
            best[end] = scores[previous[end]]
        chosen = [len(edges) - 1]
        while chosen[-1]:
            chosen.append(previous[chosen[-1]])
        return [int(edges[number]) for number in reversed(chosen)]

    def likely_range(self, start: int, change: int, end: int) -> tuple[int, int]:
        """The shortest range that holds the one change between `start` and `end`, which is likeliest at `change`."""
        places = np.arange(start + 1, end)
        scores = self._log_likelihood(np.array([start]), places) + self._log_likelihood(places, np.array([end]))
        mass = np.concatenate([[0], np.exp(scores - scores.max()).cumsum()])
        stops = np.searchsorted(mass, mass[:-1] + _CONFIDENCE * mass[-1])
        first = int(np.where(stops < len(mass), stops - np.arange(len(places)), len(mass)).argmin())
        return min(int(places[first]), change), max(int(places[stops[first] - 1]), change)

    def _log_likelihood(self, starts: NDArray[np.intp], ends: NDArray[np.intp]) -> NDArray[np.float64]:
        """Of each stretch, averaged over its rate with Jeffreys's prior."""
        count, failed = ends - starts, self._before[ends] - self._before[starts]
        return np.asarray(self._log_halves[failed] + self._log_halves[count - failed] - self._log_factorials[count])
