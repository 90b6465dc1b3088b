"""The jobs that had one signature, or in which one test failed, and what they add up to."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Mapping
from datetime import date, timedelta
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from failsig.history.fixes import is_fixed
from failsig.history.recurrence import HORIZON_DAYS
from failsig.history.timeline import DAY, Identity, Run
from failsig.report.insights.denominators import Denominators
from failsig.report.insights.records import Cost

EPOCH = date(1970, 1, 1)
_TIME = attrgetter("time")


class Hit(NamedTuple):
    time: float
    change: tuple[str, str]
    run: Run
    failure: Identity
    """The first of the job's that belongs to the track."""
    retried: bool
    minutes: float
    flaky: bool | None
    """What a rerun, a retry, trunk or a label showed of it. None where nothing did."""
    confirmed: bool
    """Whether that was seen or stated, and not only inferred."""


class Progress(NamedTuple):
    fixed_by: float
    """The last nightly run if it was fixed by then, else now; 0 if it is not fixed."""
    returned: float
    """When it failed again after it had been fixed; 0 if it did not."""
    flaky: int
    """The changes that lately showed it flaky, since then. 0 unless they outnumber those that showed it real."""


class Track(list[Hit]):
    """Oldest first, with those that have no time before all others."""

    __slots__ = ()

    def since(self, start: float) -> list[Hit]:
        return self[bisect_left(self, start, key=_TIME) :]

    def lately(self, now: float) -> list[Hit]:
        """Those that are recent enough to be evidence for the gate, or have no time."""
        start = now - HORIZON_DAYS * DAY
        return self if not self or self[0].time >= start else [hit for hit in self if not 0 < hit.time < start]

    def timed(self) -> list[Hit]:
        return self if not self or self[0].time else self.since(1)

    def cost(self, denominators: Denominators, start: float = 0.0) -> Cost:
        hits = self.since(start) if start else self
        changes, jobs = {hit.change: hit.run.pr for hit in hits}, {(hit.run.repo, hit.run.family) for hit in hits}
        runs = None
        if not jobs.isdisjoint(denominators.with_passes):
            # A cancelled job can have a failure, and is no finished run.
            runs = max(denominators.of_jobs(jobs, max(start, self[0].time)), len(hits))
        prs = sum(map(bool, changes.values()))
        return Cost(len(changes), prs, len(hits), runs, round(sum([hit.minutes for hit in hits]), 1))

    def daily(self) -> Mapping[date, int]:
        # By hand, since a Counter takes longer to set up than most tracks do to count.
        counts: dict[date, int] = {}
        for hit in self.timed():
            day = day_of(hit.time // DAY)
            counts[day] = counts.get(day, 0) + 1
        return counts

    def progress(self, denominators: Denominators, last_run: float, now: float) -> Progress:
        timed = self.timed()
        # Each change once, at its last failure.
        times = sorted({hit.change: hit.time for hit in timed}.values())
        fixed_by = returned = 0.0
        if times:
            first, passes = 0, denominators.passes_of(timed[-1].run)
            for at in range(1, len(times)):
                if is_fixed(times[first:at], passes, times[at]):
                    first, returned = at, times[at]
            if is_fixed(times[first:], passes, now):
                fixed_by = last_run if is_fixed(times[first:], passes, last_run) else now
        if returned:
            # That change may have failed before, too.
            change = next(hit.change for hit in reversed(timed) if hit.time == returned)
            returned = next(hit.time for hit in self.since(times[first - 1] + 1) if hit.change == change)
        signs = {hit.change: hit for hit in self.lately(now) if hit.time >= returned and hit.flaky is not None}
        flaky = [hit for hit in signs.values() if hit.flaky]
        # One failure between two passes on trunk may as well have been a mistake that was soon reverted.
        shown = 2 * len(flaky) > len(signs) and (len(flaky) > 1 or flaky[0].confirmed)
        return Progress(fixed_by, returned, len(flaky) * shown)


def minutes_of(run: Run) -> float:
    return (run.ended - run.time) / 60 if run.ended > run.time else 0.0


@lru_cache(maxsize=10_000)
def day_of(number: float) -> date:
    return EPOCH + timedelta(days=number)
