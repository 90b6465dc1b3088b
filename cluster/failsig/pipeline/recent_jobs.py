"""What a store has learned since its model file was written: newer jobs, and reviewers' verdicts."""

from __future__ import annotations

import sqlite3

from failsig.history.jobs import FailureSummary, JobSummary, telling
from failsig.history.reviews import QuarantineDecision, quarantine_decisions
from failsig.inputs.job_failures import fingerprint
from failsig.settings import Settings
from failsig.signatures.corrections import Review
from failsig.store import Store
from failsig.store.database import get_meta
from failsig.store.fingerprints import load_members
from failsig.store.jobs import failures_of_jobs, revision_before_last
from failsig.store.model_file.matching import Matcher
from failsig.store.passing_logs import routine_of
from failsig.store.signatures import load_reviews
from failsig.store.summaries import load_recent

MOST_RECENT_JOBS = 50_000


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
