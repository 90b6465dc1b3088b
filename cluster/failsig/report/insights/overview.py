"""The morning's questions: what changed, what to fix first, what it costs, what to review, and what got through."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from failsig.evaluation.figures import Evaluation
from failsig.history.jobs import DAY, moment
from failsig.records import LabelSource, Verdict
from failsig.report.insights.catalog import PRIORITY_DAYS, Catalog
from failsig.report.insights.records import Occurrence, Signature, Trend
from failsig.report.insights.sightings import WEEK, minutes_of
from failsig.support.plurals import counted

_NEWS = (Trend.NEW, Trend.GROWING, Trend.BACK, Trend.GONE)
_NOT_JUDGED = "not judged"
_MOST_PRIORITIES = 10
_MOST_QUEUED = 200
_MOST_ESCAPES = 50
_FEWEST_BROKEN_COMMITS = 2
_LONGEST_DAILY_SPAN = 62
_FEWEST_DAYS = 7
_MOST_WEEKS = 52


class Periods(NamedTuple):
    """The charts' columns. Days are counted from 1970, and the last column ends with the newest job's day."""

    first_day: int
    days_each: int
    columns: int


class Losses(NamedTuple):
    unit: str
    """Minutes, or jobs where the history has no durations."""
    first_day: int
    by_verdict: dict[str, list[float]]
    """For each day up to the newest job's."""


class Coverage(NamedTuple):
    failed: int
    only_generic: int
    no_text: int


class Escape(NamedTuple):
    """A signature that was excused on a PR and then broke trunk."""

    signature: str
    excused: Occurrence
    broke: Occurrence
    commits: int
    """How many of trunk's it failed in a row."""


class Overview:
    """What the page, the digest and the nightly run's output all tell."""

    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.news = _news(catalog)
        """The ids of the signatures, by what has changed. Widest reach first."""
        self.on_trunk = list(dict.fromkeys(key for outage in catalog.trunk.broken for key in outage.signatures))
        self.priorities = list(islice(priorities(catalog), _MOST_PRIORITIES))
        self.periods = _periods(catalog) if catalog.newest else None
        self.losses = _losses(catalog, self.periods) if self.periods else None
        self.queue = _review_queue(catalog)[:_MOST_QUEUED]
        self.coverage = _coverage(catalog)
        self.escapes = _escapes(catalog)[:_MOST_ESCAPES]
        self.evaluation = Evaluation.from_json(catalog.results.evaluation) if catalog.results.evaluation else None

    def as_news(self, key: str) -> Signature:
        return self.catalog.since(_start_of_news(self.catalog, key), self.catalog.signature(key))

    @property
    def since(self) -> str:
        """The span that the news covers."""
        if not (self.catalog.results.previous_newest and self.catalog.newest):
            return "in the last 7 days"
        return f"since the last run ({moment(self.catalog.last_run):%Y-%m-%d %H:%M} UTC)"

    @property
    def until(self) -> str:
        return f"up to {moment(self.catalog.newest):%Y-%m-%d %H:%M} UTC" if self.catalog.newest else ""

    @property
    def scope(self) -> str:
        catalog = self.catalog
        return (
            f"{counted(catalog.stored, 'job')} in all. {self.coverage.failed:,} failed, with "
            f"{counted(len(catalog.ranking), 'signature')}, {len(catalog.recurring):,} of them recurring."
        )


def priorities(catalog: Catalog) -> Iterator[Signature]:
    """What breaks trunk now, then what recurs and is not gone, by the changes that it hit lately."""
    start, breaking = catalog.start_of(PRIORITY_DAYS), catalog.breaking
    wanted = (key for key, reach in catalog.ranking.items() if reach.changes > 1 or key in breaking)
    lately = {key: catalog.sightings[key].reach(start) for key in wanted if key not in catalog.generic}
    for key in sorted(lately, key=lambda key: (key not in breaking, -lately[key].changes, -lately[key].minutes)):
        if lately[key].changes and catalog.course(key).trend != Trend.GONE:
            yield catalog.since(start, catalog.signature(key))


def _news(catalog: Catalog) -> dict[Trend, list[str]]:
    found: dict[Trend, list[str]] = {trend: [] for trend in _NEWS}
    for key in catalog.ranking:
        if news := catalog.news_of(key):
            found[news].append(key)
    for keys in found.values():
        keys.sort(key=lambda key: -catalog.sightings[key].reach(_start_of_news(catalog, key)).changes)
    return found


def _start_of_news(catalog: Catalog, key: str) -> float:
    """News has the figures since the last run. What is gone keeps its whole record."""
    return 0 if catalog.course(key).news == Trend.GONE else catalog.last_run + 1


def _periods(catalog: Catalog) -> Periods:
    last_day = int(catalog.newest // DAY)
    span = last_day - int(catalog.oldest // DAY) + 1
    each, columns = (
        (1, max(span, _FEWEST_DAYS)) if span <= _LONGEST_DAILY_SPAN else (7, min(-(-span // 7), _MOST_WEEKS))
    )
    return Periods(last_day + 1 - each * columns, each, columns)


def _losses(catalog: Catalog, periods: Periods) -> Losses:
    timed = any(minutes_of(job) for job in catalog.failed)
    days, verdicts = periods.days_each * periods.columns, catalog.results.verdicts
    totals = {name: [0.0] * days for name in (*map(str, Verdict), _NOT_JUDGED)}
    for job in catalog.failed:
        if 0 <= (day := int(job.as_of // DAY) - periods.first_day) < days:
            judged = verdicts.get(job.key)
            totals[judged.verdict if judged else _NOT_JUDGED][day] += minutes_of(job) if timed else 1
    kept = {name: [round(value, 1) for value in values] for name, values in totals.items() if any(values)}
    return Losses("minutes" if timed else "jobs", periods.first_day, kept)


def _review_queue(catalog: Catalog) -> list[tuple[Signature, int]]:
    """With the UNSURE jobs that each would settle: those in which no other signature is still open."""
    settled: Counter[str] = Counter()
    for job in catalog.failed:
        judged = catalog.results.verdicts.get(job.key)
        if not judged or judged.verdict != Verdict.UNSURE or (job.label and job.label_source == LabelSource.REVIEWER):
            continue
        own = catalog.members.keys() & {failure.signature for failure in job.failures}
        unreviewed = [signature for signature in map(catalog.signature, own) if not signature.reviewed]
        if len(unreviewed) > 1:
            unreviewed = [signature for signature in unreviewed if signature.verdict != Verdict.FLAKY]
        if len(unreviewed) == 1 and not unreviewed[0].generic:
            settled[unreviewed[0].id] += 1
    queue = [(catalog.signature(key), settled[key]) for key in catalog.ranking if key in settled]
    # A label on what is gone would help no future job.
    return sorted(queue, key=lambda pair: (not pair[0].alive, -pair[1]))


def _coverage(catalog: Catalog) -> Coverage:
    vague = [job.failures for job in catalog.failed if not job.failures or job.failures[0].generic]
    only_generic = sum(all(failure.generic for failure in failures) for failures in vague if failures)
    return Coverage(len(catalog.failed), only_generic, vague.count(()))


def _escapes(catalog: Catalog) -> list[Escape]:
    """Newest first. A flake can turn into a breakage by itself, so it must not have been on trunk the week before."""
    excused = defaultdict(list)
    for job in catalog.failed:
        judged = catalog.results.verdicts.get(job.key)
        if judged and job.pr and judged.verdict in (Verdict.FLAKY, Verdict.UNSTABLE) and not judged.blocking:
            excused[job.repo].append(job)
    found = {}
    for repo, jobs in excused.items():
        keys = {job.key for job in jobs}
        for breakage in catalog.statuses.breakages(repo, jobs[0].time, _FEWEST_BROKEN_COMMITS):
            broke, commits = breakage.jobs[0], len({job.change for job in breakage.jobs})
            key = breakage.failure and not breakage.failure.generic and breakage.failure.signature
            if key and not breakage.flaky:
                before = [job for job in catalog.sightings[key].since(broke.time - WEEK) if job.time < broke.time]
                if (let_in := [job for job in before if job.key in keys]) and not any(job.trunk for job in before):
                    occurrences = map(catalog.occurrence, (let_in[-1], broke))
                    found[-broke.time, key] = Escape(key, next(occurrences), next(occurrences), commits)
    return [found[key] for key in sorted(found)]
