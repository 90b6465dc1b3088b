"""Gives a failure the signature that the next nightly run will give it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from functools import lru_cache
from typing import NamedTuple

from failsig.fingerprints import Fingerprint, tail_summary
from failsig.history.jobs import FailureSummary, summary_of_failure
from failsig.inputs.job_failures import message_of
from failsig.records import Failure
from failsig.settings import Settings
from failsig.signatures.corrections import error_of
from failsig.signatures.helpers import by_caller
from failsig.signatures.members import cause_of
from failsig.signatures.placing import Anchor, exact_anchor
from failsig.signatures.vectors import embed_causes, embed_wordings
from failsig.signatures.words import wording_of
from failsig.store import Store
from failsig.store.database import get_meta
from failsig.store.known import KnownFailures
from failsig.store.model_file.reading import Model
from failsig.store.signatures import load_lessons
from failsig.verdicts.classifier.features import Text


class Match(NamedTuple):
    identity: FailureSummary
    text: Text | None
    """None for a generic line."""


class _Reading(NamedTuple):
    text: Text | None = None
    nearest: Anchor | None = None


class Matcher:
    """With a store, signatures are those of this moment: corrections and clusterings since the training count."""

    def __init__(self, model: Model, settings: Settings, store: Store | None = None) -> None:
        self._model, self._settings, self._store = model, settings, store
        self._neighbourhood = lru_cache(maxsize=256)(model.known.neighbourhood)

    def match(self, failures: Sequence[tuple[Failure, Fingerprint]]) -> list[Match]:
        """Each is matched by itself, so the result does not depend on the batch."""
        if self._store is None or not failures:
            return self._match_all(failures, self._model.meta.get("helpers", ()), None, self._model.lessons)
        with self._store.read() as db:
            helpers = get_meta(db, "helpers") or self._model.meta.get("helpers", ())
            return self._match_all(failures, helpers, KnownFailures(db), load_lessons(db))

    def _match_all(
        self,
        failures: Sequence[tuple[Failure, Fingerprint]],
        helpers: Collection[str],
        today: KnownFailures | None,
        lessons: dict[str, str],
    ) -> list[Match]:
        failures = [(failure, by_caller(own, helpers)) for failure, own in failures]
        pairs = zip(failures, self._read(failures), strict=True)
        return [self._match(own, reading, today, lessons) for (_, own), reading in pairs]

    def _match(
        self, own: Fingerprint, reading: _Reading, today: KnownFailures | None, lessons: dict[str, str]
    ) -> Match:
        anchor = (today and exact_anchor(own, today)) or exact_anchor(own, self._model.known)
        if not anchor and not own.generic and (signature := lessons.get(error_of(own))):
            anchor = Anchor(own.id, signature, False)
        elif not anchor and reading.nearest:
            anchor = (today and today.by_id(reading.nearest.fingerprint)) or reading.nearest
        generic = own.generic or bool(anchor and anchor.generic)
        return Match(summary_of_failure(own, anchor.signature if anchor else None, generic), reading.text)

    def _read(self, failures: Sequence[tuple[Failure, Fingerprint]]) -> list[_Reading]:
        """The model has the vectors of the causes that it knows. The others are embedded."""
        readings = [_Reading(None if own.generic else self._model.text(own.cause)) for _, own in failures]
        new = [
            (at, own, tail_summary(failure.tail, message_of(failure)))
            for at, (failure, own) in enumerate(failures)
            if not own.generic and readings[at].text is None
        ]
        causes = [cause_of(own.cause, own.traits, own.test, own.message, tail) for _, own, tail in new]
        texts = map(Text, causes, embed_causes(causes, self._settings))
        wordings = [wording_of(own, tail) for _, own, tail in new]
        vectors = embed_wordings(wordings, self._model.rarity, self._settings) if new else []
        for (at, own, _), text, vector in zip(new, texts, vectors, strict=True):
            (cause,) = self._neighbourhood(own.traits).nearest([vector])
            readings[at] = _Reading(text, self._model.known.by_cause(cause) if cause else None)
        return readings
