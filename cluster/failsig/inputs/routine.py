"""The hashes of the lines that passing runs of a job print, packed as the store and the model file keep them."""

import struct
from collections.abc import Callable, Iterable

Routines = Callable[[str, str], bytes]
"""By repository, and a job's name without shard and runner."""


def pack(lines: Iterable[int]) -> bytes:
    ordered = sorted(lines)
    return struct.pack(f"<{len(ordered)}I", *ordered)


def unpack(packed: bytes) -> frozenset[int]:
    return frozenset(struct.unpack(f"<{len(packed) // 4}I", packed))
