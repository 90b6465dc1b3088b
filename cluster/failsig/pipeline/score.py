"""Scores new jobs against a model, and against what its store has learned since. Changes nothing."""

from __future__ import annotations

import math
import sqlite3
import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from failsig import fingerprints
from failsig.errors import FailsigError
from failsig.history.index import Index, JobIndex
from failsig.history.jobs import (
    DAY,
    FailureSummary,
    JobSummary,
    moment,
    summary_of_job,
    telling,
    with_details,
)
from failsig.history.lookup import History
from failsig.history.reviews import QuarantineDecision, quarantine_decisions
from failsig.inputs.environment import is_in_a_ci
from failsig.inputs.job_failures import fingerprint
from failsig.inputs.merging import Origin, distinct_jobs
from failsig.inputs.preparing import prepare
from failsig.records import Failure, Job, ScoredFailure, ScoredJob, Scores
from failsig.settings import Settings
from failsig.signatures.corrections import Review
from failsig.signatures.encoder import comparable, open_encoder
from failsig.store import Store
from failsig.store.database import get_meta
from failsig.store.fingerprints import load_members
from failsig.store.jobs import failures_of_jobs, revision_before_last
from failsig.store.model_file.matching import Match, Matcher
from failsig.store.model_file.reading import Model
from failsig.store.passes import routine_of
from failsig.store.signatures import load_reviews
from failsig.store.summaries import load_recent
from failsig.support.problems import Problems
from failsig.verdicts.classifier.features import Text
from failsig.verdicts.failures import Rules
from failsig.verdicts.gate import JobVerdict, barring_entry, judge_jobs
from failsig.verdicts.overrides import read_overrides, with_overrides

_AS_PICKED = ("test", "error_type", "line_number", "message", "subject", "place", "tail", "passed_on_retry")
_FINGERPRINT_LENGTH = len(fingerprints.digest())
MOST_RECENT_JOBS = 50_000


class _Entry(NamedTuple):
    job: Job
    summary: JobSummary
    failures: Mapping[str, tuple[Failure, Match]]
    """By fingerprint."""


class Scorer:
    """One model, with the store's newer jobs if a store is given. Threads take turns."""

    def __init__(self, model_path: Path | None, store: Store | None, settings: Settings) -> None:
        encoder = open_encoder(settings.encoder, settings.device).identity
        self._model = model = Model.open(model_path) if model_path else Model.starter()
        if model.encoder and not comparable(model.encoder, encoder):
            name = model.meta["encoder_name"]
            remedy = "Its weights have changed, so" if name == settings.encoder else "Pass that one as --encoder, or"
            raise FailsigError(
                f"{model_path} was built with another encoder, {name} ({model.encoder}), than "
                f"{settings.encoder} ({encoder}). {remedy} train again with this one."
            )
        self._settings, self._matcher = settings, Matcher(model, settings, store)
        self._recent = store and RecentJobs(store, settings, self._matcher, model.meta.get("revision", 0))
        self._history = History(model.index, max_real_share=settings.max_missed_real)
        self._lock = threading.Lock()

    def score(self, jobs: Iterable[Job], context: Iterable[Job], problems: Problems) -> Scores:
        with self._lock:
            if self._recent and self._recent.refresh():
                self._history = self._with(list(self._recent.jobs.values()), self._model.index)
            source, reviews = self._recent or self._model, self._reviews(problems)
            entries, around = self._entries(jobs, problems), self._entries(context, problems)
            history = self._with([own.summary for own in around], *self._history.indexes) if around else self._history

            def text_of(job: JobSummary, failure: FailureSummary) -> Text:
                text = entries[job.key].failures[failure.fingerprint][1].text
                assert text is not None
                return text

            summaries = [entry.summary for entry in entries]
            # Elsewhere, a log without a time may be as old as the model.
            now = time.time() if is_in_a_ci() else 0
            rules = Rules(history, self._model.weights, text_of, reviews, source.quarantine, self._settings, now=now)
            verdicts = judge_jobs(summaries, rules)
            self._warn(summaries, problems)
        if unfinished := [e.job.name for e in entries if not e.job.conclusion and not e.job.failed]:
            problems.note(
                f"Not scored, for want of a conclusion: {len(unfinished)} of the jobs, first {unfinished[0]}."
            )
        scored = tuple(_scored(entries[own.job.key], own, reviews) for own in verdicts)
        return Scores(scored, tuple(problems.messages), problems.complete)

    def routine(self, repo: str, family: str) -> bytes:
        return (self._recent or self._model).routine(repo, family)

    def _entries(self, jobs: Iterable[Job], problems: Problems) -> list[_Entry]:
        patterns = self._settings.patterns
        salt = self._model.meta.get("salt") or (self._recent.salt if self._recent else "")
        prepared = prepare(list(jobs), patterns, salt, problems, self.routine)
        found = distinct_jobs(prepared, patterns)
        matches = iter(self._matcher.match([pair for _, _, pairs in found for pair in pairs]))
        entries = []
        for number, (job, sources, pairs) in enumerate(found):
            own = [(failure, next(matches)) for failure, _ in pairs]
            summary = summary_of_job(job, number, self._settings.trunk_branches)
            detailed = [(failure.passed_on_retry, with_details(match.identity, failure)) for failure, match in own]
            summary.failures = telling([failure for retried, failure in detailed if not retried])
            summary.retried = tuple(failure for retried, failure in detailed if retried)
            summary.dated_by_tests = job.record is None and bool(sources & Origin.REPORT)
            standing = [failure for failure, _ in pairs if not failure.passed_on_retry]
            left_over = job.account.left_over if job.account else ()
            summary.barred = barring_entry(job.name, standing, self._settings.never_excuse, left_over)
            # A history that names no repository is of whichever one it is used in.
            if not self._knows(job.repo) and self._knows(""):
                summary.repo = ""
            entries.append(_Entry(job, summary, {pair[1].identity.fingerprint: pair for pair in own}))
        return entries

    def _knows(self, repo: str) -> bool:
        return bool(self._history.clock(repo, "newest", math.inf))

    def _with(self, jobs: list[JobSummary], *indexes: Index) -> History:
        jobs.sort(key=lambda job: (job.time, job.id))
        index = JobIndex(jobs, self._settings.follow_on_jobs)
        return History(*indexes, index, max_real_share=self._settings.max_missed_real)

    def _reviews(self, problems: Problems) -> dict[str, Review]:
        source, overrides = self._recent or self._model, read_overrides(Path(self._settings.overrides))

        def scope_of(key: str) -> list[str]:
            if len(key) == _FINGERPRINT_LENGTH:
                return []
            # An override that is newer than the model covers the very failures that its signature has now.
            today = source.aliases.get(key, key)
            if not (scope := self._model.meta.get("override_scopes", {}).get(key) or source.fingerprints_of(today)):
                problems.note(f"{self._settings.overrides}: the model has no signature {key}; is the id mistyped?")
            return list(scope)

        return with_overrides(source.reviews, overrides, source.aliases, scope_of)

    def _warn(self, jobs: Sequence[JobSummary], problems: Problems) -> None:
        model, newest = self._model, self._model.newest
        if model.meta and model.meta["fingerprint_version"] != fingerprints.VERSION:
            problems.note("The model is from an older release and knows fewer failures than it could. Train it again.")
        if self._recent and self._recent.left_some_out:
            problems.note(f"Of the jobs stored since the last training, only the last {MOST_RECENT_JOBS:,} are used.")
        age = (max((job.as_of for job in jobs), default=0) or time.time()) - newest
        if jobs and newest and age > self._settings.stale_after_days * DAY:
            problems.note(
                f"The model is stale: its newest job, of {moment(newest):%Y-%m-%d}, is {age / DAY:.0f} days older than "
                "these. Check that the nightly run still works."
            )


def _scored(entry: _Entry, judged: JobVerdict, reviews: Mapping[str, Review]) -> ScoredJob:
    failures = []
    for found in judged.failures:
        if own := found.failure:
            failure, reading = entry.failures[own.fingerprint][0], found.evidence and found.evidence.reading
            review = reviews.get(own.fingerprint) or reviews.get(own.line_id) or reviews.get(own.signature or "")
            failures.append(
                ScoredFailure(
                    *(failure.text, own.fingerprint, own.signature, own.generic, found.verdict, found.p_flaky),
                    **{name: getattr(failure, name) for name in _AS_PICKED},
                    title=review.title if review else "",
                    ticket=review.ticket if review else "",
                    blocking=found.blocking,
                    failures_elsewhere=reading.failures if reading else 0,
                    runs_elsewhere=max(reading.runs, reading.failures) if reading else 0,
                    quarantined=found.quarantined,
                    reasons=tuple(found.reasons),
                )
            )
    said = tuple(failures), tuple(judged.reasons), tuple(judged.links)
    return ScoredJob(entry.job, judged.verdict, judged.blocking, judged.p_flaky, *said)


class RecentJobs:
    def __init__(self, store: Store, settings: Settings, matcher: Matcher, model_revision: int) -> None:
        self._store, self._settings, self._matcher = store, settings, matcher
        self._revision = self._model_revision = model_revision
        self._regroupings = 0
        self._signed: dict[str, FailureSummary] = {}
        self.jobs: dict[int, JobSummary] = {}
        self.reviews: dict[str, Review] = {}
        self.aliases: dict[str, str] = {}
        self.salt = ""
        self.quarantine: list[QuarantineDecision] = []
        self.left_some_out = False

    def refresh(self) -> bool:
        """True if there are new jobs."""
        with self._store.read() as db:
            reviews = load_reviews(db)
            self.reviews, self.aliases, self.salt = reviews.signatures, reviews.aliases, get_meta(db, "salt")
            self.quarantine = quarantine_decisions(reviews.corrections)
            if (regroupings := get_meta(db, "regroupings", 0)) != self._regroupings:
                self._regroupings, self._revision, self._signed = regroupings, self._model_revision, {}
            revision = get_meta(db, "revision", 0)
            if revision <= self._revision:
                return False
            start = max(self._revision, revision_before_last(db, MOST_RECENT_JOBS))
            self.left_some_out |= start > self._revision
            jobs = load_recent(db, self._settings.trunk_branches, start)
            self._match(db, jobs)
        self.jobs |= {job.key: job for job in jobs}
        self._revision = revision
        return True

    def fingerprints_of(self, signature: str) -> list[str]:
        with self._store.read() as db:
            return [member.id for member in load_members(db, [signature])]

    def routine(self, repo: str, family: str) -> bytes:
        with self._store.read() as db:
            return routine_of(db, repo, family)

    def _match(self, db: sqlite3.Connection, jobs: list[JobSummary]) -> None:
        """As a scored failure is, so that those which are not clustered yet have a signature too."""
        unknown = {
            failure.fingerprint: job.key
            for job in jobs
            for failure in job.failures + job.retried
            if failure.fingerprint not in self._signed
        }
        stored = failures_of_jobs(db, list(unknown.values()))
        examples = [stored[key, own] for own, key in unknown.items()]
        matches = self._matcher.match([(failure, fingerprint(failure)) for failure in examples])
        self._signed |= {own: match.identity for own, match in zip(unknown, matches, strict=True)}
        for job in jobs:
            if job.failures or job.retried:
                job.failures = telling(list(map(self._with_signature, job.failures)))
                job.retried = tuple(map(self._with_signature, job.retried))

    def _with_signature(self, failure: FailureSummary) -> FailureSummary:
        return self._signed[failure.fingerprint]._replace(numbers=failure.numbers, attempts=failure.attempts)
