"""Vectors are kept as int8 everywhere, so that the nightly run and `score` see the same distances."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def unit(vectors: NDArray[np.number]) -> Floats:
    floats = vectors.astype(np.float32)
    floats /= np.maximum(np.linalg.norm(floats, axis=-1, keepdims=True), 1e-9)
    return floats


def pack(vectors: Floats) -> list[bytes]:
    scaled = vectors * (127 / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-9))
    return [row.tobytes() for row in np.rint(scaled).astype(np.int8)]


def unpack(packed: Sequence[bytes]) -> Floats:
    """Unit vectors, of shape (len(packed), dimensions)."""
    return unit(_integers(packed))


class Points:
    """Packed vectors, ready to be compared."""

    def __init__(self, packed: Sequence[bytes]) -> None:
        # Sums of products of small integers are exact in floats, so no distance depends on its batch or its machine.
        self._rows = _integers(packed).astype(np.float32)
        self._scales = 1 / np.sqrt(np.maximum((self._rows**2).sum(axis=1), 1))

    def distances(self, packed: Sequence[bytes]) -> Floats:
        """Cosine distances, with a row for each of `packed` and a column for each of these points."""
        others = Points(packed)
        found: Floats = others._rows @ self._rows.T
        found *= np.outer(-others._scales, self._scales)
        found += 1
        return found


def _integers(packed: Sequence[bytes]) -> NDArray[np.int8]:
    return np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), -1 if packed else 0)
