"""Labels from how a failure is spread over time: a flake is scattered among passes, and a breakage comes in a row."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from operator import attrgetter

from failsig.fingerprints.wording import is_bland
from failsig.history.jobs import DAY, FINISHED, HORIZON_DAYS, FailureSummary, JobSummary, Outcome
from failsig.history.kinds import Kind, kind_of, wording_of
from failsig.history.labels import Basis, Label
from failsig.history.runs import Runs

RUNS_OF_A_BREAKAGE = 4
"""A test that fails one run in five does so three more times in a row less than 1% of the time."""

# A breakage lingers for some days on PRs with an old base, so a flake has to outlast that, on days of its own.
_DAYS_SEEN = 4
_SHORTEST_SPAN = 7 * DAY
_AUTHORS = 3
# Trunk would have shown it with a chance of 95%.
_EXPECTED_ON_TRUNK = 3

_Seen = tuple[JobSummary, FailureSummary]
Found = Iterator[tuple[JobSummary, FailureSummary | None, Label]]
"""The failure is None for a job that has no failure text."""


class FirstSightings:
    """When each line first came up on its earliest changes: enough of them that `others` are left beside any one."""

    def __init__(self, jobs: Iterable[JobSummary], others: int) -> None:
        self._times: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        for job in jobs:
            for failure in job.failures:
                if len(seen := self._times[job.repo, failure.line_id]) <= others:
                    seen.setdefault(job.change, job.as_of)

    def elsewhere(self, job: JobSummary, failure: FailureSummary) -> list[float]:
        return [time for change, time in self._times[job.repo, failure.line_id].items() if change != job.change]


def on_trunk(jobs: Iterable[JobSummary]) -> Found:
    shards = defaultdict(list)
    for job in jobs:
        if job.trunk and job.time and job.outcome in FINISHED:
            shards[job.repo, job.shard].append(job)
    for shard in shards.values():
        passed_before = False
        streaks: dict[str, list[_Seen]] = {}
        since_pass: dict[str, list[_Seen]] = defaultdict(list)
        for job in shard:
            failures = [f for f in job.failures if job.outcome == Outcome.FAILED and kind_of(f) is not Kind.OUTSIDE]
            streaks = {f.line_id: streaks.get(f.line_id, []) for f in failures}
            for failure in failures if (job.attempt or 1) == 1 else ():
                streaks[failure.line_id].append((job, failure))
                yield from _breakage(streaks[failure.line_id])
            if job.outcome == Outcome.FAILED:
                for failure in job.failures:
                    since_pass[failure.line_id].append((job, failure))
                continue
            for (seen, failure), *others in since_pass.values():
                if passed_before and not others and wording_of(failure.message, bool(failure.test)).mistake < 0.5:
                    yield seen, failure, Label(Basis.ALONE_ON_TRUNK, True, max(job.as_of, seen.as_of))
            passed_before = True
            since_pass.clear()


def across_changes(
    failed: Iterable[JobSummary], runs_of: Callable[[JobSummary], Runs], flaky_jobs: Container[tuple[str, str]]
) -> Found:
    """`flaky_jobs` are the families that have had a confirmed flake."""
    alike: dict[tuple[str, ...], list[_Seen]] = defaultdict(list)
    for job in sorted((job for job in failed if job.as_of), key=attrgetter("as_of")):
        for failure in job.failures:
            if kind_of(failure).can_be_evidence:
                alike[job.repo, failure.line_id, failure.subject, failure.place].append((job, failure))
    for sightings in alike.values():
        if len(sightings) >= _DAYS_SEEN:
            yield from _in_a_row(sightings, runs_of)
            if not _may_be_a_slip(sightings, flaky_jobs):
                yield from _scattered(sightings, runs_of)


def _may_be_a_slip(sightings: Sequence[_Seen], flaky_jobs: Container[tuple[str, str]]) -> bool:
    """Many authors trip the same check, such as one for a missing migration. Trunk has no slips: it is merged."""
    job, failure = sightings[0]
    wording = wording_of(failure.message, bool(failure.test))
    # Such a check says what to do, while a race trips a bare assertion.
    like_a_race = is_bland(failure.message) and (job.repo, job.family) in flaky_jobs
    return wording.logic + wording.mistake >= 0.5 and not like_a_race and not any(job.trunk for job, _ in sightings)


def _breakage(streak: Sequence[_Seen]) -> Found:
    """Called as a streak grows, it labels each sighting once."""
    if len(streak) >= RUNS_OF_A_BREAKAGE:
        for job, failure in streak if len(streak) == RUNS_OF_A_BREAKAGE else streak[-1:]:
            yield job, failure, Label(Basis.BREAKAGE, False, max(streak[-1][0].as_of, job.as_of))


def _in_a_row(sightings: Sequence[_Seen], runs_of: Callable[[JobSummary], Runs]) -> Found:
    streaks: dict[str, list[_Seen]] = {}
    for job, failure in sightings if kind_of(sightings[0][1]) is not Kind.OUTSIDE else ():
        runs, streak = runs_of(job), streaks.get(job.shard)
        # Where only failed jobs are recorded, a row of them shows nothing.
        if not streak or runs.between(streak[-1][0].as_of, job.as_of) or not bisect_left(runs.passes, job.as_of):
            streak = streaks[job.shard] = []
        if not streak or streak[-1][0].change != job.change:
            streak.append((job, failure))
            yield from _breakage(streak)


def _scattered(sightings: Sequence[_Seen], runs_of: Callable[[JobSummary], Runs]) -> Found:
    days: deque[JobSummary] = deque()
    waiting: list[_Seen] = []
    previous = sightings[0][0]
    for job, failure in sightings:
        runs = runs_of(job)
        while days and days[0].as_of < job.as_of - HORIZON_DAYS * DAY:
            days.popleft()
        anew = not days or (job.as_of // DAY > days[-1].as_of // DAY and runs.between(previous.as_of, job.as_of))
        if anew and all(day.change != job.change for day in days):
            days.append(job)
        waiting.append((job, failure))
        if _is_a_flake(days, runs):
            recent = (seen for seen in waiting if seen[0].as_of >= days[0].as_of)
            yield from ((*seen, Label(Basis.RECURS, True, job.as_of)) for seen in recent)
            waiting = []
        previous = job


def _is_a_flake(days: Sequence[JobSummary], runs: Runs) -> bool:
    """`days` has the first sighting of each day."""
    if len(days) < _DAYS_SEEN or days[-1].as_of - days[0].as_of < _SHORTEST_SPAN:
        return False
    start, end = days[0].as_of, days[-1].as_of
    trunk_runs = runs.on_trunk(start, end)
    # What authors get wrong is put right before it is merged, while a flake hits trunk as often as any PR.
    spares_trunk = len(days) * trunk_runs >= _EXPECTED_ON_TRUNK * max(runs.between(start, end) - trunk_runs, 1)
    voices = {day.voice for day in days} - {""}
    return len(voices) >= _AUTHORS and (not spares_trunk or any(day.trunk for day in days))
