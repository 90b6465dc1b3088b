"""Whether a signature is new, growing, back, steady or gone.

The rules count changes, not jobs: one pull request that fails in thirty shards is no trend.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from failsig.history.timeline import DAY
from failsig.report.insights.chance import at_least
from failsig.report.insights.records import Trend

RECENT = 7 * DAY
_BASELINE = 28 * DAY
_SHORTEST_SILENCE = 3 * DAY
_ONE_OFF_SILENCE = 30 * DAY
_LONGEST_SILENCE = 90 * DAY
_FEWEST_GROWING_CHANGES = 3
_LEAST_GROWTH = 2
_GROWTH_CHANCE = 0.01
# Lower, because every gap between two sightings is put to this test.
_SILENCE_CHANCE = 0.001


class Course(NamedTuple):
    """A signature's sightings that have a time, oldest first."""

    times: Sequence[float]
    changes: Sequence[Hashable]
    runs_until: Callable[[float], int]

    def trend(self, now: float, last_run: float) -> tuple[Trend, Trend | None]:
        """Today's trend, and what is news since `last_run`, if anything is."""
        if not self.times:
            return Trend.STEADY, None
        start = min(now - RECENT, last_run)
        returned = self._returned_after(start)
        if self._is_gone(len(self.times), now):
            trend = Trend.GONE
        elif self.times[0] > start:
            trend = Trend.NEW
        elif returned:
            trend = Trend.BACK
        else:
            trend = Trend.GROWING if self._is_growing(now) else Trend.STEADY
        if self.times[0] > last_run:
            return trend, Trend.NEW
        if trend == Trend.GONE:
            known = self.times[-1] <= last_run and self._is_gone(len(self.times), last_run)
            return trend, None if known else trend
        if returned > last_run:
            return trend, Trend.BACK
        # A signature that is still new, or back, can be spreading too.
        spreading = self.times[-1] > last_run and self._is_growing(now) and not self._is_growing(last_run)
        return trend, Trend.GROWING if spreading else None

    def _is_gone(self, seen: int, now: float) -> bool:
        """Going by its first `seen` sightings, it has been silent for too long to be luck."""
        first, last = self.times[0], self.times[seen - 1]
        if not _SHORTEST_SILENCE <= now - last < _LONGEST_SILENCE:
            return now - last >= _LONGEST_SILENCE
        repeats = len(set(self.changes[:seen])) - 1
        if not repeats:
            return now - last >= _ONE_OFF_SILENCE
        before = self.runs_until(first)
        active = max(self.runs_until(last) - before, 1)
        return (active / max(self.runs_until(now) - before, active)) ** repeats < _SILENCE_CHANCE

    def _returned_after(self, start: float) -> float:
        """When it last came back from being gone; 0 if it did not."""
        for number in range(len(self.times) - 1, max(bisect_right(self.times, start), 1) - 1, -1):
            time = self.times[number]
            if time - self.times[number - 1] >= _SHORTEST_SILENCE and self._is_gone(number, time):
                return time
        return 0.0

    def _is_growing(self, now: float) -> bool:
        edges = (now - RECENT - _BASELINE, now - RECENT, now)
        start, middle, end = (bisect_right(self.times, edge) for edge in edges)
        if end - middle < _FEWEST_GROWING_CHANGES:
            return False
        before, lately = len(set(self.changes[start:middle])), len(set(self.changes[middle:end]))
        at_start, at_middle, at_end = map(self.runs_until, edges)
        runs_before, runs_lately = at_middle - at_start, at_end - at_middle
        return (
            lately >= _FEWEST_GROWING_CHANGES
            and lately * runs_before >= _LEAST_GROWTH * before * runs_lately
            and at_least(lately, before + lately, runs_lately / (runs_before + runs_lately)) < _GROWTH_CHANCE
        )
