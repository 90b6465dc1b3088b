"""Vectors are kept as int8 everywhere, so that the nightly run and `score` see the same distances."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

_TAIL_WEIGHT = 0.4


def unit(vectors: NDArray[np.number]) -> Floats:
    floats = vectors.astype(np.float32)
    floats /= np.maximum(np.linalg.norm(floats, axis=-1, keepdims=True), 1e-9)
    return floats


def pack(vectors: Floats) -> list[bytes]:
    scaled = vectors * (127 / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-9))
    return [row.tobytes() for row in np.rint(scaled).astype(np.int8)]


def unpack(packed: Sequence[bytes]) -> Floats:
    """Shape (len(packed), dimensions)."""
    if not packed:
        return np.zeros((0, 0), np.float32)
    return unit(np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), -1))


def blend(lines: Sequence[bytes], tails: Sequence[bytes]) -> list[bytes]:
    """One vector for each failure line and its tail. The line counts for more: tails vary with what ran before."""
    return pack(unpack(lines) + np.float32(_TAIL_WEIGHT) * unpack(tails)) if lines else []
