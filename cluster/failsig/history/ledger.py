"""All jobs as columns, for whatever only counts them: a passed job is too common to be an object of its own."""

from __future__ import annotations

import time
import zlib
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from heapq import nlargest

import numpy as np
from numpy.typing import NDArray

from failsig.history.timeline import DAY, Run
from failsig.readers.job_names import parse_name

ENTRY = np.dtype(
    [("time", "<f8"), ("state", "u1"), ("trunk", "?"), ("change", "<u4"), ("runner", "<u4"), ("name", "<u4")]
)
"""`time` is a run's `as_of`. The last three are codes."""
Ledgers = dict[tuple[str, str], NDArray[np.void]]
"""By repository, and a job's name or a part of it. Each is oldest first."""

# A few jobs that lie half a year after all the others have a mistyped year.
_MOST_STRAYS = 3
_STRAY_AFTER = 180 * DAY
_FEWEST_TO_TELL = 20


@lru_cache(maxsize=100_000)
def code_of(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def ledgers_of(runs: Iterable[Run], by: str = "family") -> Ledgers:
    rows = defaultdict(list)
    for run in runs:
        codes = code_of(run.change), code_of(run.runner), code_of(run.name)
        rows[run.repo, run.name].append((run.as_of, run.state, run.trunk, *codes))
    return regrouped({key: np.array(own, ENTRY) for key, own in rows.items()}, by)


def regrouped(by_name: Ledgers, by: str) -> Ledgers:
    """`by` is `family`, `shard` or `name`."""
    parts = defaultdict(list)
    for repo, name in sorted(by_name):
        parts[repo, getattr(parse_name(name), by, name)].append(by_name[repo, name])
    joined = {key: np.concatenate(own) for key, own in parts.items()}
    return {key: entries[np.lexsort((entries["change"], entries["time"]))] for key, entries in joined.items()}


def newest_of(times: Iterable[float]) -> float:
    """Time is counted back from here, so one job with a wrong date must not set it."""
    tomorrow = time.time() + DAY
    last = nlargest(_FEWEST_TO_TELL, (when for when in times if 0 < when < tomorrow))
    gaps = [
        n for n in range(1, _MOST_STRAYS + 1) if len(last) == _FEWEST_TO_TELL and last[n - 1] - last[n] > _STRAY_AFTER
    ]
    return last[max(gaps, default=0)] if last else 0.0
