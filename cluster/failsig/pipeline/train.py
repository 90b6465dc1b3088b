"""Trains the classifier and writes the model file."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from failsig import fingerprints
from failsig.errors import InputError
from failsig.evaluation.figures import Evaluation
from failsig.evaluation.replay import Replay
from failsig.history.jobs import FailureSummary, JobSummary
from failsig.history.statuses import as_new_change
from failsig.records import Verdict
from failsig.settings import Settings
from failsig.signatures.encoder import open_encoder
from failsig.store import Store
from failsig.store.database import get_meta, set_meta
from failsig.store.model_file.writing import write_model
from failsig.store.passes import all_routines
from failsig.store.results import save_verdicts
from failsig.store.runs import save_runs
from failsig.store.snapshot import Snapshot
from failsig.support.plurals import counted
from failsig.verdicts.classifier.features import Weights
from failsig.verdicts.evidence import Batch
from failsig.verdicts.failures import Rules
from failsig.verdicts.gate import is_unstable
from failsig.verdicts.overrides import read_overrides

# Those seen last. The others keep the verdict that an earlier night gave them.
_SIGNATURES_JUDGED = 2000


@dataclass(frozen=True)
class Trained:
    model: Path
    summary: str
    """What the labels made possible, in words."""
    flaky: int
    """Observations of each class."""
    real: int
    evaluation: Evaluation


def train(store: Store, snapshot: Snapshot, starter: Weights | None = None) -> Trained:
    replay, reviews, settings = Replay(store, snapshot, starter), snapshot.reviews, snapshot.settings
    evaluation, weights = replay.evaluation(), replay.stages[-1][1]
    with store.read() as db:
        salt, routine = get_meta(db, "salt"), all_routines(db)
    scopes = {key: snapshot.scope_of_override(key) for key in _overridden(settings)}
    meta = {
        "fingerprint_version": fingerprints.VERSION,
        "encoder": open_encoder(settings.encoder, settings.device).identity,
        "encoder_name": settings.encoder,
        "salt": salt,
        "newest": snapshot.newest,
        "revision": snapshot.revision,
        "classifier": weights.to_json(),
        "aliases": reviews.aliases,
        "reviews": {key: (review.details(), review.author, review.time) for key, review in reviews.signatures.items()},
        "override_scopes": scopes,
        "quarantine": list(map(tuple, replay.rules.quarantine)),
    }
    # Jobs that another process stored after the clustering wait for the next one.
    members = [member for member in snapshot.members if member.cluster]
    write_model(store, meta, members, snapshot.index, routine)

    flaky = sum(observation.label.flaky for observation in replay.observations)
    real = len(replay.observations) - flaky
    of_jobs = {own.job.key: (own.verdict, own.blocking, own.p_flaky) for own in replay.verdicts}
    tonight = replace(replay.rules, weights=weights, reviews={}, quarantine=(), horizon=None)
    of_signatures = _on_a_new_change(snapshot, tonight)
    with store.write() as db:
        save_verdicts(db, of_jobs, of_signatures)
        save_runs(db, snapshot.by_name, snapshot.revision, settings.trunk_branches)
        set_meta(db, "override_scopes", scopes)
        set_meta(db, "evaluation", evaluation)
        set_meta(db, "training", {"summary": _summary(flaky, real)})
        if get_meta(db, "newest", 0) != snapshot.newest:
            set_meta(db, "previous_newest", get_meta(db, "newest", 0))
            set_meta(db, "newest", snapshot.newest)
    return Trained(store.model_path, _summary(flaky, real), flaky, real, evaluation)


def _overridden(settings: Settings) -> list[str]:
    try:
        return list(read_overrides(Path(settings.overrides)))
    except InputError:
        # `score` refuses such a file, and the report warns of it. It need not cost the night its model.
        return []


def _summary(flaky: int, real: int) -> str:
    if flaky and real:
        return f"Trained on {flaky:,} flaky and {real:,} real observations."
    if flaky or real:
        kind = "flaky" if flaky else "real"
        return f"Trained on {counted(flaky or real, f'{kind} observation')} and none of the other kind."
    return "The history has no labelled failure yet, so no classifier was trained, and the starter model is used."


def _on_a_new_change(snapshot: Snapshot, rules: Rules) -> dict[str, tuple[Verdict, float]]:
    """What each signature's latest failure would get now."""
    latest: dict[str, tuple[JobSummary, FailureSummary]] = {}
    for job in reversed(snapshot.jobs):
        if len(latest) >= _SIGNATURES_JUDGED:
            break
        for failure in job.failures + job.retried:
            if failure.signature:
                latest.setdefault(failure.signature, (job, failure))
    verdicts = {}
    for signature, (job, failure) in latest.items():
        now = rules.history.clock(job.repo, "newest", snapshot.newest + 1) + 1
        found = rules.judge(Batch(()), replace(as_new_change(job), as_of=now, failures=(failure,)), failure)
        verdicts[signature] = Verdict.UNSTABLE if is_unstable(job, rules) else found.verdict, found.p_flaky
    return verdicts
