"""The labelled examples: one for each failure on each change."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from failsig.history.evidence import Evidence, alike_key, count_alike
from failsig.history.past import RunHistory
from failsig.history.signs import Label, Sign, standing
from failsig.history.timeline import Identity, Run, State, seconds
from failsig.records import Verdict
from failsig.signatures.corrections import Review
from failsig.verdicts.classifier.features import Facts, Text, features_of
from failsig.verdicts.classifier.weights import Weights

MOST_OBSERVATIONS = 3000
"""The newest are kept."""

_Labelled = tuple[Run, Identity, Label]


class Observation(NamedTuple):
    run: Run
    label: Label
    facts: Facts
    text: Text
    features: list[float]
    weight: float
    """The failures of one job count as one between them."""

    @property
    def flaky(self) -> bool:
        return self.label.flaky


def observe(
    history: RunHistory,
    evidence_of: Callable[[Run, Identity], Evidence],
    texts: Mapping[str, Text],
    wording: Weights,
    reviews: Mapping[str, Review],
) -> list[Observation]:
    """Oldest first. `texts` are by cause, `reviews` by signature."""
    labelled = _labelled(history, texts, reviews)
    commits = {run.sha or run.change for run, _, _ in labelled}
    alike = count_alike(run for run in history.runs if run.failures and (run.sha or run.change) in commits)
    in_job = Counter(run for run, _, _ in labelled)
    observations = []
    for run, failure, label in labelled:
        evidence, text = evidence_of(run, failure), texts[failure.cause]
        siblings, others = max(alike[alike_key(run, failure)] - 1, 0), max(len(run.failures) - 1, 0)
        facts = Facts(failure, evidence, siblings, others, wording.logit(text))
        observations.append(Observation(run, label, facts, text, features_of(facts), 1 / in_job[run]))
    return observations


def _labelled(history: RunHistory, texts: Mapping[str, Text], reviews: Mapping[str, Review]) -> Sequence[_Labelled]:
    best: dict[tuple[str, str, str], _Labelled] = {}
    for run in reversed(history.runs):
        # Reading further back than is kept lets a change's first copy be the one that stands for it.
        if len(best) > 2 * MOST_OBSERVATIONS:
            break
        for failure in run.failures * (run.state == State.FAILED) + run.retried:
            found = [*history.labels.get((run.key, failure.fingerprint), ()), *_reviewed(run, failure, reviews)]
            if (label := standing(found)) and not failure.generic and failure.cause in texts:
                key = run.repo, run.change, failure.fingerprint
                if key not in best or label[:2] <= best[key][2][:2]:
                    best[key] = run, failure, label
    # Dr. CI's buckets are often wrong for a whole PR at once.
    bucketed = {(f.line_id, run.change) for run, f, label in best.values() if label[:2] == (Sign.DRCI, True)}
    changes = Counter(line for line, _ in bucketed)
    usable = [entry for entry in best.values() if entry[2][:2] != (Sign.DRCI, True) or changes[entry[1].line_id] > 1]
    usable.sort(key=lambda entry: (entry[0].as_of, entry[0].id, entry[1].fingerprint))
    return usable[-MOST_OBSERVATIONS:]


def _reviewed(run: Run, failure: Identity, reviews: Mapping[str, Review]) -> list[Label]:
    """A verdict with an expiry is a reprieve, not a finding, and teaches nothing."""
    review = reviews.get(failure.group)
    if not review or review.expires or review.verdict not in (Verdict.FLAKY, Verdict.REAL):
        return []
    label = Label(Sign.REVIEWER, review.verdict == Verdict.FLAKY, max(seconds(review.time), run.as_of))
    return [label] if review.covers(failure) else []
