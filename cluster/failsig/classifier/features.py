"""A failure as numbers. Training and scoring share these functions; model files depend on their meaning."""

from __future__ import annotations

import math
import zlib
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from failsig.embedding.vectors import Floats, unpack
from failsig.fingerprints import lies_outside
from failsig.fingerprints.wording import words
from failsig.history.evidence import Evidence
from failsig.signatures.members import Cause

TOKEN_SLOTS = 2**14
_TAIL_WEIGHT = 0.5
_TEXT_WORTH = 0.6
"""In observations: three passes on rerun outweigh any wording, and one real failure outweighs it too."""
_PER_SIBLING = 0.6


class Text:
    """A cause's embedding and tokens. The test's name is in neither, so that it cannot excuse a new error."""

    def __init__(self, cause: Cause, packed_vector: bytes) -> None:
        self._cause, self._packed_vector = cause, packed_vector

    @cached_property
    def vector(self) -> Floats:
        return unpack([self._packed_vector]).ravel()

    @cached_property
    def tokens(self) -> tuple[NDArray[np.int32], Floats]:
        """Hashed slots and their values."""
        line = words(self._cause.line)
        in_line = {*line, *map(" ".join, pairwise(line))}
        in_tail = set(words(self._cause.tail_summary)) - in_line
        values = {_slot(token): _TAIL_WEIGHT / math.sqrt(len(in_tail)) for token in in_tail}
        values |= {_slot(token): 1 / math.sqrt(len(in_line)) for token in in_line}
        nearby = any(map(lies_outside, self._cause.tail_summary.splitlines()))
        values[_slot("<outside>")] = 1.0 if lies_outside(self._cause.line) else _TAIL_WEIGHT * nearby
        slots = sorted(values)
        return np.array(slots, np.int32), np.array([values[slot] for slot in slots], np.float32)


def evidence_features(evidence: Evidence, siblings: int, text_logit: float) -> list[float]:
    """The first is a log-odds of flaky that needs no training: the text's, updated by what became of the sightings."""
    own, job = evidence.own, evidence.job
    from_text = _TEXT_WORTH * probability(text_logit)
    prior = math.log((own.flaky + from_text) / (own.real + _TEXT_WORTH - from_text))
    prior -= 0 if evidence.outside else _PER_SIBLING * math.log1p(siblings)
    counts = (
        own.flaky,
        own.real,
        len(own.sightings),
        len({sighting.author for sighting in own.sightings} - {""}),
        sum(sighting.trunk for sighting in own.sightings),
        evidence.other_errors.flaky,
        evidence.other_errors.real,
        siblings,
    )
    # Doubled, to be penalised less: on real data the job alone is a strong guide.
    job_odds = 2 * math.log((job.flaky + 1) / (job.real + 1))
    return [prior, text_logit, job_odds, evidence.failed_runs / (evidence.runs + 5), *map(math.log1p, counts)]


def probability(logit: float) -> float:
    return 1 / (1 + math.exp(-max(-12.0, min(12.0, logit))))


def _slot(token: str) -> int:
    return zlib.crc32(token.encode(errors="replace")) % TOKEN_SLOTS
