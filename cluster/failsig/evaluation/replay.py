"""Runs the gate again on stored jobs, each with only what the night before it knew. Training starts here too."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from operator import itemgetter

from failsig.evaluation.baselines import always_rerun, by_job_name, seen_elsewhere, truths_of
from failsig.evaluation.figures import JOB_NAME, NOTHING_TO_REPLAY, SAME_LINE, Evaluation, evaluation_of
from failsig.history.jobs import DAY, FailureSummary, JobSummary, Outcome, seconds
from failsig.history.reviews import quarantine_decisions
from failsig.settings import NeverExcuse, Settings
from failsig.signatures.members import causes_of
from failsig.store import Store
from failsig.store.jobs import failures_of_jobs
from failsig.store.snapshot import Snapshot
from failsig.store.vectors import vectors_for
from failsig.verdicts.classifier.features import Text, Weights, shipped_starter
from failsig.verdicts.classifier.training import observe, train_in_stages
from failsig.verdicts.evidence import Batch, Evidence
from failsig.verdicts.failures import Rules
from failsig.verdicts.gate import JobVerdict, barring_entry, judge_jobs

JOBS_REPLAYED = 3000
"""The newest that went wrong. It keeps a night's cost level, however long the history grows."""


def midnight_before(time: float) -> float:
    """In UTC. It is when the model that a job meets is taken to have been written."""
    return time // DAY * DAY


class Replay:
    def __init__(
        self,
        store: Store,
        snapshot: Snapshot,
        starter: Weights | None = None,
        horizon: Callable[[float], float] = midnight_before,
    ) -> None:
        settings = snapshot.settings
        causes = causes_of(member for member in snapshot.members if not member.generic)
        self.snapshot, self._store, self._horizon = snapshot, store, horizon
        self._wrong = [job for job in snapshot.jobs if job.outcome in (Outcome.FAILED, Outcome.CANCELLED)]
        texts = {text.cause.key: text for text in map(Text, causes, vectors_for(causes, store, settings))}
        history, batches = snapshot.history, self._batches(self._wrong)
        batch_of = cache(lambda key: Batch(batches.get(key, ())))
        reviews, quarantine = snapshot.reviews.signatures, quarantine_decisions(snapshot.reviews.corrections)
        weights = starter or shipped_starter()
        self.rules = Rules(history, weights, lambda _, own: texts[own.cause], reviews, quarantine, settings, horizon)

        def evidence_of(job: JobSummary, failure: FailureSummary) -> Evidence:
            return self.rules.evidence(batch_of(self._batch_key(job)), job, failure)

        self.observations = observe(snapshot.index, evidence_of, texts, reviews)

    @cached_property
    def stages(self) -> list[tuple[float, Weights]]:
        return train_in_stages(self.observations, self.rules.weights)

    @cached_property
    def verdicts(self) -> list[JobVerdict]:
        """Also of the jobs whose outcome is not known."""
        jobs = self._wrong[-JOBS_REPLAYED:]
        if (listed := self.rules.settings.never_excuse) != NeverExcuse():
            _mark_barred(self._store, jobs, listed)
        return self.judge(jobs, self.rules.settings)

    def judge(self, jobs: Iterable[JobSummary], settings: Settings) -> list[JobVerdict]:
        """Each batch meets the classifier and the reviews of its own night."""

        @cache
        def rules_of(night: float) -> Rules:
            reviews = {key: review for key, review in self.rules.reviews.items() if seconds(review.time) < night}
            weights = self.stages[bisect_right(self.stages, night, key=itemgetter(0)) - 1][1]
            return replace(self.rules, weights=weights, reviews=reviews, quarantine=(), settings=settings)

        batches = self._batches(jobs).values()
        return [own for batch in batches for own in judge_jobs(batch, rules_of(self._horizon(batch[0].as_of)))]

    def evaluation(self) -> Evaluation:
        index, rescued = self.snapshot.index, sum(map(_was_rescued, self.snapshot.jobs))
        truths = truths_of((own.job for own in self.verdicts), index)
        if not truths:
            return replace(NOTHING_TO_REPLAY, rescued=rescued)
        known = [own for own in self.verdicts if own.job in truths]
        lines = {failure.line_id for job in truths for failure in job.failures}
        alike = [job for job in index.jobs if any(failure.line_id in lines for failure in job.failures)]
        return evaluation_of(
            known,
            truths,
            self.rules.settings.max_missed_real,
            rescued=rescued,
            methods={
                JOB_NAME: by_job_name(truths, self._horizon),
                SAME_LINE: seen_elsewhere(truths, alike, self._horizon, 1),
            },
            settings=dict(self._with_other_settings(known)),
            baselines={
                "always rerun": always_rerun(truths),
                "seen on two other changes": seen_elsewhere(truths, alike, self._horizon, 2),
            },
        )

    def _with_other_settings(self, known: Sequence[JobVerdict]) -> Iterator[tuple[str, list[JobVerdict]]]:
        # No setting bears on a job that is not excused.
        settings, excused = self.rules.settings, {self._batch_key(own.job) for own in known if own.verdict.excused}
        jobs = [own.job for own in self.verdicts if self._batch_key(own.job) in excused]

        def again(changed: Settings) -> list[JobVerdict]:
            found = {own.job: own for own in self.judge(jobs, changed)}
            return [found.get(own.job, own) for own in known]

        other = not settings.excuse_unfinished
        yield f"excuse_unfinished = {other}".lower(), again(replace(settings, excuse_unfinished=other))
        other = not settings.trust_text
        yield f"trust_text = {other}".lower(), again(replace(settings, trust_text=other))
        if settings.unstable_jobs:
            yield "unstable_jobs = []", again(replace(settings, unstable_jobs=()))
        if settings.never_excuse != NeverExcuse():
            yield "without never_excuse", again(replace(settings, never_excuse=NeverExcuse()))

    def _batches(self, jobs: Iterable[JobSummary]) -> dict[tuple[object, ...], list[JobSummary]]:
        batches = defaultdict(list)
        for job in jobs:
            batches[self._batch_key(job)].append(job)
        return batches

    def _batch_key(self, job: JobSummary) -> tuple[object, ...]:
        """Equal for the jobs that `score` would have been given together: those of one attempt on one commit."""
        return job.repo, job.sha or job.change, job.workflow, job.attempt, self._horizon(job.as_of)


def _mark_barred(store: Store, jobs: Sequence[JobSummary], listed: NeverExcuse) -> None:
    standing = defaultdict(list)
    with store.read() as db:
        for (key, _), failure in failures_of_jobs(db, [job.key for job in jobs]).items():
            if not failure.passed_on_retry:
                standing[key].append(failure)
    for job in jobs:
        job.barred = barring_entry(job.name, standing[job.key], listed, job.account.left_over if job.account else ())


def _was_rescued(job: JobSummary) -> bool:
    return job.let_through or bool(job.trials and job.retried and job.outcome == Outcome.PASSED)
