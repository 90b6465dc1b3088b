"""Every signature of a snapshot, with its figures."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping
from datetime import date, timedelta
from functools import lru_cache
from operator import attrgetter

from failsig.errors import InputError
from failsig.history.timeline import DAY, Run, State, moment
from failsig.insights.concentration import FEWEST_CHANGES, concentration
from failsig.insights.denominators import Denominators, minutes_of
from failsig.insights.records import Signature, Trend
from failsig.insights.trends import RECENT, Course
from failsig.insights.wording import template_of, title_of
from failsig.signatures.corrections import Review
from failsig.signatures.members import Member
from failsig.store.findings import Findings
from failsig.store.snapshot import Snapshot

EPOCH = date(1970, 1, 1)
_NO_REVIEW = Review()
_AS_OF = attrgetter("as_of")
_FAILED = State.FAILED.value


class Catalog:
    def __init__(self, snapshot: Snapshot, findings: Findings) -> None:
        self.snapshot, self.findings = snapshot, findings
        self.denominators = Denominators(snapshot.runs)
        self.first_run = not findings.previous_newest
        self.last_run = findings.previous_newest or snapshot.newest - RECENT
        """News is what happened after this."""
        self.failed: list[Run] = []
        self.sightings: dict[str, list[Run]] = defaultdict(list)
        """Oldest first."""
        self.failures_by_fingerprint: Counter[str] = Counter()
        self.unclustered = 0
        """Jobs with a failure that has no signature yet."""
        self._minutes: dict[str, float] = defaultdict(float)
        self._gather()
        self.members = self._members_by_signature()
        """Commonest first."""
        self.news: dict[str, Trend] = {}
        self.signatures = {key: self._describe(key) for key in self.members}
        self.ranked = sorted((s for s in self.signatures.values() if s.failures), key=_rank)
        """Those with a stored job: most PRs first, generic ones last."""

    def find(self, signature: str) -> Signature:
        """By any id that it ever had, or by one of its fingerprints."""
        key = self.snapshot.reviews.aliases.get(signature, signature)
        if key not in self.signatures:
            key = next((m.signature or "" for m in self.snapshot.members if m.id == signature), "")
        if key not in self.signatures:
            raise InputError(f"the store has no signature {signature[:80]!r}; `failsig signatures` lists them")
        return self.signatures[key]

    def _gather(self) -> None:
        fingerprints, sightings, minutes = [], self.sightings, self._minutes
        for run in self.snapshot.runs:
            if run.state == _FAILED:
                self.failed.append(run)
            if not (failures := run.failures + run.retried):
                continue
            # Most jobs have one failure, and the sets below would double the time of this loop.
            if len(failures) == 1 and run.failures and (key := failures[0].signature):
                fingerprints.append(failures[0].fingerprint)
                sightings[key].append(run)
                minutes[key] += minutes_of(run)
                continue
            fingerprints += [failure.fingerprint for failure in failures]
            for key in {failure.signature for failure in failures}:
                if key:
                    sightings[key].append(run)
                else:
                    self.unclustered += 1
            causes = {failure.group for failure in run.failures}
            for cause in causes:
                minutes[cause] += minutes_of(run) / len(causes)
        self.failures_by_fingerprint.update(fingerprints)

    def _members_by_signature(self) -> dict[str, list[Member]]:
        members, counts = defaultdict(list), self.failures_by_fingerprint
        for member in sorted(self.snapshot.members, key=lambda member: -counts.get(member.id, 0)):
            if member.signature:
                members[member.signature].append(member)
        return dict(members)

    def _describe(self, key: str) -> Signature:
        runs, members, denominators = self.sightings[key], self.members[key], self.denominators
        runs.sort(key=_AS_OF)
        times, changes = list(map(_AS_OF, runs)), [(run.repo, run.change) for run in runs]
        jobs, change_count = {(run.repo, run.family) for run in runs}, len(set(changes))
        untimed = times.count(0.0)
        course = Course(times[untimed:], changes[untimed:], denominators.until)
        trend, news = course.trend(self.snapshot.newest, self.last_run) if runs else (Trend.GONE, None)
        generic = all(member.generic for member in members)
        if news and not generic:
            self.news[key] = news
        template = template_of(members)
        review, outlook = self.snapshot.reviews.signatures.get(key, _NO_REVIEW), self.findings.outlooks.get(key)
        today = _day(self.snapshot.newest // DAY)
        reviewed = review.verdict is not None and (review.expires is None or today <= review.expires)
        return Signature(
            id=key,
            title=review.title or title_of(template, members),
            template=template or members[0].test,
            generic=generic,
            trend=trend,
            failures=len(runs),
            runs=None if jobs.isdisjoint(denominators.with_passes) else denominators.of_jobs(jobs, times[0]),
            changes=change_count,
            prs=len({(run.repo, run.pr) for run in runs if run.pr}),
            authors=len({run.author for run in runs if run.author}),
            jobs=len(jobs),
            runners=len({run.runner for run in runs if run.runner}),
            minutes=round(self._minutes.get(key, 0.0), 1),
            first_seen=moment(course.times[0]) if course.times else None,
            last_seen=moment(times[-1]) if times else None,
            first_commit=runs[untimed if course.times else 0].sha if runs else "",
            daily=_by_day(times[untimed:]),
            concentration=concentration(runs, jobs, denominators) if change_count >= FEWEST_CHANGES else (),
            verdict=review.verdict if reviewed else outlook.verdict if outlook else None,
            reviewed=reviewed,
            p_flaky=round(outlook.p_flaky, 4) if outlook else None,
            ticket=review.ticket,
        )


def _rank(signature: Signature) -> tuple[bool, int, int, int, str]:
    return signature.generic, -signature.prs, -signature.changes, -signature.failures, signature.id


def _by_day(times: list[float]) -> Mapping[date, int]:
    return dict(Counter([_day(time // DAY) for time in times]))


@lru_cache(maxsize=10_000)
def _day(number: float) -> date:
    return EPOCH + timedelta(days=number)
