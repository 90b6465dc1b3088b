"""Trains the classifier and writes the model file."""

from __future__ import annotations

import logging
from dataclasses import dataclass, replace
from pathlib import Path

from failsig import fingerprints
from failsig.errors import FailsigError
from failsig.evaluation.figures import Evaluation
from failsig.evaluation.replay import midnight_before
from failsig.evaluation.selection import Fitted, choose
from failsig.history.timeline import DAY, Identity, Run
from failsig.pipeline.study import Study
from failsig.settings import Settings
from failsig.signatures.embedding.encoders import comparable
from failsig.store import Store
from failsig.store.database import get_meta, set_meta
from failsig.store.model_file.reading import Model
from failsig.store.model_file.writing import write_model
from failsig.store.passing_logs import all_routines
from failsig.store.snapshot import Snapshot
from failsig.store.verdicts import Judged, Outlook, save_verdicts
from failsig.support.parallel import Workers
from failsig.verdicts.classifier.weights import Classifier
from failsig.verdicts.failure_rules import FailureRules

# Those seen last. The others keep the outlook that an earlier night gave them.
_SIGNATURES_JUDGED = 2000

logger = logging.getLogger("failsig")


@dataclass(frozen=True)
class Trained:
    model: Path
    summary: str
    """What the labels made possible, in words."""
    flaky: int
    """Observations of each class."""
    real: int
    threshold: float
    kept_previous: bool
    evaluation: Evaluation


def train(
    store: Store, snapshot: Snapshot, settings: Settings, workers: Workers, starter: Classifier | None = None
) -> Trained:
    study = Study(store, snapshot, settings, workers, starter)
    previous = _previous(store.model_path, study.encoder)
    evaluation, judgements = study.trial()
    outcome = choose(study.schooling, evaluation, previous)
    classifier, reviews = outcome.fitted.classifier, snapshot.reviews
    with store.read() as db:
        salt, routine = get_meta(db, "salt"), all_routines(db)
    meta = {
        "fingerprint_version": fingerprints.VERSION,
        "encoder": study.encoder,
        "encoder_name": settings.encoder,
        "salt": salt,
        "newest": snapshot.newest,
        "revision": snapshot.revision,
        "classifier": classifier.to_json(),
        "evaluation": outcome.fitted.evaluation,
        "trained_until": outcome.fitted.trained_until,
        "aliases": reviews.aliases,
        "reviews": {key: (review.details(), review.author, review.time) for key, review in reviews.signatures.items()},
    }
    # Jobs that another process stored after the clustering wait for the next one.
    members = [member for member in snapshot.members if member.cluster]
    clustered = {member.cause for member in members}
    causes = [cause for cause in study.causes if cause[0].key in clustered]
    write_model(store, meta, members, causes, study.history, routine)

    verdicts = {j.run.key: Judged(j.verdict, j.blocking, j.p_flaky) for j in judgements}
    tonight = replace(study.rules, classifier=classifier, overrides={}, evidence_of=None)
    outlooks = _outlooks(snapshot, tonight)
    with store.write() as db:
        save_verdicts(db, verdicts, outlooks)
        set_meta(db, "evaluation", evaluation)
        set_meta(db, "training", {"summary": outcome.summary, "threshold": classifier.threshold})
        if get_meta(db, "newest", 0) != snapshot.newest:
            set_meta(db, "previous_newest", get_meta(db, "newest", 0))
            set_meta(db, "newest", snapshot.newest)
    flaky = sum(observation.flaky for observation in study.observations)
    real = len(study.observations) - flaky
    return Trained(
        store.model_path, outcome.summary, flaky, real, classifier.threshold, outcome.kept_previous, evaluation
    )


def _previous(path: Path, encoder: str) -> Fitted | None:
    if not path.exists():
        return None
    try:
        model = Model.open(path)
    except FailsigError:
        logger.warning("%s cannot be read, and is written anew.", path)
        return None
    if model.format == 1:
        return None
    if not comparable(model.encoder, encoder):
        logger.warning("The encoder has changed: from now on, score with the same --encoder as this run.")
        return None
    return Fitted(model.classifier, Evaluation.from_json(model.meta["evaluation"]), model.meta["trained_until"])


def _outlooks(snapshot: Snapshot, rules: FailureRules) -> dict[str, Outlook]:
    latest: dict[str, tuple[Run, Identity]] = {}
    for run in reversed(snapshot.runs):
        if len(latest) >= _SIGNATURES_JUDGED:
            break
        for failure in run.failures + run.retried:
            if failure.signature:
                latest.setdefault(failure.signature, (run, failure))
    outlooks = {}
    for signature, (run, failure) in latest.items():
        # Once its last sighting has had a day to be rerun, on a change of its own whose base is sound.
        time = midnight_before(run.as_of) + 2 * DAY
        imagined = replace(run, change="new", sha="new", base_sha="sound", author="", branch="", trunk=False)
        imagined = replace(imagined, time=time, as_of=time, failures=(failure,), changed_files=())
        finding = rules.judge(imagined, failure)
        outlooks[signature] = Outlook(finding.verdict, finding.p_flaky)
    return outlooks
