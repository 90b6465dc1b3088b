"""A store's history with its labels and texts: what training and `evaluate` both start from."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, cached_property

from failsig.evaluation.replay import midnight_before
from failsig.evaluation.trial import Trial, try_gate
from failsig.history.evidence import gather
from failsig.history.past import Past
from failsig.settings import Settings
from failsig.signatures.embedding.encoders import open_encoder
from failsig.signatures.members import causes_of
from failsig.store import Store
from failsig.store.snapshot import Snapshot
from failsig.store.vectors import vectors_for
from failsig.support.parallel import Workers
from failsig.verdicts.classifier.features import Text
from failsig.verdicts.classifier.observations import observe
from failsig.verdicts.classifier.training import Schooling, train_in_stages
from failsig.verdicts.classifier.weights import Classifier, shipped_starter
from failsig.verdicts.clearing import could_clear
from failsig.verdicts.failure_rules import FailureRules


class Study:
    def __init__(
        self,
        store: Store,
        snapshot: Snapshot,
        settings: Settings,
        workers: Workers,
        starter: Classifier | None = None,
        horizon: Callable[[float], float] = midnight_before,
    ) -> None:
        causes = causes_of(member for member in snapshot.members if not member.generic)
        self.causes = list(zip(causes, vectors_for(causes, store, settings, workers)[0], strict=True))
        self.encoder = open_encoder(settings.encoder, settings.device).identity
        self.history = snapshot.history
        starter, reviews = starter or shipped_starter(), snapshot.reviews.signatures
        texts = {cause.key: Text(cause, vector) for cause, vector in self.causes}
        past = Past(self.history, horizon=horizon)
        evidence_of = cache(lambda run, failure: gather(past, run, failure, run.as_of))
        self.observations = observe(self.history, evidence_of, texts, starter.wording, reviews)
        self.rules = FailureRules(
            past, starter, lambda _, failure: texts[failure.cause], reviews, settings, snapshot.newest, evidence_of
        )
        self._runs = snapshot.runs

    @cached_property
    def schooling(self) -> Schooling:
        stages = train_in_stages(self.observations, self.rules.classifier, could_clear)
        return stages.with_limit(self.rules.settings.max_missed_real)

    def trial(self) -> Trial:
        return try_gate(self._runs, self.history, self.rules, self.schooling)
