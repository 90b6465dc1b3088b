"""Gives a new failure its signature without clustering again, by the rules that clustering follows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from failsig.classifier.features import Text
from failsig.embedding.causes import embed_causes
from failsig.embedding.vectors import Floats, unpack
from failsig.fingerprints import Fingerprint, tail_summary
from failsig.history.timeline import Identity, identity_of
from failsig.model_file.reading import KnownCause, Model
from failsig.records import Failure
from failsig.settings import Settings
from failsig.signatures.clustering import MAX_DISTANCE, MEMBERS_COMPARED, NEIGHBOURS, agrees_with_all
from failsig.signatures.members import Cause, cause_of
from failsig.support.parallel import Workers

_MOST_REMEMBERED = 50_000


class Match(NamedTuple):
    identity: Identity
    text: Text | None
    """None for a generic line."""


class Matcher:
    def __init__(self, model: Model, settings: Settings) -> None:
        self._model, self._settings = model, settings
        self.corrected: dict[str, str] = {}
        """Signatures by fingerprint, where a reviewer may have moved one since the model was written."""
        self._placed: dict[Cause, tuple[str | None, Text]] = {}
        self._block = lru_cache(maxsize=256)(self._read_block)

    def match(self, failures: Sequence[tuple[Failure, Fingerprint]]) -> list[Match]:
        """Each is matched by itself, so the result does not depend on the batch."""
        if len(self._placed) > _MOST_REMEMBERED:
            self._placed.clear()
        causes = [
            None if fingerprint.generic else self._cause(failure, fingerprint) for failure, fingerprint in failures
        ]
        new = list({cause: None for cause in causes if cause and cause not in self._placed})
        for cause, vector in zip(new, embed_causes(new, self._settings, Workers()), strict=True):
            self._placed[cause] = self._nearest(cause, vector), Text(cause, vector)
        matches = []
        for (_, own), key in zip(failures, causes, strict=True):
            signature, text = self._placed[key] if key else (None, None)
            known = self._model.fingerprint(own.id) or self._model.fingerprint(own.line_id)
            signature, generic = known or (signature, own.generic)
            signature = self.corrected.get(own.id, signature)
            matches.append(Match(identity_of(own, signature, generic), text))
        return matches

    def _cause(self, failure: Failure, own: Fingerprint) -> Cause:
        if known := self._model.cause(own.cause):
            if known.cause not in self._placed:
                self._placed[known.cause] = known.signature, Text(known.cause, known.vector)
            return known.cause
        summary = tail_summary(failure.tail, failure.message if failure.message or failure.test else failure.text)
        return cause_of(own.cause, own.traits, own.test, own.message, summary)

    def _nearest(self, cause: Cause, vector: bytes) -> str | None:
        block, vectors = self._block(cause.traits)
        if not block:
            return None
        distances = 1 - vectors @ unpack([vector])[0]
        for position in np.argsort(distances, kind="stable")[:NEIGHBOURS]:
            near = block[int(position)]
            if distances[position] <= MAX_DISTANCE and agrees_with_all(cause.line, [near.cause.line]):
                lines = [other.cause.line for other in block if other.cluster == near.cluster]
                if agrees_with_all(cause.line, lines[:MEMBERS_COMPARED]):
                    return near.signature
        return None

    def _read_block(self, traits: str) -> tuple[list[KnownCause], Floats]:
        block = self._model.causes_with(traits)
        return block, unpack([known.vector for known in block])
