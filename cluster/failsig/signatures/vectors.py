"""A cause's vector is a weighted sum of its words' vectors, so each distinct word is encoded once."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from failsig.settings import Settings
from failsig.signatures.encoder import Floats, open_encoder, unit
from failsig.signatures.members import Cause
from failsig.signatures.words import Rarity, Wording, words_of
from failsig.support.parallel import spread

# The weights of a Wording's parts, chosen on the sets of docs/figures.md. A bland message says little.
DISTINCTIVE_WEIGHTS = (1.0, 0.7, 0.0, 0.2, 0.9)
BLAND_WEIGHTS = (0.75, 0.5, 0.5, 0.4, 1.0)
_SUMMARY_WEIGHT = 0.4
"""Beside the line, for the classifier: tails vary with what ran before."""
_WORDS_PER_TASK = 2048


class Bag(NamedTuple):
    """The distinct words of one text, as rows of a table, and their weights."""

    rows: NDArray[np.intp]
    weights: Floats


def _bag_of(words: Sequence[str], row_of: dict[str, int], rarity: Floats) -> Bag:
    counts = Counter(words)
    rows = np.fromiter(map(row_of.__getitem__, counts), np.intp, len(counts))
    if len(counts) == len(words):
        return Bag(rows, rarity[rows])
    return Bag(rows, rarity[rows] * (1 + np.log(np.fromiter(counts.values(), np.float32, len(counts)))))


def _part_weights(wording: Wording) -> Sequence[float]:
    return BLAND_WEIGHTS if wording.test else DISTINCTIVE_WEIGHTS


def embed_wordings(wordings: Sequence[Wording], rarity: Rarity, settings: Settings) -> list[bytes]:
    """The vectors that signatures are made from."""
    return _embed(wordings, list(map(_part_weights, wordings)), rarity, settings)


def embed_causes(causes: Sequence[Cause], settings: Settings) -> list[bytes]:
    """The classifier's vectors. They know no history, since a common word such as `timeout` is the best of clues."""
    texts = [(words_of(cause.line), words_of(cause.tail_summary)) for cause in causes]
    return _embed(texts, [(1.0, _SUMMARY_WEIGHT)] * len(texts), Rarity(), settings)


def _embed(
    texts: Sequence[Sequence[Sequence[str]]],
    weights: Sequence[Sequence[float]],
    rarity: Rarity,
    settings: Settings,
) -> list[bytes]:
    """Each text has several parts. A part counts by its weight, however many words it has."""
    if not texts:
        return []
    words = sorted({"error", *chain.from_iterable(chain.from_iterable(texts))})
    tasks = [words[start : start + _WORDS_PER_TASK] for start in range(0, len(words), _WORDS_PER_TASK)]
    table = np.vstack(spread(partial(_encode, settings.encoder, settings.device), tasks, "threads"))
    row_of, rarities = {word: row for row, word in enumerate(words)}, np.array(rarity.of(words), np.float32)
    vectors = np.zeros((len(texts), table.shape[1]), np.float32)
    for vector, parts, own_weights in zip(vectors, texts, weights, strict=True):
        for part, weight in zip(parts, own_weights, strict=True):
            if part:
                bag = _bag_of(part, row_of, rarities)
                total = bag.weights @ table[bag.rows]
                vector += total * (weight / max(float(total @ total), 1e-12) ** 0.5)
    return pack(vectors)


def _encode(encoder: str, device: str, words: Sequence[str]) -> Floats:
    vectors = open_encoder(encoder, device).encode(words)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    # A word that the encoder cannot spell has no length, and then only its own direction.
    mixed: Floats = vectors + _own_directions(words, vectors.shape[1]) * np.where(lengths > 0, lengths, 1)
    return mixed


def _own_directions(words: Sequence[str], dimensions: int) -> Floats:
    """A direction for each word that no other has. Two names are two things, however alike they are spelled."""
    noise = b"".join(hashlib.shake_128(word.encode(errors="replace")).digest(dimensions) for word in words)
    return unit(np.frombuffer(noise, np.int8).reshape(len(words), dimensions))


def pack(vectors: Floats) -> list[bytes]:
    """As int8 everywhere, so that the nightly run and `score` see the same distances."""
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
