"""The morning's questions: what changed, what to fix first, what it costs, and what to review."""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from failsig.history.timeline import DAY
from failsig.records import LabelSource, Verdict
from failsig.report.insights.catalog import Catalog
from failsig.report.insights.records import Cost, Signature, Trend
from failsig.report.insights.track import minutes_of

NEWS = (Trend.NEW, Trend.GROWING, Trend.BACK, Trend.GONE)
NOT_JUDGED = "not judged"
PRIORITY_DAYS = 30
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


def news_of(catalog: Catalog) -> dict[Trend, list[Signature]]:
    """Widest reach first."""
    news: dict[Trend, list[Signature]] = {trend: [] for trend in NEWS}
    for signature in catalog.ranked:
        if trend := catalog.news.get(signature.id):
            news[trend].append(signature)
    for signatures in news.values():
        signatures.sort(key=lambda signature: -signature.changes)
    return news


def priorities(catalog: Catalog, count: int | None = None, days: int = PRIORITY_DAYS) -> list[tuple[Signature, Cost]]:
    """Recurring signatures that are neither gone nor fixed, by the changes that they hit in these last days."""
    costs = [(s, catalog.cost(s.id, days)) for s in catalog.ranked if s.recurring and s.alive and not s.generic]
    return sorted((pair for pair in costs if pair[1].changes), key=lambda pair: (-pair[1].changes, -pair[1].minutes))[
        :count
    ]


def periods_of(catalog: Catalog) -> Periods | None:
    """None if no job has a time."""
    if not (oldest := catalog.denominators.oldest):
        return None
    last_day = int(catalog.snapshot.newest // DAY)
    span = last_day - int(oldest // DAY) + 1
    each, columns = (
        (1, max(span, _FEWEST_DAYS)) if span <= _LONGEST_DAILY_SPAN else (7, min(-(-span // 7), _MOST_WEEKS))
    )
    return Periods(last_day + 1 - each * columns, each, columns)


def losses_of(catalog: Catalog, periods: Periods) -> Losses:
    timed = any(minutes_of(run) for run in catalog.failed)
    days, verdicts = periods.days_each * periods.columns, catalog.findings.verdicts
    totals = {name: [0.0] * days for name in (*map(str, Verdict), NOT_JUDGED)}
    for run in catalog.failed:
        if 0 <= (day := int(run.as_of // DAY) - periods.first_day) < days:
            judged = verdicts.get(run.key)
            totals[judged.verdict if judged else NOT_JUDGED][day] += minutes_of(run) if timed else 1
    kept = {name: [round(value, 1) for value in values] for name, values in totals.items() if any(values)}
    return Losses("minutes" if timed else "jobs", periods.first_day, kept)


def review_queue(catalog: Catalog) -> list[tuple[Signature, int]]:
    """With the UNSURE jobs that each would settle: those in which no other signature is still open."""
    settled: Counter[str] = Counter()
    for run in catalog.failed:
        judged = catalog.findings.verdicts.get(run.key)
        if not judged or judged.verdict != Verdict.UNSURE or (run.label and run.label_source == LabelSource.REVIEWER):
            continue
        own = {failure.signature for failure in run.failures}
        unreviewed = [s for key in own if key and (s := catalog.signatures.get(key)) and not s.reviewed]
        if len(unreviewed) > 1:
            unreviewed = [signature for signature in unreviewed if signature.verdict != Verdict.FLAKY]
        if len(unreviewed) == 1 and not unreviewed[0].generic:
            settled[unreviewed[0].id] += 1
    queue = [(signature, settled[signature.id]) for signature in catalog.ranked if signature.id in settled]
    # A label on what is gone would help no future job.
    return sorted(queue, key=lambda pair: (not pair[0].alive, -pair[1]))
