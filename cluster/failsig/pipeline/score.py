"""Scores new jobs against a model. Changes nothing."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from failsig import fingerprints
from failsig.errors import FailsigError
from failsig.history.ledger import newest_of
from failsig.history.past import History, Past, RunHistory
from failsig.history.timeline import DAY, Identity, Run, moment, run_of, telling, without_follow_on_jobs
from failsig.inputs.merging import Origin, distinct_jobs
from failsig.inputs.preparing import prepare
from failsig.pipeline.recent_jobs import MOST_RECENT_JOBS, RecentJobs
from failsig.records import Failure, Job, ScoredFailure, ScoredJob, Scores
from failsig.settings import Settings
from failsig.signatures.corrections import Review
from failsig.signatures.embedding.encoders import comparable, open_encoder
from failsig.store import Store
from failsig.store.model_file.matching import Match, Matcher
from failsig.store.model_file.reading import Model
from failsig.support.parallel import Workers
from failsig.support.problems import Problems
from failsig.verdicts.classifier.features import Text
from failsig.verdicts.failure_rules import FailureRules
from failsig.verdicts.job_rules import Judgement, is_superseded, judge_jobs
from failsig.verdicts.never_excuse import barring_entry
from failsig.verdicts.overrides import read_overrides

_FINGERPRINT_LENGTH = len(fingerprints.digest())


class _Entry(NamedTuple):
    job: Job
    run: Run
    failures: Mapping[str, tuple[Failure, Match]]
    """By fingerprint."""


class Scorer:
    """One model, with the store's newer jobs if a store is given. Threads take turns."""

    def __init__(self, model_path: Path | None, store: Store | None, settings: Settings) -> None:
        encoder = open_encoder(settings.encoder, settings.device).identity
        self._model = model = Model.open(model_path) if model_path else Model.starter(encoder)
        if model.format > 1 and not comparable(model.encoder, encoder):
            name = model.meta["encoder_name"]
            remedy = "Its weights have changed, so" if name == settings.encoder else "Pass that one as --encoder, or"
            raise FailsigError(
                f"{model_path} was built with another encoder, {name} ({model.encoder}), than "
                f"{settings.encoder} ({encoder}). {remedy} train again with this one."
            )
        self._settings, self._matcher = settings, Matcher(model, settings, store)
        self._recent = store and RecentJobs(store, settings, self._matcher, model.meta.get("revision", 0))
        self._layers: list[History] = [model.history]
        self._past = Past(model.history)
        self._lock = threading.Lock()

    def score(self, jobs: Iterable[Job], context: Iterable[Job], problems: Problems, workers: Workers) -> Scores:
        with self._lock:
            if self._recent and self._recent.refresh():
                self._layers = [self._model.history, self._history_of(list(self._recent.runs.values()))]
                self._past = Past(*self._layers)
            overrides = self._overrides(problems)
            entries, around = self._entries(jobs, problems, workers), self._entries(context, problems, workers)
            layers = [*self._layers, self._history_of([entry.run for entry in around])] if around else self._layers
            past = Past(*layers) if around else self._past

            def text_of(run: Run, failure: Identity) -> Text:
                text = entries[run.key].failures[failure.fingerprint][1].text
                assert text is not None
                return text

            runs = [entry.run for entry in entries]
            newest = max(
                self._model.newest, (self._recent or self._model).newest, newest_of(e.run.as_of for e in around)
            )
            rules = FailureRules(past, self._model.classifier, text_of, overrides, self._settings, newest)
            # The scored jobs are no evidence for each other, but a change's earlier commits count against it.
            alone, series = _by_series(runs)
            judged = judge_jobs(alone, rules)
            for own in series:
                judged += judge_jobs(own, replace(rules, past=Past(*layers, self._history_of(own))))
            judged.sort(key=lambda judgement: judgement.run.key)
            self._warn(runs, problems)
            if unfinished := [e.job.name for e in entries if not e.job.conclusion and not e.job.failed]:
                problems.note(
                    f"Not scored, for want of a conclusion: {len(unfinished)} of the jobs, first {unfinished[0]}."
                )
        shards = defaultdict(list)
        for run in runs:
            shards[run.repo, run.shard, run.sha].append(run)
        latest = [j for j in judged if not is_superseded(j.run, shards[j.run.repo, j.run.shard, j.run.sha])]
        scored = tuple(_scored(entries[judgement.run.key], judgement, overrides) for judgement in latest)
        return Scores(scored, tuple(problems.messages), problems.complete)

    def routine(self, repo: str, family: str) -> bytes:
        return (self._recent or self._model).routine(repo, family)

    def _entries(self, jobs: Iterable[Job], problems: Problems, workers: Workers) -> list[_Entry]:
        patterns = self._settings.patterns
        salt = self._model.meta.get("salt") or (self._recent.salt if self._recent else "")
        prepared = prepare(list(jobs), patterns, salt, problems, workers, self.routine)
        found = distinct_jobs(prepared, patterns)
        matches = iter(self._matcher.match([pair for _, _, pairs in found for pair in pairs]))
        entries = []
        for number, (job, sources, pairs) in enumerate(found):
            own = [(failure, next(matches)) for failure, _ in pairs]
            run = run_of(job, number, self._settings.trunk_branches)
            run.failures = telling([match.identity for failure, match in own if not failure.passed_on_retry])
            run.retried = tuple(match.identity for failure, match in own if failure.passed_on_retry)
            run.dated_by_tests = job.record is None and bool(sources & Origin.REPORT)
            standing = [failure for failure, _ in pairs if not failure.passed_on_retry]
            run.barred = barring_entry(job.name, standing, self._settings.never_excuse)
            entries.append(_Entry(job, run, {pair[1].identity.fingerprint: pair for pair in own}))
        return entries

    def _history_of(self, runs: list[Run]) -> RunHistory:
        counted = without_follow_on_jobs(
            sorted(runs, key=lambda run: (run.time, run.id)), self._settings.follow_on_jobs
        )
        return RunHistory(counted)

    def _overrides(self, problems: Problems) -> dict[str, Review]:
        """Under every id that resolves to their signature. The checked-in file wins."""
        source = self._recent or self._model
        reviews = dict(source.reviews)
        for key, review in read_overrides(Path(self._settings.overrides)).items():
            today = source.aliases.get(key, key)
            if len(key) != _FINGERPRINT_LENGTH and today not in reviews and not self._model.has_signature(today):
                problems.note(f"{self._settings.overrides}: the model has no signature {key}; is the id mistyped?")
            reviews[today] = review.over(reviews.get(today, Review()))
        return reviews | {old: reviews[today] for old, today in source.aliases.items() if today in reviews}

    def _warn(self, runs: Sequence[Run], problems: Problems) -> None:
        model, newest = self._model, self._model.newest
        if model.meta and model.meta["fingerprint_version"] != fingerprints.VERSION:
            problems.note("The model is from an older release and knows fewer failures than it could. Train it again.")
        if self._recent and self._recent.left_some_out:
            problems.note(f"Of the jobs stored since the last training, only the last {MOST_RECENT_JOBS:,} are used.")
        age = (max((run.as_of for run in runs), default=0) or time.time()) - newest
        if runs and newest and age > self._settings.stale_after_days * DAY:
            problems.note(
                f"The model is stale: its newest job, of {moment(newest):%Y-%m-%d}, is {age / DAY:.0f} days older than "
                "these. Check that the nightly run still works."
            )


def _by_series(runs: Sequence[Run]) -> tuple[list[Run], list[list[Run]]]:
    """The runs whose change has only one commit here, and those of each change that has several."""
    changes = defaultdict(list)
    for run in runs:
        changes[run.repo, run.change].append(run)
    series = {change: own for change, own in changes.items() if len({run.sha for run in own}) > 1}
    return [run for run in runs if (run.repo, run.change) not in series], list(series.values())


def _scored(entry: _Entry, judgement: Judgement, reviews: Mapping[str, Review]) -> ScoredJob:
    failures = []
    for finding in judgement.findings:
        if own := finding.failure:
            failure = entry.failures[own.fingerprint][0]
            review = (
                reviews.get(own.fingerprint) or reviews.get(own.line_id) or reviews.get(own.signature or "", Review())
            )
            failures.append(
                ScoredFailure(
                    *(failure.text, own.fingerprint, own.signature, own.generic, finding.verdict, finding.p_flaky),
                    *(failure.test, failure.error_type, failure.line_number, review.title, review.ticket),
                    *(failure.message, failure.subject, failure.place, failure.tail, failure.passed_on_retry),
                    blocking=finding.blocking,
                    reasons=tuple(finding.reasons),
                )
            )
    return ScoredJob(
        entry.job,
        judgement.verdict,
        judgement.blocking,
        judgement.p_flaky,
        tuple(failures),
        tuple(judgement.reasons),
        tuple(judgement.links),
    )
