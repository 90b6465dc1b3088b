"""The labelled examples: one for each signature on each change."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from failsig.classifier.features import Text, evidence_features
from failsig.classifier.weights import Weights
from failsig.history.evidence import alike_key, count_alike, gather
from failsig.history.labels import Label, Labels, Sign
from failsig.history.past import Past
from failsig.history.timeline import Identity, Run, State, seconds
from failsig.records import Verdict
from failsig.signatures.corrections import Review

MOST_OBSERVATIONS = 5000
"""The newest are kept."""


class Observation(NamedTuple):
    run: Run
    failure: Identity
    label: Label
    text: Text
    features: list[float]
    allows_flaky: bool
    allows_real: bool
    line_seen_elsewhere: bool


def observe(
    runs: Sequence[Run],
    labels: Labels,
    past: Past,
    texts: Mapping[str, Text],
    starter: Weights,
    reviews: Mapping[str, Review],
) -> list[Observation]:
    """Oldest first, as `runs` are. `texts` are by cause, `reviews` by signature."""
    best: dict[tuple[str, str, str], tuple[Run, Identity, Label]] = {}
    troubled = [run for run in runs if run.failures or run.retried]
    first_seen = {(run.repo, failure.fingerprint): run for run in reversed(troubled) for failure in _counted(run)}
    for run in reversed(troubled):
        # Reading further back than is kept lets a change's first copy be the one that stands for it.
        if len(best) > 2 * MOST_OBSERVATIONS:
            break
        for failure in _counted(run):
            found = labels.get((run.key, failure.group), [])
            if (review := reviews.get(failure.group)) and review.verdict in (Verdict.FLAKY, Verdict.REAL):
                found = [*found, Label(Sign.REVIEWER, review.verdict == Verdict.FLAKY, seconds(review.time))]
            if found and not failure.generic and failure.cause in texts:
                key, label = (run.repo, run.change, failure.group), min(found)
                if key not in best or label[:2] <= best[key][2][:2]:
                    best[key] = run, failure, label
    bucketed = Counter(failure.group for _, failure, label in best.values() if label[:2] == (Sign.DRCI, True))
    usable = [entry for entry in best.values() if entry[2][:2] != (Sign.DRCI, True) or bucketed[entry[1].group] > 1]
    usable.sort(key=lambda entry: (entry[0].as_of, entry[0].id, entry[1].fingerprint))
    usable = usable[-MOST_OBSERVATIONS:]
    commits = {run.sha or run.change for run, _, _ in usable}
    alike = count_alike(run for run in troubled if (run.sha or run.change) in commits)
    observations = []
    for run, failure, label in usable:
        evidence, text = gather(past, run, failure, run.as_of), texts[failure.cause]
        features = evidence_features(evidence, max(alike[alike_key(run, failure)] - 1, 0), starter.logit(text))
        first = first_seen[run.repo, failure.fingerprint]
        elsewhere = first.change != run.change and first.as_of < run.as_of
        allowed = evidence.allows_flaky, evidence.allows_real
        observations.append(Observation(run, failure, label, text, features, *allowed, elsewhere))
    return observations


def _counted(run: Run) -> tuple[Identity, ...]:
    return run.failures + run.retried if run.state == State.FAILED else run.retried
