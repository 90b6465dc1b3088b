"""What the history said of a failure when its job ran. Training and scoring both ask here."""

from __future__ import annotations

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter

import numpy as np

from failsig.fingerprints import lies_outside, lies_outside_test
from failsig.history.labels import TRUST, Sign
from failsig.history.past import Past, Sighting, change_code
from failsig.history.timeline import DAY, Identity, Run, State

CHANGES_CONSIDERED = 50
_JOB_FAILURES_CONSIDERED = 20
RATE_DAYS = 14
_RECURRING = 3
_FRESH_DAYS = 30
_HALF_LIFE_DAYS = 90
BACKING_DAYS = 60
_TIME = attrgetter("time")


@dataclass(slots=True)
class Tally:
    """Sightings on other changes, newest first, and what became of them."""

    sightings: list[Sighting] = field(default_factory=list)
    signs: dict[tuple[int, bool], int] = field(default_factory=dict)
    """Changes, by the most trusted sign on each and whether it says flaky."""
    flaky: float = 0.0
    """Changes, weighted by trust and age."""
    real: float = 0.0
    recently_flaky: bool = False


@dataclass(slots=True)
class Evidence:
    own: Tally
    """This signature: in this test only, unless the cause lies outside the tests."""
    other_errors: Tally
    """This test, with other signatures."""
    job: Tally
    """This job, with any failure."""
    runs: int
    failed_runs: int
    outside: str
    in_test: bool
    failed_again_here: bool
    """On its own change it survived a rerun. That can only count against it, and is no feature."""

    @property
    def backs_flaky(self) -> bool:
        """A fault that returns after a long silence may be a new one, so old sightings alone lift no block."""
        return self.own.recently_flaky and self.own.flaky > self.own.real

    @property
    def allows_real(self) -> bool:
        """What keeps turning up on other changes, with no word on any, is hardly this change's fault."""
        return self.own.real > 0 or len(self.own.sightings) < _RECURRING

    @property
    def allows_flaky(self) -> bool:
        """However its words read, a test's own error is flaky only if it was seen to be, in that test."""
        return self.own.flaky > 0 or bool(self.outside) or not self.in_test


def gather(past: Past, run: Run, failure: Identity | None, as_of: float) -> Evidence:
    """Leaves out the run's own change, and whatever was not yet known at `as_of`."""
    own: Iterable[Sighting] = ()
    other_errors: Iterable[Sighting] = ()
    outside = (lies_outside_test if failure.test else lies_outside)(failure.message) if failure else ""
    in_test: Sequence[Sighting] = ()
    anywhere: Sequence[Sighting] = ()
    if failure and failure.test:
        in_test = past.sightings(("test", run.repo, failure.test))
        own = (sighting for sighting in _before(in_test, run, as_of) if sighting.group == failure.group)
        other_errors = (sighting for sighting in _before(in_test, run, as_of) if sighting.group != failure.group)
    if failure and not failure.generic and (outside or not failure.test):
        anywhere = past.sightings(("signature", run.repo, failure.group))
        own = _before(anywhere, run, as_of)
    runs = failed_runs = 0
    for outcomes in past.outcomes(run.repo, run.family):
        times = outcomes["time"]
        start, end = bisect_left(times, as_of - RATE_DAYS * DAY), bisect_left(times, as_of)
        if start < end:
            others = outcomes["change"][start:end] != change_code(run.change)
            runs += int(np.count_nonzero(others))
            failed_runs += int(np.count_nonzero(others & outcomes["failed"][start:end]))
    in_job = _before(past.sightings(("job", run.repo, run.family)), run, as_of)
    job = _tally(islice(in_job, _JOB_FAILURES_CONSIDERED), as_of)
    latest = (*in_test[-CHANGES_CONSIDERED:], *anywhere[-CHANGES_CONSIDERED:])
    here = [s for s in latest if s.change == run.change and failure and s.group in ("", failure.group)]
    signs = {sign for sighting in here for sign, _, known_at in sighting.labels if known_at < as_of}
    again = Sign.FAILED_AGAIN in signs and Sign.PASSED_ON_RERUN not in signs
    tallies = _tally(own, as_of), _tally(other_errors, as_of), job
    return Evidence(*tallies, runs, failed_runs, outside, bool(failure and failure.test), again)


def count_alike(runs: Iterable[Run]) -> Counter[tuple[str, str, str]]:
    """How many shards fail with each group on each commit, by `alike_key`."""
    shards = defaultdict(set)
    for run in runs:
        for failure in run.failures if run.state == State.FAILED else ():
            shards[alike_key(run, failure)].add(run.shard)
    return Counter({key: len(names) for key, names in shards.items()})


def alike_key(run: Run, failure: Identity) -> tuple[str, str, str]:
    return run.repo, run.sha or run.change, failure.group


def _before(sightings: Sequence[Sighting], run: Run, as_of: float) -> Iterable[Sighting]:
    for position in reversed(range(bisect_left(sightings, as_of, key=_TIME))):
        if sightings[position].change != run.change:
            yield sightings[position]


def _tally(sightings: Iterable[Sighting], as_of: float) -> Tally:
    tally = Tally(list(islice(sightings, CHANGES_CONSIDERED)))
    signs, bucketed, drci = tally.signs, 0.0, int(Sign.DRCI)
    for sighting in tally.sightings:
        best = None
        for sign, flaky, known_at in sighting.labels:
            # Between equally trusted labels, real wins.
            if known_at < as_of and (best is None or (sign, flaky) < best):
                best = sign, flaky
        if best is None:
            continue
        signs[best] = signs.get(best, 0) + 1
        weight = TRUST[best[0]]
        days = (as_of - sighting.time) / DAY if sighting.time else 0
        if days > _FRESH_DAYS:
            weight *= 0.5 ** ((days - _FRESH_DAYS) / _HALF_LIFE_DAYS)
        tally.recently_flaky |= best[1] and days <= BACKING_DAYS
        if not best[1]:
            tally.real += weight
        elif best[0] == drci:
            bucketed += weight
        else:
            tally.flaky += weight
    # Dr. CI's buckets are often wrong for a whole PR at once.
    if tally.signs.get((Sign.DRCI, True), 0) > 1:
        tally.flaky += bucketed
    return tally
