"""When a failure counts as fixed. The gate, the list of tests and the tickets all ask here."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from failsig.history.timeline import DAY

# The question is asked anew every day, so the chance on any one day has to be small.
_BY_LUCK = 0.002
# A few failures close together overstate their rate, so they count as spread over at least this many passes.
_FEWEST_PASSES = 30
# A busy job passes thirty times in an hour, while a flake may depend on the time of day.
SHORTEST_QUIET = 3 * DAY


def is_fixed(failure_times: Sequence[float], passes_until: Callable[[float], int], now: float) -> bool:
    """Whether so many passes have followed the last failure that its old rate cannot explain them.

    `failure_times` are sorted, one for each change. `passes_until` counts the passes of one shard of its job.
    """
    if not failure_times or now - failure_times[-1] < SHORTEST_QUIET:
        return False
    at_last = passes_until(failure_times[-1])
    before, after = max(at_last - passes_until(failure_times[0]), _FEWEST_PASSES), passes_until(now) - at_last
    # At a steady rate, whatever it is, this is the chance that every failure falls before the quiet.
    return after >= _FEWEST_PASSES and (before / (before + after)) ** len(failure_times) < _BY_LUCK
