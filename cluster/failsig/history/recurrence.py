"""Signs from how a failure is spread over time: a flake is scattered among passes, and a breakage comes in a run."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter

from failsig.history.executions import FINISHED, Executions
from failsig.history.marks import Mark, mark_of
from failsig.history.natures import Nature, may_be_a_slip, nature_of
from failsig.history.signs import Found, Label, Sign
from failsig.history.timeline import DAY, Identity, Run, State

HORIZON_DAYS = 90
"""Older sightings are of other code, and prove nothing about today's."""
RUNS_OF_A_BREAKAGE = 4
"""A test that fails one run in five does so three more times in a row less than 1% of the time."""

# A breakage lingers for some days on PRs with an old base, so a flake has to outlast that, on days of its own.
_DAYS_SEEN = 4
_SHORTEST_SPAN = 7 * DAY
_AUTHORS = 3
# Trunk would have shown it with a chance of 95%.
_EXPECTED_ON_TRUNK = 3

_Seen = tuple[Run, Identity]


def voice_of(run: Run) -> str:
    """Equal for changes that may hold the same unmerged code: those of one author, or the commits of one branch."""
    return run.change if run.trunk else run.author or (not run.pr and run.branch) or run.change


class FirstSightings:
    """When each line first came up on its earliest changes: enough of them that `others` are left beside any one."""

    def __init__(self, runs: Iterable[Run], others: int) -> None:
        self._times: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
        for run in runs:
            for failure in run.failures:
                if len(seen := self._times[run.repo, failure.line_id]) <= others:
                    seen.setdefault(run.change, run.as_of)

    def elsewhere(self, run: Run, failure: Identity) -> list[float]:
        return [time for change, time in self._times[run.repo, failure.line_id].items() if change != run.change]


def on_trunk(runs: Iterable[Run]) -> Found:
    shards = defaultdict(list)
    for run in runs:
        if run.trunk and run.time and run.state in FINISHED:
            shards[run.repo, run.shard].append(run)
    for shard in shards.values():
        passed_before = False
        streaks: dict[str, list[_Seen]] = {}
        since_pass: dict[str, list[_Seen]] = defaultdict(list)
        for run in shard:
            failures = [f for f in run.failures if run.state == State.FAILED and nature_of(f) is not Nature.OUTSIDE]
            streaks = {f.line_id: streaks.get(f.line_id, []) for f in failures}
            for failure in failures if (run.attempt or 1) == 1 else ():
                streaks[failure.line_id].append((run, failure))
                yield from _breakage(streaks[failure.line_id])
            if run.state == State.FAILED:
                for failure in run.failures:
                    since_pass[failure.line_id].append((run, failure))
                continue
            for (seen, failure), *others in since_pass.values():
                if passed_before and not others and nature_of(failure) is not Nature.MISTAKE:
                    yield seen, failure, Label(Sign.ALONE_ON_TRUNK, True, max(run.as_of, seen.as_of))
            passed_before = True
            since_pass.clear()


def across_changes(failed: Iterable[Run], executions_of: Callable[[str, str], Executions]) -> Found:
    alike: dict[tuple[str, Mark], list[_Seen]] = defaultdict(list)
    for run in sorted((run for run in failed if run.as_of), key=attrgetter("as_of")):
        for failure in run.failures:
            if nature_of(failure).can_be_evidence:
                alike[run.repo, mark_of(failure)._replace(parameters=0)].append((run, failure))
    for sightings in alike.values():
        if len(sightings) >= _DAYS_SEEN:
            yield from _in_a_run(sightings, executions_of)
            # Trunk has only merged code, so what it shows is nobody's slip.
            if not may_be_a_slip(sightings[0][1]) or any(run.trunk for run, _ in sightings[:_DAYS_SEEN]):
                yield from _scattered(sightings, executions_of)


def _breakage(streak: Sequence[_Seen]) -> Found:
    """Called as a streak grows, it labels each sighting once."""
    if len(streak) >= RUNS_OF_A_BREAKAGE:
        for run, failure in streak if len(streak) == RUNS_OF_A_BREAKAGE else streak[-1:]:
            yield run, failure, Label(Sign.BREAKAGE, False, max(streak[-1][0].as_of, run.as_of))


def _in_a_run(sightings: Sequence[_Seen], executions_of: Callable[[str, str], Executions]) -> Found:
    streaks: dict[str, list[_Seen]] = {}
    for run, failure in sightings if nature_of(sightings[0][1]) is not Nature.OUTSIDE else ():
        executions, streak = executions_of(run.repo, run.shard), streaks.get(run.shard)
        # Where only failed jobs are recorded, a row of them shows nothing.
        if not streak or executions.between(streak[-1][0].as_of, run.as_of) or not executions.passes_until(run.as_of):
            streak = streaks[run.shard] = []
        if not streak or streak[-1][0].change != run.change:
            streak.append((run, failure))
            yield from _breakage(streak)


def _scattered(sightings: Sequence[_Seen], executions_of: Callable[[str, str], Executions]) -> Found:
    days: deque[Run] = deque()
    waiting: list[_Seen] = []
    previous = sightings[0][0]
    for run, failure in sightings:
        executions = executions_of(run.repo, run.shard)
        while days and days[0].as_of < run.as_of - HORIZON_DAYS * DAY:
            days.popleft()
        anew = not days or (run.as_of // DAY > days[-1].as_of // DAY and executions.between(previous.as_of, run.as_of))
        if anew and all(day.change != run.change for day in days):
            days.append(run)
        waiting.append((run, failure))
        if _is_a_flake(days, executions):
            recent = (seen for seen in waiting if seen[0].as_of >= days[0].as_of)
            yield from ((*seen, Label(Sign.RECURS, True, run.as_of)) for seen in recent)
            waiting = []
        previous = run


def _is_a_flake(days: Sequence[Run], executions: Executions) -> bool:
    """`days` has the first sighting of each day."""
    if len(days) < _DAYS_SEEN or days[-1].as_of - days[0].as_of < _SHORTEST_SPAN:
        return False
    start, end = executions.position(days[0].as_of), executions.position(days[-1].as_of)
    trunk_runs = executions.on_trunk(start, end)
    # What authors get wrong is put right before it is merged, while a flake hits trunk as often as any PR.
    spares_trunk = len(days) * trunk_runs >= _EXPECTED_ON_TRUNK * max(end - start - trunk_runs, 1)
    return len(set(map(voice_of, days))) >= _AUTHORS and (not spares_trunk or any(day.trunk for day in days))
