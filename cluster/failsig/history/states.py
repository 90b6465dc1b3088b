"""The one place that decides whether a failure is broken on trunk, flaky or fixed.

The gate asks for the job that it judges. The lists ask for a new change that is related to no other.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from failsig.history.chance import HIGHEST_RATE, at_least, last_fix, odds_of_luck, rate_of
from failsig.history.jobs import DAY, HORIZON_DAYS, FailureSummary, JobSummary
from failsig.history.kinds import Kind, kind_of
from failsig.history.labels import Basis, Label, standing
from failsig.history.lookup import History
from failsig.history.runs import code_of
from failsig.history.sameness import Sighting, parts_of, with_same_numbers
from failsig.history.trunk import Streak
from failsig.inputs.job_names import parse_name
from failsig.records import Standing

_WITNESSES = 2
_BY_CHANCE = 0.05
_BEYOND_DOUBT = 0.01
_LATEST_FAILURES = 20
_RUNS_WITHOUT_A_PASS = 4
# A job that has not run on trunk for this long, while others have, was most likely renamed or removed.
_RETIRED = 3 * DAY
# Without news of the repository for this long, nothing says that its trunk is still red.
_STALE = 7 * DAY


class Change(NamedTuple):
    """All the sightings on one other change: one observation."""

    latest: Sighting
    label: Label | None
    independent: bool
    """It does not share unmerged code with the judged change, as far as authors and bases tell."""


class Doubt(NamedTuple):
    obstacle: str
    """A fixed phrase, by which `evaluate` counts the jobs that block."""
    reason: str


class Reading(NamedTuple):
    """What history says of one failure."""

    state: Standing = Standing.HEALTHY
    doubt: Doubt | None = None
    """Why it is not shown to be flaky."""
    sightings: Sequence[Sighting] = ()
    """On other changes since it was last fixed, newest first."""
    changes: Sequence[Change] = ()
    runs: int = 0
    """Of the jobs that had it, since the first of those sightings."""
    before_fix: Sequence[Sighting] = ()
    """Those that no longer count."""
    streak: Streak | None = None
    """Of the judged job on trunk: the one through its base, or without a base the latest."""
    on_broken_trunk: bool = False
    """That streak is too long for its old rate, and the judged change is built on it."""

    @property
    def failures(self) -> int:
        return _count(self.sightings)

    @property
    def rate(self) -> float:
        return rate_of(self.failures, self.runs)

    def labelled(self, flaky: bool) -> list[Change]:
        return [change for change in self.changes if change.label and change.label.flaky == flaky]


def read(history: History, job: JobSummary, failure: FailureSummary, until: float, trunk_until: float) -> Reading:
    """Leaves out the job's own change, and what was not known by `until`. Its base counts up to `trunk_until`."""
    every = [s for s in history.same(job, failure, until) if s.change != job.change]
    changes = _by_change(every, job, until)
    passes = history.passes(job.repo, {s.job for s in every}, failure.test + failure.parameters)
    spent = last_fix([change.latest.time for change in reversed(changes)], passes, until)
    changes = changes[: len(changes) - spent]
    current = {change.latest.change for change in changes}
    sightings = [s for s in every if s.change in current] if spent else every
    before_fix = [s for s in every if s.change not in current] if spent else ()
    runs = _runs_since(history, job.repo, sightings, until)
    reading = Reading(Standing.HEALTHY, None, sightings, changes, runs, before_fix)
    if doubt := _doubt(reading, history, job, failure, until):
        reading = reading._replace(doubt=doubt)

    streaks = dict(_latest_streaks(history, job, failure, every, until))
    lasting = {family for family, own in streaks.items() if _lasts(own, history, job.repo, until)}
    broken = {family for family in lasting if _is_steady(streaks[family], reading, history, job.repo, until)}
    streak, on_broken_trunk = streaks.get(job.family), job.family in broken and bool(job.as_of)
    if job.base_sha:
        streak = _streak_at_base(history, job, failure, every, until, trunk_until)
        on_broken_trunk = bool(streak and _is_steady(streak, reading, history, job.repo, trunk_until))
    if broken and not reading.doubt:
        reading = reading._replace(
            doubt=Doubt("it is broken on trunk", "It fails every run on trunk now: check there.")
        )
    state = Standing.BROKEN if broken else _state(reading, streaks.values())
    return reading._replace(state=state, streak=streak, on_broken_trunk=on_broken_trunk)


def voices(changes: Iterable[Change]) -> int:
    return len({change.latest.voice for change in changes if change.independent})


def is_retired(history: History, repo: str, last_run: float, until: float) -> bool:
    return history.clock(repo, "trunk", until) - last_run > _RETIRED


def _state(reading: Reading, streaks: Iterable[Streak]) -> Standing:
    if not reading.doubt:
        return Standing.FLAKY
    if not reading.changes:
        return Standing.FIXED if reading.before_fix else Standing.HEALTHY
    # A breakage failed every run, so one pass is too many for its old rate.
    ends = [streak.repair.ended if streak.repair and len(streak.jobs) > 1 else math.inf for streak in streaks]
    bases = {code_of(job.commit) for streak in streaks for job in streak.jobs}
    if ends and not reading.labelled(flaky=True) and math.inf not in ends:
        return (
            Standing.SUSPECT
            if any(s.time > max(ends) and s.base not in bases for s in reading.sightings)
            else Standing.FIXED
        )
    unexplained = [
        change for change in reading.changes if not change.label or change.label.flaky or change.latest.trunk
    ]
    troubled = len(unexplained) > 1 or any(change.label or change.latest.trunk for change in unexplained)
    return Standing.SUSPECT if troubled else Standing.HEALTHY


def _doubt(reading: Reading, history: History, job: JobSummary, failure: FailureSummary, until: float) -> Doubt | None:
    kind = kind_of(failure)
    # A compiler or a linter says the same of the same code. An exception need not.
    raised = kind is Kind.MISTAKE and failure.error_type.endswith(("Error", "Exception"))
    if not (kind.can_be_evidence or failure.test or raised):
        reason = "Its line names no test, error type or outside fault, so earlier sightings may have had other causes."
        return Doubt("its line cannot be evidence", reason)
    if not reading.changes:
        if reading.before_fix:
            return Doubt("it had been fixed", "It had stopped failing and counted as fixed, so this is new.")
        return Doubt("not seen before", f"No other change had this very failure in {HORIZON_DAYS} days.")
    if doubt := _lacks_witnesses(reading, history, job, kind, until):
        return doubt
    flaky, real = reading.labelled(flaky=True), reading.labelled(flaky=False)
    stated = sum(bool(change.label and change.label.basis <= Basis.GIVEN) for change in real)
    if len(real) >= len(flaky) or stated > history.max_real_share * (stated + len(flaky)):
        return Doubt("it was often real", f"It was real on {len(real)} of the changes that had it.")
    if kind is not Kind.OUTSIDE and _fails_too_often(reading, history, job.repo, until):
        return Doubt("it fails too often", "It has lately failed too many of its job's runs to pass for a flake.")
    return None


def _lacks_witnesses(reading: Reading, history: History, job: JobSummary, kind: Kind, until: float) -> Doubt | None:
    confirmed = [change for change in reading.changes if change.label and change.label.confirmed]
    # Once the same code has both failed and passed, any other sighting shows that it is not that change's own.
    unlabelled = [change for change in reading.changes if not change.label] if confirmed else []
    witnesses = confirmed if kind is Kind.MISTAKE else reading.labelled(flaky=True) + unlabelled
    # Merged code has nobody's own bug. But a breakage that was reverted at once looks like a flake, so without a
    # pass on the same commit it takes a job that is known to flake.
    merged = any(c.latest.trunk or (c.latest.at_base and c.independent) for c in confirmed)
    if merged or voices(witnesses) >= _WITNESSES:
        return None
    for family in {parse_name(change.latest.job).family for change in witnesses if change.latest.trunk}:
        if history.tally(("job", job.repo, family), until, job.change).usually_flaky:
            return None
    if len(witnesses) >= _WITNESSES:
        reason = "The changes that it flaked on are not known to be independent, and may share the bug."
        return Doubt("seen only on related changes", reason)
    return Doubt("seen too seldom", "Too few other changes show that it is a flake.")


def _fails_too_often(reading: Reading, history: History, repo: str, until: float) -> bool:
    """Whether a job's latest runs had it more often than any flake that a team puts up with."""
    never_passed = reading.failures >= max(reading.runs, _RUNS_WITHOUT_A_PASS)
    by_family: dict[str, dict[object, Sighting]] = defaultdict(dict)
    for sighting in reading.sightings:
        label = standing(sighting.labels, until)
        # A PR's flake that was rerun brings its own pass, which says little of the rate. One on trunk counts.
        if sighting.trunk or not (label and label.confirmed) or (never_passed and label.basis == Basis.PASSED_ON_RETRY):
            # One change that keeps failing says nothing of the others.
            once = sighting.time if sighting.trunk else sighting.change
            by_family[parse_name(sighting.job).family].setdefault(once, sighting)
    for own in by_family.values():
        for count, sighting in enumerate(list(own.values())[:_LATEST_FAILURES], 1):
            runs = history.runs(repo, sighting.job)
            if (
                at_least(count, max(runs.before(until) - runs.before(sighting.time), count), HIGHEST_RATE)
                < _BEYOND_DOUBT
            ):
                return True
    return False


def _latest_streaks(
    history: History, job: JobSummary, failure: FailureSummary, sightings: Sequence[Sighting], until: float
) -> Iterator[tuple[str, Streak]]:
    by_family = defaultdict(list)
    for sighting in sightings:
        if sighting.trunk:
            by_family[parse_name(sighting.job).family].append(sighting)
    for family, own in by_family.items():
        trunk = history.trunk(job.repo, family)
        newest = max((trunk.position(sighting.change) for sighting in own), key=lambda at: -1 if at is None else at)
        if newest is not None and (streak := _streak(history, job, family, failure, own, newest, until)):
            yield family, streak


def _streak_at_base(
    history: History, job: JobSummary, failure: FailureSummary, known: Sequence[Sighting], until: float, later: float
) -> Streak | None:
    """Trunk's result at the base counts even if it came after the job's."""
    if job.base_sha == job.sha or (at := history.trunk(job.repo, job.family).position(job.base_sha)) is None:
        return None
    sightings = history.same(job, failure, later) if later > until else known
    return _streak(history, job, job.family, failure, [s for s in sightings if s.trunk], at, later)


def _streak(
    history: History,
    job: JobSummary,
    family: str,
    failure: FailureSummary,
    sightings: Sequence[Sighting],
    at: int,
    until: float,
) -> Streak | None:
    shown = {(sighting.job, sighting.time) for sighting in sightings}
    streak = history.trunk(job.repo, family).streak(at, shown, bool(failure.test), job, until)
    if not streak or len(streak.jobs) == 1:
        return streak
    # A number that varied while it was a flake may be steady in the breakage.
    commits = {own.commit for own in streak.jobs}
    within = [sighting for sighting in sightings if sighting.change in commits]
    return streak if with_same_numbers(parts_of(failure), within, job.change) else None


def _lasts(streak: Streak, history: History, repo: str, until: float) -> bool:
    last = streak.jobs[-1]
    fresh = until - history.clock(repo, "newest", math.inf) <= _STALE
    on_trunk = history.runs(repo, last.name).last_on_trunk(until)
    return not streak.repair and fresh and not is_retired(history, repo, max(on_trunk, last.ended), until)


def _is_steady(streak: Streak, reading: Reading, history: History, repo: str, until: float) -> bool:
    """Whether it is too long for the failure's old rate. One failure is enough for what is not known to flake."""
    if reading.doubt:
        return True
    commits, name = {job.commit for job in streak.jobs}, streak.jobs[-1].name
    own = [s for s in reading.sightings if parse_name(s.job).family == parse_name(name).family]
    before = [s for s in own if s.time < streak.jobs[0].ended and s.change not in commits]
    # A commit may be built more than once.
    builds = [s for s in own if s.change in commits and s.job == name and not _passed_too(s, until)]
    failures = max(len(commits), _count(builds))
    old_rate = rate_of(_count(before), _runs_since(history, repo, before, streak.jobs[0].ended))
    return odds_of_luck(failures, failures, old_rate) < _BY_CHANCE


def _passed_too(sighting: Sighting, until: float) -> bool:
    return bool((label := standing(sighting.labels, until)) and label.confirmed)


def _by_change(sightings: Iterable[Sighting], job: JobSummary, until: float) -> list[Change]:
    by_change: dict[str, list[Sighting]] = {}
    for sighting in sightings:
        by_change.setdefault(sighting.change, []).append(sighting)
    unmerged = {s.commit for own in by_change.values() for s in own if not s.trunk} | {code_of(job.sha)}
    voice, base, changes = job.voice, code_of(job.base_sha), []
    for own in by_change.values():
        stacked = any((s.base and s.base in unmerged) or (base and s.commit == base) for s in own)
        label = standing([label for sighting in own for label in sighting.labels], until)
        changes.append(Change(own[0], label, own[0].trunk or not (stacked or own[0].voice in ("", voice))))
    return changes


def _count(sightings: Iterable[Sighting]) -> int:
    return len({(sighting.job, sighting.time) for sighting in sightings})


def _runs_since(history: History, repo: str, sightings: Sequence[Sighting], until: float) -> int:
    runs = history.runs_of(repo, {sighting.job for sighting in sightings})
    return sum([own.before(until) - own.before(sightings[-1].time) for own in runs])
