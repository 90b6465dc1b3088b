"""Where a new failure belongs among the known ones. `score` and the nightly run both ask here, so they agree."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from failsig.fingerprints import Fingerprint, digest
from failsig.fingerprints.wording import is_bland
from failsig.signatures.clustering import distance_rows
from failsig.signatures.embedding.vectors import Points
from failsig.signatures.members import Member


class Anchor(NamedTuple):
    """A known fingerprint, whose signature a new one shares."""

    fingerprint: str
    signature: str
    generic: bool


class Known(Protocol):
    def by_id(self, fingerprint: str) -> Anchor | None: ...

    def by_line(self, line_id: str) -> Anchor | None: ...

    def by_cause(self, cause: str) -> Anchor | None: ...

    def neighbourhood(self, traits: str) -> Neighbourhood: ...


def exact_anchor(own: Fingerprint | Member, known: Known) -> Anchor | None:
    """The same failure, known with more or less detail; else the same cause in another test."""
    if (anchor := known.by_id(own.id)) or own.generic:
        return anchor
    if own.id != own.line_id:
        anchor = known.by_id(own.line_id)
    elif own.test:
        anchor = known.by_line(own.line_id)
    anchor = anchor or known.by_cause(own.cause)
    # Older releases kept no subject, so their cause is that of the message alone.
    return anchor or (None if is_bland(own.message) else known.by_cause(digest("", own.message)))


class Neighbourhood:
    """The known causes that have the same traits, each with its vector and its reach."""

    def __init__(self, causes: Sequence[tuple[str, bytes, float]]) -> None:
        self._keys = [key for key, _, _ in causes]
        self._points = Points([vector for _, vector, _ in causes])
        self._reaches = np.array([reach for _, _, reach in causes], np.float32)

    def nearest(self, vectors: Sequence[bytes]) -> list[str | None]:
        """For each vector, the nearest cause that has it within reach."""
        if not self._keys:
            return [None] * len(vectors)
        found: list[str | None] = []
        for distances in distance_rows(vectors, self._points, len(self._keys)):
            within = np.flatnonzero(distances <= self._reaches)
            found.append(self._keys[within[np.argmin(distances[within])]] if len(within) else None)
        return found
