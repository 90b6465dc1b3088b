"""How often a job ran: the denominator of every rate."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from failsig.history.ledger import ENTRY, code_of
from failsig.history.timeline import State

FINISHED = (State.PASSED, State.FAILED)


class Executions:
    """The finished runs of one shard, oldest first. Each is one chance for a test to fail."""

    def __init__(self, ledgers: Iterable[NDArray[np.void]]) -> None:
        parts = [ledger for ledger in ledgers if len(ledger)]
        entries = np.concatenate(parts) if parts else np.empty(0, ENTRY)
        entries = entries[np.isin(entries["state"], FINISHED)]
        if len(parts) > 1:
            # A job may be in the model file and in the context too.
            entries = entries[np.unique(entries[["time", "change"]], return_index=True)[1]]
        self.entries = entries
        self.times: list[float] = entries["time"].tolist()

    def position(self, time: float) -> int:
        """How many ended before `time`."""
        return bisect_left(self.times, time)

    def between(self, earlier: float, later: float) -> int:
        return max(self.position(later) - bisect_right(self.times, earlier), 0)

    def next_pass(self, time: float) -> float | None:
        after = int(np.searchsorted(self._passes, self.passes_until(time) + 1))
        return self.times[after - 1] if after <= len(self.times) else None

    def passes_until(self, time: float) -> int:
        return int(self._passes[bisect_right(self.times, time)])

    def tally(self, start: int, end: int, left_out: str) -> tuple[int, int]:
        """The runs of every change but one, and how many of them failed."""
        entries = self.entries[start:end]
        states = entries["state"][entries["change"] != code_of(left_out)]
        return len(states), int(np.count_nonzero(states == State.FAILED.value))

    def on_trunk(self, start: int, end: int) -> int:
        return int(self._on_trunk[end] - self._on_trunk[start])

    def on_change(self, change: str, end: int) -> int:
        return int(np.count_nonzero(self.entries["change"][:end] == code_of(change)))

    @cached_property
    def _passes(self) -> NDArray[np.int64]:
        return np.cumsum(np.r_[0, self.entries["state"] == State.PASSED])

    @cached_property
    def _on_trunk(self) -> NDArray[np.int64]:
        return np.cumsum(np.r_[0, self.entries["trunk"]])
