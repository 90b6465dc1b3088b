"""Trains the classifier in stages over time, so that each is calibrated on predictions that were made in advance."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from failsig.history.index import JobIndex
from failsig.history.jobs import FailureSummary, JobSummary, Outcome, seconds
from failsig.history.labels import Basis, Label, standing
from failsig.records import Verdict
from failsig.signatures.corrections import Review
from failsig.verdicts.classifier.features import Text, features_of
from failsig.verdicts.classifier.fitting import Example, calibration, fit
from failsig.verdicts.classifier.weights import Weights
from failsig.verdicts.evidence import Evidence

STAGES = 6
MOST_OBSERVATIONS = 3000
"""The newest are kept."""
_FEWEST_IN_A_STAGE = 5

_Labelled = tuple[JobSummary, FailureSummary, Label]


class Observation(NamedTuple):
    """One labelled failure on one change."""

    job: JobSummary
    label: Label
    evidence: Evidence
    example: Example
    labels: Sequence[Label]
    """All that it ever had. `label` is the one that stands today."""


def observe(
    index: JobIndex,
    evidence_of: Callable[[JobSummary, FailureSummary], Evidence],
    texts: Mapping[str, Text],
    reviews: Mapping[str, Review],
) -> list[Observation]:
    """Oldest first. `texts` are by cause, `reviews` by signature. The failures of one job weigh one between them."""
    labelled = _labelled(index, texts, reviews)
    in_job, observations = Counter(job for job, _, _ in labelled), []
    for job, failure, label in labelled:
        evidence = evidence_of(job, failure)
        example = Example(texts[failure.cause], features_of(evidence), label.flaky, 1 / in_job[job])
        observations.append(Observation(job, label, evidence, example, _labels_of(job, failure, index, reviews)))
    return observations


def train_in_stages(observations: Sequence[Observation], starter: Weights) -> list[tuple[float, Weights]]:
    """From the starter to the classifier that has seen everything, each with the time from which it is in force."""
    size = max(math.ceil(len(observations) / STAGES), _FEWEST_IN_A_STAGE)
    folds = [observations[start : start + size] for start in range(0, len(observations), size)]
    stages: list[tuple[float, Weights]] = []
    predicted: list[tuple[Observation, float]] = []
    for fold in [*folds, ()]:
        start = -math.inf if not stages else fold[0].evidence.known_until if fold else math.inf
        # A stage learns nothing from the changes that it will predict, whose failures it would know by heart.
        changes = {(own.job.repo, own.job.change) for own in fold}
        known = [
            (own.example._replace(flaky=label.flaky), logit)
            for own, logit in predicted
            if own.job.as_of < start
            and (own.job.repo, own.job.change) not in changes
            and (label := standing(own.labels, start))
        ]
        examples = [example for example, _ in known]
        weights, (slope, offset) = fit(examples, starter), calibration(examples, [logit for _, logit in known])
        stages.append((start, weights.scaled(slope, offset)))
        predicted += [(own, weights.logit(own.example.text, own.example.features)) for own in fold]
    return stages


def _labelled(index: JobIndex, texts: Mapping[str, Text], reviews: Mapping[str, Review]) -> Sequence[_Labelled]:
    best: dict[tuple[str, str, str], _Labelled] = {}
    for job in reversed(index.jobs):
        # Reading further back than is kept lets a change's first copy be the one that stands for it.
        if len(best) > 2 * MOST_OBSERVATIONS:
            break
        for failure in job.failures * (job.outcome == Outcome.FAILED) + job.retried:
            if (
                (label := standing(_labels_of(job, failure, index, reviews)))
                and not failure.generic
                and failure.cause in texts
            ):
                key = job.repo, job.change, failure.fingerprint
                if key not in best or label[:2] <= best[key][2][:2]:
                    best[key] = job, failure, label
    # Dr. CI's buckets are often wrong for a whole PR at once.
    bucketed = {(f.line_id, job.change) for job, f, label in best.values() if label[:2] == (Basis.DRCI, True)}
    changes = Counter(line for line, _ in bucketed)
    usable = [entry for entry in best.values() if entry[2][:2] != (Basis.DRCI, True) or changes[entry[1].line_id] > 1]
    usable.sort(key=lambda entry: (entry[0].as_of, entry[0].id, entry[1].fingerprint))
    return usable[-MOST_OBSERVATIONS:]


def _labels_of(job: JobSummary, failure: FailureSummary, index: JobIndex, reviews: Mapping[str, Review]) -> list[Label]:
    """A reviewer's verdict with an expiry is a reprieve, not a finding, and teaches nothing."""
    labels, review = index.labels.get((job.key, failure.fingerprint), []), reviews.get(failure.group)
    if not review or review.expires or review.verdict not in (Verdict.FLAKY, Verdict.REAL):
        return labels
    label = Label(Basis.REVIEWER, review.verdict == Verdict.FLAKY, max(seconds(review.time), job.as_of))
    return [*labels, label] if review.covers(failure) else labels
