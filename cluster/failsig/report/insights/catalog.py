"""Every signature and every test of a snapshot, with its figures."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING

from failsig.errors import InputError
from failsig.fingerprints import SEVERAL_PARAMETERS
from failsig.history.labels import Labels
from failsig.history.signs import CONFIRMING, standing
from failsig.history.timeline import DAY, Identity, Run, State, moment
from failsig.records import Verdict
from failsig.report.insights.checkout import Checkout
from failsig.report.insights.concentration import FEWEST_CHANGES, concentration
from failsig.report.insights.denominators import Denominators
from failsig.report.insights.records import Cost, Signature, TrackedTest, Trend, TrunkState
from failsig.report.insights.reviews import Rulebook
from failsig.report.insights.track import Hit, Track, day_of, minutes_of
from failsig.report.insights.trends import RECENT, Course
from failsig.report.insights.wording import template_of, title_of
from failsig.settings import Settings
from failsig.signatures.members import Member
from failsig.store.findings import Findings
from failsig.store.snapshot import Snapshot

if TYPE_CHECKING:
    from failsig.report.insights.word_search import WordIndex

_FILES_ASKED = 20
_MOST_OWNERS = 5


class Catalog:
    def __init__(
        self,
        snapshot: Snapshot,
        findings: Findings,
        labels: Labels,
        rulebook: Rulebook,
        settings: Settings,
        checkout: Checkout,
    ) -> None:
        self.snapshot, self.findings, self.labels = snapshot, findings, labels
        self.rulebook, self.settings, self.checkout = rulebook, settings, checkout
        self.denominators = Denominators(snapshot)
        self.today = day_of(snapshot.newest // DAY)
        self.first_run = not findings.previous_newest
        self.last_run = findings.previous_newest or snapshot.newest - RECENT
        """News is what happened after this."""
        self.failed = [run for run in snapshot.runs if run.state == State.FAILED]
        self.tracks: dict[str, Track] = defaultdict(Track)
        """By signature."""
        self.test_tracks: dict[str, Track] = defaultdict(Track)
        self._changes: dict[tuple[str, str], tuple[str, str]] = {}
        self.failures_by_fingerprint: Counter[str] = Counter()
        self.unclustered = 0
        """Jobs with a failure that has no signature yet."""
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
            key = next((m.signature or "" for m in self.snapshot.members if signature in (m.id, m.line_id)), "")
        if key not in self.signatures:
            raise InputError(f"the store has no signature {signature[:80]!r}; `failsig signatures` lists them")
        return self.signatures[key]

    def cost(self, signature: str, days: int) -> Cost:
        return self.tracks[signature].cost(self.denominators, self.start_of(days))

    def start_of(self, days: int) -> float:
        """Of a period of whole days that ends with the newest job's."""
        return (self.snapshot.newest // DAY + 1 - days) * DAY

    @cached_property
    def trunk(self) -> TrunkState:
        from failsig.report.insights.trunk_state import trunk_of

        return trunk_of(self)

    @cached_property
    def tests(self) -> Mapping[str, TrackedTest]:
        """By name: the broken and the flaky ones first, each by the changes that it hit lately."""
        from failsig.report.insights.tracked_tests import tests_of

        return tests_of(self, self.test_tracks)

    @cached_property
    def listed_tests(self) -> Mapping[str, TrackedTest]:
        """Those that the report has room for. Describing every test of a large store would slow each night."""
        from failsig.report.insights.tracked_tests import most_failing, tests_of

        return tests_of(self, most_failing(self))

    @cached_property
    def words(self) -> WordIndex:
        from failsig.report.insights.word_search import WordIndex

        return WordIndex(self)

    def _gather(self) -> None:
        troubled = [run for run in self.snapshot.runs if run.failures or run.retried]
        troubled.sort(key=attrgetter("as_of"))
        self.failures_by_fingerprint.update([f.fingerprint for run in troubled for f in run.failures + run.retried])
        for run in troubled:
            # Most jobs have one failure, and the general way would double the time of this loop.
            if len(run.failures) == 1 and not run.retried and (failure := run.failures[0]).signature:
                hit = self._hit(run, failure, 1)
                self.tracks[failure.signature].append(hit)
                if failure.test:
                    self.test_tracks[name_of_test(failure)].append(hit)
                continue
            failures = run.failures + run.retried
            self.unclustered += not all(failure.signature for failure in failures)
            self._add(run, self.tracks, [failure.signature or "" for failure in failures])
            self._add(run, self.test_tracks, list(map(name_of_test, failures)))

    def _add(self, run: Run, tracks: Mapping[str, Track], keys: Sequence[str]) -> None:
        """`keys` are those of its failures, and then of its retried tests. A job's minutes are shared among them."""
        sharers = len(set(keys[: len(run.failures)]))
        for key, failure in dict(reversed(list(zip(keys, run.failures + run.retried, strict=True)))).items():
            if key:
                tracks[key].append(self._hit(run, failure, sharers))

    def _hit(self, run: Run, failure: Identity, sharers: int) -> Hit:
        retried, label = failure not in run.failures, standing(self.labels.get((run.key, failure.fingerprint), ()))
        minutes = 0.0 if retried else minutes_of(run) / sharers
        flaky, confirmed = (
            (True, True) if retried else (label.flaky, label.sign in CONFIRMING) if label else (None, False)
        )
        # One tuple for all the hits of a change, of which a large store has hundreds of thousands.
        change = self._changes.setdefault(key := (run.repo, run.change), key)
        return Hit(run.as_of, change, run, failure, retried, minutes, flaky, confirmed)

    def _members_by_signature(self) -> dict[str, list[Member]]:
        members, counts = defaultdict(list), self.failures_by_fingerprint
        for member in sorted(self.snapshot.members, key=lambda member: -counts.get(member.id, 0)):
            if member.signature:
                members[member.signature].append(member)
        return dict(members)

    def _describe(self, key: str) -> Signature:
        track, members, denominators = self.tracks[key], self.members[key], self.denominators
        runs, timed, cost = [hit.run for hit in track], track.timed(), track.cost(denominators)
        jobs = {(run.repo, run.family) for run in runs}
        course = Course([hit.time for hit in timed], [hit.change for hit in timed], denominators.until)
        trend, news = course.trend(self.snapshot.newest, self.last_run) if runs else (Trend.GONE, None)
        progress = track.progress(denominators, self.last_run, self.snapshot.newest)
        if progress.returned > max(self.last_run, 0) and news in (None, Trend.GROWING) and not progress.fixed_by:
            trend = news = Trend.BACK
        generic = all(member.generic for member in members)
        # A one-off that stays away is no news.
        if news and not generic and (cost.changes > 1 or news == Trend.NEW):
            self.news[key] = news
        template, outlook = template_of(members), self.findings.outlooks.get(key)
        review = self.rulebook.review_of(key)
        reviewed = review.verdict is not None and (review.expires is None or self.today <= review.expires)
        return Signature(
            id=key,
            title=review.title or title_of(template, members),
            template=template or members[0].test,
            generic=generic,
            trend=trend,
            **cost._asdict(),
            authors=len({run.author for run in runs if run.author}),
            jobs=len(jobs),
            runners=len({run.runner for run in runs if run.runner}),
            first_seen=moment(timed[0].time) if timed else None,
            last_seen=moment(timed[-1].time) if timed else None,
            first_commit=(timed or track)[0].run.sha if runs else "",
            daily=track.daily(),
            concentration=concentration(runs, jobs, denominators) if cost.changes >= FEWEST_CHANGES else (),
            verdict=review.verdict if reviewed else outlook.verdict if outlook else None,
            reviewed=reviewed,
            p_flaky=round(outlook.p_flaky, 4) if outlook else None,
            ticket=review.ticket or self.findings.tickets.get(key, ""),
            owners=() if generic else self._owners_of(members),
            flaky=review.verdict == Verdict.FLAKY if reviewed else bool(progress.flaky),
            fixed=bool(progress.fixed_by),
            expires=review.expires if reviewed else None,
        )

    def _owners_of(self, members: Sequence[Member]) -> tuple[str, ...]:
        """Those of its tests, commonest first; without a test, those of the file that the error names."""
        if not (checkout := self.checkout).has_owners:
            return ()
        files = [
            checkout.file_of_test(m.test) or checkout.file_in(f"{m.place} {m.example}") for m in members[:_FILES_ASKED]
        ]
        owners = (owner for file in list(filter(None, files)) or [""] for owner in checkout.owners_of(file))
        return tuple(dict.fromkeys(owners))[:_MOST_OWNERS]


def name_of_test(failure: Identity | Member) -> str:
    return failure.test.removesuffix(SEVERAL_PARAMETERS)


def _rank(signature: Signature) -> tuple[bool, int, int, int, str]:
    return signature.generic, -signature.prs, -signature.changes, -signature.failures, signature.id
