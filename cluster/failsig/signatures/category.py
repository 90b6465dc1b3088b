"""Tells what kind of fault a signature is, from the words of its errors. models/category.md describes the model."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cache
from itertools import chain

import numpy as np
import orjson

from failsig.signatures.encoder import SHIPPED_NAME, Floats, open_encoder, unit
from failsig.signatures.members import Member
from failsig.signatures.words import PACKAGE, words_of
from failsig.support.shipped import MODELS

UNKNOWN = "unknown"
CATEGORIES = {
    "timing": "waiting and timing",
    "concurrency": "concurrency",
    "order": "order and leftover state",
    "resource": "a resource",
    "network": "the network or a service",
    "machine": "the machine",
    "crash": "a crash",
    "build": "the build",
    UNKNOWN: "unknown",
}
LEAST_PROBABILITY = 0.6
"""On projects left out, about five in six of the categories that it then names are right."""
_MESSAGES_READ = 3
_WORDS_READ = 24
_TELLING_PLACEHOLDER = re.compile(r"<(path|duration|url|host|localhost|size)>")
_SOURCE_LINE = re.compile(r"\.\w{1,5}:<n>")


def categories_of(signatures: Sequence[Sequence[Member]]) -> list[str]:
    """A key of CATEGORIES for each signature. Its members come commonest first."""
    if not signatures:
        return []
    names, clues, weights, biases = _model()
    messages = [list(dict.fromkeys(own.message for own in members))[:_MESSAGES_READ] for members in signatures]
    odds = np.exp(nearness(list(chain(*messages)), clues) @ weights + biases)
    by_signature = np.split(odds / odds.sum(axis=1, keepdims=True), np.cumsum(list(map(len, messages)))[:-1])
    means = (np.average(own, axis=0, weights=1 / np.arange(1, len(own) + 1)) for own in by_signature)
    return [names[mean.argmax()] if mean.max() >= LEAST_PROBABILITY else UNKNOWN for mean in means]


def words_read(message: str) -> list[str]:
    """What was masked is a clue too: a duration, a host, a line of source."""
    text = _TELLING_PLACEHOLDER.sub(r" \1 ", _SOURCE_LINE.sub(" source line ", PACKAGE.sub("", message)))
    return list(dict.fromkeys(words_of(text)))[:_WORDS_READ] or ["error"]


def nearness(messages: Sequence[str], clues: Sequence[str]) -> Floats:
    """For each masked message and each clue, the squared cosine between the clue and the message's nearest word."""
    texts, encoder = list(map(words_read, messages)), open_encoder(SHIPPED_NAME, "cpu")
    row_of = {word: row for row, word in enumerate(dict.fromkeys(chain(*texts)))}
    cosines = unit(encoder.encode(list(row_of))) @ unit(encoder.encode(clues)).T
    return np.array([cosines[[row_of[word] for word in text]].max(axis=0, initial=0) ** 2 for text in texts])


@cache
def _model() -> tuple[list[str], list[str], Floats, Floats]:
    saved = orjson.loads((MODELS / "category.json").read_bytes())
    weights, biases = (np.array(own, np.float32) for own in (list(saved["weights"].values()), saved["biases"]))
    return saved["categories"], list(saved["weights"]), weights, biases
