"""All jobs as columns, for whatever only counts them: a passed job is too common to be an object of its own."""

from __future__ import annotations

import struct
import time
import zlib
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from failsig.history.timeline import DAY, Run
from failsig.inputs.job_names import parse_name

ENTRY = np.dtype(
    [("time", "<f8"), ("state", "u1"), ("trunk", "?"), ("change", "<u4"), ("runner", "<u4"), ("name", "<u4")]
)
"""`time` is a run's `as_of`. The last three are codes."""
pack_entry = struct.Struct("<dB?III").pack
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
    """`by` is `family` or `shard`."""
    parts = defaultdict(list)
    for repo, name in sorted(by_name):
        parts[repo, getattr(parse_name(name), by)].append(by_name[repo, name])
    joined = {key: np.concatenate(own) for key, own in parts.items()}
    return {key: entries[np.lexsort((entries["change"], entries["time"]))] for key, entries in joined.items()}


def newest_of(times: Iterable[float]) -> float:
    """Time is counted back from here, so one job with a wrong date must not set it."""
    every = times if isinstance(times, np.ndarray) else np.fromiter(times, float)
    last = np.sort(every[(every > 0) & (every < time.time() + DAY)])[::-1][:_FEWEST_TO_TELL].tolist()
    gaps = [
        n for n in range(1, _MOST_STRAYS + 1) if len(last) == _FEWEST_TO_TELL and last[n - 1] - last[n] > _STRAY_AFTER
    ]
    return float(last[max(gaps, default=0)]) if last else 0.0
