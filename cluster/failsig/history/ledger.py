"""All jobs as columns, for whatever only counts them: a passed job is too common to be an object of its own."""

from __future__ import annotations

import zlib
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from failsig.history.timeline import Run

ENTRY = np.dtype(
    [("time", "<f8"), ("state", "u1"), ("trunk", "?"), ("change", "<u4"), ("runner", "<u4"), ("name", "<u4")]
)
"""`time` is a run's `as_of`. The last three are codes."""
Ledgers = dict[tuple[str, str], NDArray[np.void]]
"""By repository and family, each oldest first."""


@lru_cache(maxsize=100_000)
def code_of(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


def ledgers_of(runs: Iterable[Run]) -> Ledgers:
    rows = defaultdict(list)
    for run in runs:
        codes = code_of(run.change), code_of(run.runner), code_of(run.name)
        rows[run.repo, run.family].append((run.as_of, run.state, run.trunk, *codes))
    return {key: in_order(np.array(own, ENTRY)) for key, own in rows.items()}


def in_order(entries: NDArray[np.void]) -> NDArray[np.void]:
    return entries[np.argsort(entries["time"], kind="stable")]
