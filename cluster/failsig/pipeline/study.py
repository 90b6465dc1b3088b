"""A store's history with its labels and texts: what training and `evaluate` both start from."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

from failsig.classifier.features import Text
from failsig.classifier.observations import observe
from failsig.classifier.weights import Weights, starter_weights
from failsig.embedding.encoders import open_encoder
from failsig.history.labels import find_labels
from failsig.history.past import Past, RunHistory
from failsig.history.timeline import Run
from failsig.readers.job_names import is_listed
from failsig.settings import Settings
from failsig.signatures.members import causes_of
from failsig.store import Store
from failsig.store.snapshot import Snapshot
from failsig.store.vectors import vectors_for
from failsig.support.parallel import Workers


class Study:
    def __init__(
        self, store: Store, snapshot: Snapshot, settings: Settings, workers: Workers, starter: Weights | None = None
    ) -> None:
        causes = causes_of(member for member in snapshot.members if not member.generic)
        self.causes = list(zip(causes, vectors_for(causes, store, settings, workers)[0], strict=True))
        self.texts = {cause.key: Text(cause, vector) for cause, vector in self.causes}
        self.encoder = open_encoder(settings.encoder, settings.device).identity
        self.starter = starter or starter_weights(self.encoder)
        runs = without_follow_on_jobs(snapshot.runs, settings)
        labels = find_labels(runs)
        self.history = RunHistory(runs, labels)
        self.past = Past(self.history)
        self.observations = observe(runs, labels, self.past, self.texts, self.starter, snapshot.reviews.signatures)


def without_follow_on_jobs(runs: Sequence[Run], settings: Settings) -> Sequence[Run]:
    """They pass and fail with the jobs that they report on, and so prove nothing."""
    follows = cache(lambda name: is_listed(name, settings.follow_on_jobs))
    return [run for run in runs if not follows(run.name)] if settings.follow_on_jobs else runs
