"""How often a job ran and passed. These are columns, since a passed job is too common to be an object of its own."""

from __future__ import annotations

import time
import zlib
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from failsig.history.jobs import DAY, FINISHED, JobSummary, Outcome
from failsig.inputs.job_names import parse_name

ROW = np.dtype(
    [("time", "<f8"), ("outcome", "u1"), ("trunk", "?"), ("names_passes", "?"), ("change", "<u4"), ("runner", "<u4")]
)
"""`time` is a job's `as_of`. The last two are codes."""
Rows = NDArray[np.void]
Tables = Mapping[tuple[str, str], Rows]
"""By repository, and a job's name or family."""

# A few jobs that lie half a year after all the others have a mistyped year.
_MOST_STRAYS = 3
_STRAY_AFTER = 180 * DAY
_FEWEST_TO_TELL = 20


class Runs:
    """The finished runs of one job, oldest first. Each is one chance for a test to fail."""

    def __init__(self, tables: Iterable[Rows]) -> None:
        parts = [rows for rows in tables if len(rows)]
        self._rows = parts[0] if parts else np.empty(0, ROW)
        if len(parts) > 1:
            # A job may be in the model file and in the context too.
            rows = np.concatenate(parts)
            self._rows = rows[np.unique(rows[["time", "change"]], return_index=True)[1]]
        # One look-up at a time is ten times as fast in these as in numpy's.
        self.times = array("d", self._rows["time"].tobytes())

    def before(self, time: float) -> int:
        return bisect_left(self.times, time)

    def between(self, earlier: float, later: float) -> int:
        return max(self.before(later) - bisect_right(self.times, earlier), 0)

    def on_trunk(self, start: float, end: float) -> int:
        return self._on_trunk[self.before(end)] - self._on_trunk[self.before(start)]

    def last_on_trunk(self, end: float) -> float:
        count = self._on_trunk[self.before(end)]
        return self.times[bisect_left(self._on_trunk, count) - 1] if count else 0.0

    def next_pass(self, time: float) -> float | None:
        after = bisect_right(self.passes, time)
        return self.passes[after] if after < len(self.passes) else None

    def elsewhere(self, change: str, start: float, end: float) -> tuple[int, int]:
        """The runs of every change but one, and how many of them failed."""
        rows = self._rows[self.before(start) : self.before(end)]
        outcomes = rows["outcome"][rows["change"] != code_of(change)]
        return len(outcomes), int(np.count_nonzero(outcomes == Outcome.FAILED.value))

    def passes_of(self, change: str, end: float) -> list[float]:
        rows = self._rows[: self.before(end)]
        rows = rows[rows["change"] == code_of(change)]
        return list(rows["time"][rows["outcome"] == Outcome.PASSED.value].tolist())

    @cached_property
    def passes(self) -> Sequence[float]:
        """When each ended."""
        return array("d", self._rows["time"][self._rows["outcome"] == Outcome.PASSED].tobytes())

    @cached_property
    def unnamed_passes(self) -> Sequence[float]:
        """Those that count for every test, since they do not say which tests ran."""
        if not self._rows["names_passes"].any():
            return self.passes
        rows = self._rows[~self._rows["names_passes"]]
        return array("d", rows["time"][rows["outcome"] == Outcome.PASSED].tobytes())

    @cached_property
    def _on_trunk(self) -> Sequence[int]:
        return array("q", np.cumsum(np.r_[0, self._rows["trunk"]], dtype=np.int64).tobytes())


@lru_cache(maxsize=100_000)
def code_of(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def tables_of(jobs: Iterable[JobSummary]) -> Tables:
    """By name."""
    rows = defaultdict(list)
    for job in jobs:
        codes = code_of(job.change), code_of(job.runner)
        rows[job.repo, job.name].append((job.as_of, job.outcome, job.trunk, job.names_passes, *codes))
    return {key: np.array(own, ROW) for key, own in rows.items()}


def by_family(by_name: Tables) -> Tables:
    """A row for each time that the whole job ran. A test lies in one shard, and may lie in another tomorrow."""
    shards: dict[tuple[str, str], dict[str, list[Rows]]] = defaultdict(lambda: defaultdict(list))
    for (repo, name), rows in sorted(by_name.items()):
        family, shard = parse_name(name)
        shards[repo, family][shard].append(rows[np.isin(rows["outcome"], FINISHED)][list(ROW.names or ())].astype(ROW))
    return {key: _whole_runs(list(map(np.concatenate, own.values()))) for key, own in shards.items()}


def newest_of(times: Iterable[float]) -> float:
    """Time is counted back from here, so one job with a wrong date must not set it."""
    every = times if isinstance(times, np.ndarray) else np.fromiter(times, float)
    last = np.sort(every[(every > 0) & (every < time.time() + DAY)])[::-1][:_FEWEST_TO_TELL].tolist()
    gaps = [
        n for n in range(1, _MOST_STRAYS + 1) if len(last) == _FEWEST_TO_TELL and last[n - 1] - last[n] > _STRAY_AFTER
    ]
    return float(last[max(gaps, default=0)]) if last else 0.0


def _whole_runs(shards: Sequence[Rows]) -> Rows:
    """The nth runs of the shards on one change are one run. Its first failed shard stands for it, else its first."""
    shards = [rows[np.lexsort((rows["time"], rows["change"]))] for rows in shards]
    nth = np.concatenate([np.arange(len(rows)) - np.searchsorted(rows["change"], rows["change"]) for rows in shards])
    rows = np.concatenate(shards)
    order = np.lexsort((rows["time"], rows["outcome"] != Outcome.FAILED))
    rows = rows[order[np.unique((nth << 32 | rows["change"])[order], return_index=True)[1]]]
    return rows[np.lexsort((rows["change"], rows["time"]))]
