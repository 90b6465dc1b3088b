"""Every signature and every test of a repository, or of all, with its figures and the state that history gives it."""

from __future__ import annotations

import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache, cached_property
from heapq import nlargest
from math import ceil, inf
from operator import attrgetter
from typing import NamedTuple, TypeVar

import numpy as np

from failsig.errors import InputError
from failsig.history.jobs import DAY, HORIZON_DAYS, FailureSummary, JobSummary, Outcome, moment
from failsig.history.statuses import Hit, Status
from failsig.history.together import together
from failsig.records import Standing
from failsig.report.insights.checkout import Checkout
from failsig.report.insights.records import Occurrence, Signature, TrackedTest, Trend, TrunkState, Week, name_of_test
from failsig.report.insights.reviews import Decisions
from failsig.report.insights.sightings import (
    WEEK,
    Placements,
    Sightings,
    day_of,
    is_growing,
    occurrence_of,
    source_url,
)
from failsig.report.insights.trunk import trunk_of
from failsig.report.insights.word_search import LONGEST_TEXT, Phrasing, WordIndex, exceptions_in
from failsig.report.insights.wording import template_of, title_of
from failsig.settings import Settings
from failsig.signatures.members import Member
from failsig.store import Store
from failsig.store.results import chained_tails, load_results
from failsig.store.snapshot import Snapshot

PRIORITY_DAYS = 30
"""What failed within so many days is not gone, unless it is fixed."""
TestKey = tuple[str, str]
"""A repository, and a test's name without its parameters."""
_WORST_FIRST = (Standing.BROKEN, Standing.FLAKY, Standing.SUSPECT, Standing.FIXED, Standing.HEALTHY)
_MOST_LISTED_TESTS = 2000
_MOST_TRUNK_FAILURES = 1000
"""Repairs are sought this far back at most, or to the last run."""
_WEEKS_SHOWN = 13
_FILES_ASKED = 20
_MOST_OWNERS = 5

Listed = TypeVar("Listed", Signature, TrackedTest)
Key = TypeVar("Key", str, TestKey)


class Course(NamedTuple):
    """How a signature has fared."""

    state: Standing
    reason: str
    trend: Trend
    news: Trend | None
    """What has changed since the last run, if that is worth telling."""


class Catalog:
    """A signature is described only when it is asked for, since a large store has far more than any page shows."""

    def __init__(
        self, store: Store, snapshot: Snapshot, settings: Settings, decisions: Decisions, checkout: Checkout, repo: str
    ) -> None:
        """An empty `repo` stands for all."""
        self.store, self.snapshot, self.settings = store, snapshot, settings
        self.decisions, self.checkout, self.repo = decisions, checkout, repo
        self.version = secrets.token_hex(8)
        with store.read() as db:
            self.results = load_results(db)
        self.statuses = snapshot.statuses(decisions.overrides)
        tables = {key: rows for key, rows in snapshot.by_name.items() if repo in ("", key[0])}
        times = np.concatenate([[], *(rows["time"] for rows in tables.values())])
        self.repos = sorted({name for name, _ in tables})
        self.stored, self.has_passes = len(times), any((r["outcome"] == Outcome.PASSED).any() for r in tables.values())
        self.newest = max(map(self.statuses.newest, self.repos), default=0.0)
        self.oldest = float(times[times > 0].min(initial=self.newest))
        self.today = day_of(self.newest // DAY)
        self.last_run = self.results.previous_newest or self.start_of(7)
        """News is what happened after this."""
        self.placements = Placements(tables)
        self.jobs = [job for job in snapshot.jobs if job.repo == repo] if repo else snapshot.jobs
        self.failed = [job for job in self.jobs if job.outcome == Outcome.FAILED]
        troubled = sorted((job for job in self.jobs if job.failures or job.retried), key=attrgetter("as_of"))
        hits = [(job, failure) for job in troubled for failure in job.failures + job.retried]
        self.failures_by_fingerprint = Counter([failure.fingerprint for _, failure in hits])
        self.unclustered = len({job for job, failure in hits if not failure.signature})
        """Jobs with a failure that has no signature yet."""
        self.sightings = _gather(hits, lambda _, failure: failure.signature)
        self.test_sightings = _gather(hits, lambda job, own: (job.repo, name_of_test(own)) if own.test else None)
        self.members: dict[str, list[Member]] = {}
        """By signature, commonest first. Without those that only other repositories have."""
        for member in sorted(snapshot.members, key=lambda member: -self.failures_by_fingerprint[member.id]):
            elsewhere = repo and member.signature in self.sightings and member.id not in self.failures_by_fingerprint
            if member.signature and not elsewhere:
                self.members.setdefault(member.signature, []).append(member)
        self.generic = {key for key, members in self.members.items() if all(member.generic for member in members)}
        reach = {key: self.sightings[key].reach() for key in self.members if key in self.sightings}
        order = sorted((key in self.generic, -own.prs, -own.changes, -own.failures, key) for key, own in reach.items())
        self.ranking = {key: reach[key] for *_, key in order}
        """Those with a stored job: most PRs first, generic ones last."""
        self.recurring = [key for key, own in self.ranking.items() if own.changes > 1 and key not in self.generic]
        self.signature, self.course, self.news_of = cache(self._signature), cache(self._course), cache(self._news_of)

    def _news_of(self, key: str) -> Trend | None:
        """Most signatures have not failed since the last run, and their state need not be worked out."""
        seen, long_ago = self.sightings.get(key), PRIORITY_DAYS * DAY
        if seen and (last := seen.jobs[-1].as_of) <= self.last_run:
            gone = self.ranking[key].changes > 1 and (
                key in self._repaired
                or self.last_run < last + long_ago <= self.newest
                or any(self.statuses.was_fixed_since(*own, self.last_run) for own in seen.by_repo.items())
            )
            return Trend.GONE if gone and self.course(key).news == Trend.GONE else None
        return self.course(key).news

    @cached_property
    def _repaired(self) -> set[str]:
        return {key for outage in self.trunk.repaired if not outage.flaky for key in outage.signatures}

    @cached_property
    def ranked(self) -> list[Signature]:
        return list(map(self.signature, self.ranking))

    def find(self, signature: str) -> Signature:
        """By any id that it ever had, or by one of its fingerprints."""
        key = self.snapshot.reviews.aliases.get(signature, signature)
        if key not in self.members:
            key = next((m.signature or "" for m in self.snapshot.members if signature in (m.id, m.line_id)), "")
        if key not in self.members:
            raise InputError(f"the store has no signature {signature[:80]!r}; `failsig signatures` lists them")
        return self.signature(key)

    def start_of(self, days: float) -> float:
        """Of a period of whole days that ends with the newest job's."""
        return max(self.newest // DAY + 1 - ceil(min(days, 1e6)), 0) * DAY

    def sightings_of(self, own: Signature | TrackedTest) -> Sightings:
        found = self.sightings.get(own.id) if isinstance(own, Signature) else self.test_sightings.get(own.key)
        return found or Sightings()

    def since(self, start: float, own: Listed) -> Listed:
        """With the figures of the period that begins then."""
        return replace(own, **self.sightings_of(own).cost(self.statuses, start)._asdict()) if start else own

    def occurrence(self, job: JobSummary, failure: FailureSummary | None = None) -> Occurrence:
        judged = self.results.verdicts.get(job.key)
        return occurrence_of(
            job, judged.verdict if judged else None, failure is not None and failure not in job.failures
        )

    def weeks_of(self, test: TrackedTest) -> tuple[Week, ...]:
        seen, weeks = self.sightings_of(test), []
        for start in (self.start_of(7 * back) for back in range(_WEEKS_SHOWN, 0, -1)) if test.last_seen else ():
            hits, failures = seen.by_repo[test.repo], seen.position(start + WEEK) - seen.position(start)
            if runs := self.statuses.runs(test.repo, hits, start, start + WEEK):
                passes = self.statuses.passes(test.repo, hits, start, start + WEEK)
                weeks.append(Week(day_of(start // DAY), failures, passes, max(runs, failures)))
        return tuple(weeks)

    def phrasings_of(self, signature: str) -> list[Phrasing]:
        """Newest first."""
        hits = self.sightings.get(signature, Sightings()).hits
        seen = {failure.fingerprint: int(job.as_of) for job, failure in hits}
        found: dict[tuple[str, str], Phrasing] = {}
        for member in sorted((m for m in self.members[signature] if m.id in seen), key=lambda m: -seen[m.id]):
            for message, example in [(member.message, member.example[:LONGEST_TEXT]), *self._chains.get(member.id, ())]:
                found.setdefault((member.test, message), Phrasing(member.test, message, example, seen[member.id]))
        return list(found.values())

    @cached_property
    def words(self) -> WordIndex:
        return WordIndex({key: self.phrasings_of(key) for key in self.ranking})

    @cached_property
    def together(self) -> Mapping[str, tuple[str, ...]]:
        in_company = {own.signature for job in self.failed if len(job.failures) > 1 for own in job.failures}
        return together(
            ((job.repo, job.change), {own.signature for own in job.failures if own.signature and not own.generic})
            for job in self.failed
            if job.failures and job.failures[0].signature in in_company
        )

    @cached_property
    def trunk(self) -> TrunkState:
        on_trunk = nlargest(_MOST_TRUNK_FAILURES, (job.as_of for job in self.failed if job.trunk))
        too_many = on_trunk[-1] if len(on_trunk) == _MOST_TRUNK_FAILURES else 0.0
        since = min(max(self.newest - WEEK, too_many), self.results.previous_newest or inf)
        breakages = [own for repo in self.repos for own in self.statuses.breakages(repo, since)]
        latest = max(filter(None, map(self.statuses.latest_on_trunk, self.repos)), key=attrgetter("time"), default=None)
        return trunk_of(breakages, latest, self.signature, self.sightings, self.occurrence)

    @cached_property
    def breaking(self) -> set[str]:
        """The signatures that keep trunk red. One that is broken only in an unstable job does not."""
        on_trunk = (key for outage in self.trunk.broken for key in outage.signatures)
        return {key for key in on_trunk if self.course(key).state == Standing.BROKEN}

    @cached_property
    def tests(self) -> Mapping[TestKey, TrackedTest]:
        """The broken and the flaky ones first, each by the changes that it hit lately."""
        return self._tests(self.test_sightings)

    @cached_property
    def listed_tests(self) -> Mapping[TestKey, TrackedTest]:
        """Those that the report has room for. Describing every test of a large store would slow each night."""
        start, seen = self.start_of(HORIZON_DAYS), self.test_sightings
        most = nlargest(_MOST_LISTED_TESTS, seen, key=lambda k: (len(seen[k].since(start)), seen[k].jobs[-1].as_of, k))
        return self._tests([*most, *((outage.repo, name) for outage in self.trunk.broken for name in outage.tests)])

    @cached_property
    def _chains(self) -> Mapping[str, list[tuple[str, str]]]:
        """The exceptions around each fingerprint's own, which are what people often paste."""
        found: dict[str, list[tuple[str, str]]] = defaultdict(list)
        with self.store.read() as db:
            for fingerprint, tail in chained_tails(db):
                found[fingerprint] += exceptions_in(tail)
        return found

    def _status(self, seen: Sightings, now: float | None = None, of_test: bool = False) -> Status | None:
        """The worst in any repository."""
        found = (self.statuses.status(repo, hits, now, of_test=of_test) for repo, hits in seen.by_repo.items())
        return min(found, key=lambda status: _WORST_FIRST.index(status.state), default=None)

    def _is_gone(self, seen: Sightings, status: Status | None, now: float) -> bool:
        if not status or status.state != Standing.HEALTHY:
            return bool(status and status.state == Standing.FIXED)
        return 0 < seen.jobs[max(seen.position(now + 1) - 1, 0)].as_of <= now - PRIORITY_DAYS * DAY

    def _trend(self, seen: Sightings, status: Status | None) -> tuple[Trend, Trend | None]:
        """Today's trend, and what is news since the last run, if anything is."""
        if not status or not (timed := seen.since(1)):
            return Trend.STEADY if status else Trend.GONE, None
        last_run, start = self.last_run, min(self.start_of(7), self.last_run)
        if self._is_gone(seen, status, self.newest):
            known = timed[-1].as_of <= last_run and self._is_gone(seen, self._status(seen, last_run), last_run)
            return Trend.GONE, None if known else Trend.GONE

        def runs_between(start: float, end: float) -> int | None:
            return self.placements.count({(j.repo, j.family) for j in timed}, start, end) if self.has_passes else None

        began, trend = (status.returned, Trend.BACK) if timed[0].as_of <= start else (timed[0].as_of, Trend.NEW)
        growing = is_growing(seen, runs_between, self.newest)
        # A signature that is still new, or back, can be spreading too.
        spreading = growing and timed[-1].as_of > last_run and not is_growing(seen, runs_between, last_run)
        news = trend if began > last_run else Trend.GROWING if spreading else None
        return trend if began > start else Trend.GROWING if growing else Trend.STEADY, news

    def _course(self, key: str) -> Course:
        status = self._status(seen := self.sightings.get(key) or Sightings())
        trend, news = self._trend(seen, status)
        # A one-off that stays away is no news.
        if key in self.generic or (news and news != Trend.NEW and self.ranking[key].changes < 2):
            news = None
        return Course(status.state, status.reason, trend, news) if status else Course(Standing.HEALTHY, "", trend, news)

    def _signature(self, key: str) -> Signature:
        seen, members = self.sightings.get(key) or Sightings(), self.members[key]
        jobs, timed, (state, reason, trend, _) = seen.jobs, seen.since(1), self.course(key)
        template, (predicted, p_flaky) = template_of(members), self.results.predicted.get(key, (None, None))
        review = self.decisions.review_of(key)
        reviewed = self.decisions.verdict_on(key, self.today) is not None and all(map(review.covers, members))
        return Signature(
            id=key,
            title=review.title or title_of(template, members),
            template=template or members[0].test,
            generic=key in self.generic,
            trend=trend,
            **seen.cost(self.statuses)._asdict(),
            authors=len({job.author for job in jobs if job.author}),
            jobs=len({(job.repo, job.family) for job in jobs}),
            runners=len({job.runner for job in jobs if job.runner}),
            first_seen=moment(timed[0].as_of) if timed else None,
            last_seen=moment(timed[-1].as_of) if timed else None,
            first_commit=(timed or jobs)[0].sha if jobs else "",
            daily=seen.daily(),
            concentration=self.placements.concentration(jobs),
            verdict=review.verdict if reviewed else predicted,
            reviewed=reviewed,
            p_flaky=p_flaky and round(p_flaky, 4),
            ticket=review.ticket or self.results.tickets.get(key, ""),
            owners=self.owners_of(key),
            flaky=state == Standing.FLAKY,
            fixed=state == Standing.FIXED,
            expires=review.expires if reviewed else None,
            state=state,
            reason=reason,
        )

    def owners_of(self, key: str) -> tuple[str, ...]:
        """Those of its tests, commonest first; without a test, those of the file that the error names."""
        checkout, members = self.checkout, self.members[key][:_FILES_ASKED]
        if key in self.generic or not checkout.has_owners:
            return ()
        files = [checkout.file_of_test(m.test) or checkout.file_in(f"{m.place} {m.example}") for m in members]
        owners = (owner for file in list(filter(None, files)) or [""] for owner in checkout.owners_of(file))
        return tuple(dict.fromkeys(owners))[:_MOST_OWNERS]

    def _tests(self, wanted: Iterable[TestKey]) -> dict[TestKey, TrackedTest]:
        """These, and all that a reviewer has decided on."""
        keys = [(repo, name) for repo in self.repos for name in self.decisions.quarantine]
        tests = list(map(self._test, sorted({*wanted, *(key for key in keys if self.decisions.on_test(*key))})))
        start = self.start_of(PRIORITY_DAYS)
        lately = {test.key: len({job.change for job in self.sightings_of(test).since(start)}) for test in tests}
        tests.sort(key=lambda test: (_WORST_FIRST.index(test.state), -lately[test.key], -test.changes))
        return {test.key: test for test in tests}

    def _test(self, key: TestKey) -> TrackedTest:
        (repo, name), seen = key, self.test_sightings.get(key) or Sightings()
        status, timed, file = self._status(seen, of_test=True), seen.since(1), self.checkout.file_of_test(name)
        state, reason = (status.state, status.reason) if status else (Standing.HEALTHY, "It has not failed.")
        back = status.returned if status and state != Standing.FIXED else 0.0
        before = self._status(seen, self.last_run, True) if state == Standing.FIXED else status
        newly_fixed = state == Standing.FIXED and not (before and before.state == state)
        decision, skipped = self.decisions.on_test(repo, name), tuple(status.flaky_tests) if status else ()
        if holds := bool(decision and decision.holds_on(self.today)):
            skipped = (name,) if decision and decision.quarantined else ()
        causes = Counter([failure.signature for failure in seen.failures if failure.signature]).most_common()
        tickets = [decision and decision.ticket, *(self.signature(cause).ticket for cause, _ in causes)]
        cost = seen.cost(self.statuses)
        return TrackedTest(
            name=name,
            state=state,
            reason=f"{reason} {decision.in_words(self.today)}" if decision else reason,
            **cost._asdict(),
            passed_on_retry=sum(own not in job.failures for job, own in zip(seen.jobs, seen.failures, strict=True)),
            first_seen=moment(timed[0].as_of) if timed else None,
            last_seen=moment(timed[-1].as_of) if timed else None,
            daily=seen.daily(),
            causes=dict(causes),
            file=file,
            source_url=source_url(seen.jobs[-1].url, name, file) if seen.jobs else "",
            owners=self.checkout.owners_of(file),
            quarantined=bool(skipped),
            ticket=next(filter(None, tickets), ""),
            expires=decision.expires if decision and holds else None,
            returned=back >= max(self.start_of(PRIORITY_DAYS), 1),
            news="fixed" if newly_fixed else "back" if back > self.last_run else "",
            titles={cause: self.signature(cause).title for cause, _ in causes},
            latest=tuple(self.occurrence(*hit) for hit in seen.latest()),
            corrections=tuple(self.decisions.corrections_of(repo, name)),
            repo=repo,
            quarantined_names=skipped,
        )


def _gather(hits: Iterable[Hit], key_of: Callable[[JobSummary, FailureSummary], Key | None]) -> dict[Key, Sightings]:
    found: dict[Key, list[Hit]] = defaultdict(list)
    for hit in hits:
        if key := key_of(*hit):
            found[key].append(hit)
    among_several = cache(lambda job: len({key_of(job, failure) for failure in job.failures}))

    def parts_of(job: JobSummary) -> int:
        return among_several(job) if len(job.failures) > 1 else 1

    return {key: Sightings(own, parts_of) for key, own in found.items()}
