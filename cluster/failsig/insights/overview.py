"""The morning's questions: what changed, what to fix first, what it costs, and what to review."""

from __future__ import annotations

from collections import Counter
from itertools import takewhile
from typing import NamedTuple

from failsig.history.timeline import DAY, Run, State
from failsig.insights.catalog import Catalog
from failsig.insights.denominators import minutes_of
from failsig.insights.records import Signature, Trend
from failsig.records import LabelSource, Verdict

NEWS = (Trend.NEW, Trend.GROWING, Trend.BACK, Trend.GONE)
NOT_JUDGED = "not judged"
PRIORITY_DAYS = 30
_TRUNK_DAYS = 3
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
    by_verdict: dict[str, list[float]]


def news_of(catalog: Catalog) -> dict[Trend, list[Signature]]:
    """Widest reach first. A one-off that stays away is no news."""
    news: dict[Trend, list[Signature]] = {trend: [] for trend in NEWS}
    for signature in catalog.ranked:
        trend = catalog.news.get(signature.id)
        if trend and (signature.recurring or trend == Trend.NEW):
            news[trend].append(signature)
    for signatures in news.values():
        signatures.sort(key=lambda signature: -signature.changes)
    return news


def failing_on_trunk(catalog: Catalog) -> list[Signature]:
    """Those in the last result of a trunk job, unless it is known to be unstable or has not run for days."""
    start = catalog.snapshot.newest - _TRUNK_DAYS * DAY
    latest: dict[tuple[str, str], Run] = {}
    for run in takewhile(lambda run: run.time > max(start, 0), reversed(catalog.snapshot.runs)):
        if run.trunk and run.state in (State.PASSED, State.FAILED):
            latest.setdefault((run.repo, run.shard), run)
    unstable = {key for key, judged in catalog.findings.verdicts.items() if judged.verdict == Verdict.UNSTABLE}
    failing = {failure.signature for run in latest.values() if run.key not in unstable for failure in run.failures}
    return [signature for signature in catalog.ranked if signature.id in failing and not signature.generic]


def priorities(catalog: Catalog, count: int) -> list[tuple[Signature, int]]:
    """Recurring signatures that are not gone, by the changes that they hit lately."""
    start = catalog.snapshot.newest - PRIORITY_DAYS * DAY
    found: list[tuple[Signature, int]] = []
    widest = sorted((s for s in catalog.ranked if s.recurring and not s.generic), key=lambda s: -s.changes)
    for signature in widest:
        # The rest cannot have hit more changes lately than they have in all.
        if len(found) == count and signature.changes <= found[-1][1]:
            break
        if signature.trend != Trend.GONE:
            lately = takewhile(lambda run: run.as_of >= start, reversed(catalog.sightings[signature.id]))
            if changes := {(run.repo, run.change) for run in lately}:
                found = sorted([*found, (signature, len(changes))], key=lambda pair: -pair[1])[:count]
    return found


def periods_of(catalog: Catalog) -> Periods | None:
    """None if no job has a time."""
    oldest = next((run.time for run in catalog.snapshot.runs if run.time), 0.0)
    if not oldest:
        return None
    last_day = int(catalog.snapshot.newest // DAY)
    span = last_day - int(oldest // DAY) + 1
    each, columns = (
        (1, max(span, _FEWEST_DAYS)) if span <= _LONGEST_DAILY_SPAN else (7, min(-(-span // 7), _MOST_WEEKS))
    )
    return Periods(last_day + 1 - each * columns, each, columns)


def losses_of(catalog: Catalog, periods: Periods) -> Losses:
    timed = any(minutes_of(run) for run in catalog.failed)
    totals = {name: [0.0] * periods.columns for name in (*map(str, Verdict), NOT_JUDGED)}
    verdicts, start, width = catalog.findings.verdicts, periods.first_day * DAY, periods.days_each * DAY
    for run in catalog.failed:
        if (time := run.as_of) >= start:
            judged = verdicts.get(run.key)
            totals[judged.verdict if judged else NOT_JUDGED][int((time - start) // width)] += (
                minutes_of(run) if timed else 1
            )
    kept = {name: [round(value, 1) for value in values] for name, values in totals.items() if any(values)}
    return Losses("minutes" if timed else "jobs", kept)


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
    return sorted(queue, key=lambda pair: (pair[0].trend == Trend.GONE, -pair[1]))
