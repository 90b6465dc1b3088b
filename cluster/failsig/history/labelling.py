"""Finds which failures were flaky and which were real, without manual work."""

from __future__ import annotations

from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from itertools import chain, pairwise
from operator import attrgetter

from failsig.fingerprints.wording import is_bland
from failsig.history.jobs import DAY, FINISHED, HORIZON_DAYS, FailureSummary, JobSummary, Outcome, is_rerun
from failsig.history.kinds import Kind, kind_of, wording_of
from failsig.history.labels import Basis, Label
from failsig.history.runs import Runs, newest_of
from failsig.records import LabelSource, Verdict

_COMMITS_TO_STAY = 3
"""Even a test that fails one run in five does so on the next two commits of a PR only 4% of the time."""

_IS_FLAKY = {Verdict.FLAKY: True, Verdict.REAL: False}
_STATED = {LabelSource.REVIEWER: Basis.REVIEWER, LabelSource.GIVEN: Basis.GIVEN, LabelSource.DRCI: Basis.DRCI}
# Pairs of runs on one commit grow with the square, and a scheduled job can repeat a commit for months.
_NEAREST_RUNS = 10
_WAIT_FOR_OTHERS = 7 * DAY

Labels = dict[tuple[int, str], list[Label]]
"""By the job's key and the failure's fingerprint, which is empty for a job that has no failure text."""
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


def find_labels(jobs: Sequence[JobSummary], runs_of: Callable[[JobSummary], Runs]) -> Labels:
    """All but the stated ones. `jobs` come oldest first. A failure without a label is not thereby real."""
    failed = [job for job in jobs if job.outcome == Outcome.FAILED]
    unstated = list(filter(lacks_a_label, failed))
    repeated = _groups(jobs, unstated, attrgetter("repo", "shard", "change"))
    of_one_commit = _groups(jobs, failed, attrgetter("repo", "shard", "sha"))
    seen = [*_retried(jobs), *_on_one_commit(of_one_commit, runs_of)]
    stated = ((job, None, label) for job in failed if unstated and (label := stated_label(job, None)))
    flaky_jobs = {(job.repo, job.family) for job, _, label in chain(seen, stated) if label.confirmed}
    labels: Labels = defaultdict(list)
    for job, failure, label in chain(
        seen,
        _stayed(repeated),
        _went_with_next_commit(repeated, jobs if repeated else ()),
        on_trunk(jobs, {(job.repo, job.shard) for job in unstated if job.trunk}),
        across_changes(_sharing_a_line(failed, unstated), runs_of, flaky_jobs),
    ):
        labels[job.key, failure.fingerprint if failure else ""].append(label)
    return dict(labels)


def stated_label(job: JobSummary, failure: FailureSummary | None) -> Label | None:
    """A flaky job is flaky in all its failures. In a real one, a flake may stand beside the cause."""
    if job.label is None or job.outcome != Outcome.FAILED or not _is_stated(job) or failure in job.retried:
        return None
    flaky = _IS_FLAKY[job.label]
    if flaky or failure is None or failure.fingerprint == job.failures[0].fingerprint:
        return Label(_STATED[job.label_source], flaky, job.as_of)
    return None


def lacks_a_label(job: JobSummary) -> bool:
    """What someone has stated outranks the inferred labels, so those are only sought where it is missing."""
    return not _is_stated(job) or (len(job.failures) > 1 and job.label == Verdict.REAL)


def _groups(
    jobs: Iterable[JobSummary], failed: Iterable[JobSummary], key: Callable[[JobSummary], tuple[str, str, str]]
) -> list[list[JobSummary]]:
    """The finished runs that share a key with a failed one, where there are several."""
    groups: dict[tuple[str, str, str], list[JobSummary]] = {key(job): [] for job in failed if job.sha}
    for job in jobs if groups else ():
        if job.outcome in FINISHED and (group := groups.get(key(job))) is not None:
            group.append(job)
    return [group for group in groups.values() if len(group) > 1]


def _sharing_a_line(failed: Iterable[JobSummary], others: Iterable[JobSummary]) -> list[JobSummary]:
    messages = {failure.message for job in others for failure in job.failures}
    return [job for job in failed if any(failure.message in messages for failure in job.failures)] if messages else []


def _is_stated(job: JobSummary) -> bool:
    return job.label in _IS_FLAKY and job.label_source in _STATED


def _retried(jobs: Iterable[JobSummary]) -> Found:
    for job in jobs:
        for failure in job.retried:
            if all(other.test_or_line != failure.test_or_line for other in job.failures):
                whole = any(trial.where == "whole" and trial.failures < trial.runs for trial in job.trials_of(failure))
                yield (
                    job,
                    failure,
                    Label(Basis.PASSED_ON_SAME_COMMIT if whole else Basis.PASSED_ON_RETRY, True, job.as_of),
                )


def _on_one_commit(commits: Iterable[Sequence[JobSummary]], runs_of: Callable[[JobSummary], Runs]) -> Found:
    for commit in commits:
        for at, job in enumerate(commit):
            nearest = commit[max(at - _NEAREST_RUNS, 0) : at + _NEAREST_RUNS] if job.outcome == Outcome.FAILED else ()
            for other in nearest:
                rerun = is_rerun(other, job)
                # Twins of one name in one attempt may be different jobs.
                if rerun or is_rerun(job, other) or (job.workflow and other.workflow not in ("", job.workflow)):
                    yield from _beside(job, other, rerun, runs_of(job))


def _beside(job: JobSummary, other: JobSummary, rerun: bool, runs: Runs) -> Found:
    """What another run of the same commit shows."""
    known_at: float | None = max(job.as_of, other.as_of)
    if other.as_of < job.as_of and not rerun:
        # Code that passed and then fails may have been broken from outside. It is a flake once the job passes again.
        known_at = runs.next_pass(job.as_of)
    for failure in job.failures or [None]:
        if failure and _shows(other, failure):
            if rerun:
                yield job, failure, Label(Basis.FAILED_AGAIN, False, other.as_of)
        elif known_at is not None and _passed_in(other, failure):
            by_rerun = rerun and other.outcome == Outcome.PASSED
            yield (
                job,
                failure,
                Label(Basis.PASSED_ON_RERUN if by_rerun else Basis.PASSED_ON_SAME_COMMIT, True, known_at),
            )


def _shows(job: JobSummary, failure: FailureSummary) -> bool:
    return job.outcome == Outcome.FAILED and any(own.test_or_line == failure.test_or_line for own in job.failures)


def _passed_in(job: JobSummary, failure: FailureSummary | None) -> bool:
    """A job that failed for another reason proves this only if it ran all its tests and each failure was read."""
    if job.outcome == Outcome.PASSED:
        return True
    if not (failure and failure.test and job.failures and all(other.test for other in job.failures)):
        return False
    account = job.account
    return not account or not (
        account.unfinished or account.left_over or (account.failed_tests or 0) > account.picked_tests
    )


def _stayed(changes: Iterable[Sequence[JobSummary]]) -> Found:
    for change in changes:
        streaks: dict[str, list[tuple[JobSummary, FailureSummary]]] = {}
        for job in change:
            failures = job.failures if job.outcome == Outcome.FAILED else ()
            streaks = {f.fingerprint: [*streaks.get(f.fingerprint, ()), (job, f)] for f in failures}
            for streak in streaks.values():
                if len({seen.sha for seen, _ in streak}) >= _COMMITS_TO_STAY:
                    for seen, failure in (
                        streak if len({s.sha for s, _ in streak[:-1]}) < _COMMITS_TO_STAY else streak[-1:]
                    ):
                        yield seen, failure, Label(Basis.STAYED, False, job.as_of)


def _went_with_next_commit(changes: Iterable[Sequence[JobSummary]], jobs: Sequence[JobSummary]) -> Found:
    """A new flake goes away too, so the label waits to see if other changes get it."""
    first_seen, newest = FirstSightings(jobs, others=1), newest_of(job.as_of for job in jobs)
    for job, following in _put_right(changes):
        settled = following.as_of + _WAIT_FOR_OTHERS
        for failure in job.failures:
            elsewhere = first_seen.elsewhere(job, failure)
            if (kind := kind_of(failure)) is Kind.MISTAKE:
                yield job, failure, Label(Basis.WENT_WITH_NEXT_COMMIT, False, following.as_of)
            elif kind in (Kind.ERROR, Kind.REMARK) and settled <= min([newest, *elsewhere]):
                yield job, failure, Label(Basis.WENT_WITH_NEXT_COMMIT, False, settled)


def _put_right(changes: Iterable[Sequence[JobSummary]]) -> Iterator[tuple[JobSummary, JobSummary]]:
    """Each failed run of a PR whose next commit passed, with that pass."""
    for change in changes:
        for job, following in pairwise(change if change[0].pr else ()):
            is_next_commit = following.sha != job.sha and following.time > job.time
            if is_next_commit and (job.outcome, following.outcome) == (Outcome.FAILED, Outcome.PASSED):
                yield job, following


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


def on_trunk(jobs: Iterable[JobSummary], wanted: Container[tuple[str, str]]) -> Found:
    """Of the `wanted` shards."""
    shards = defaultdict(list)
    for job in jobs:
        if job.trunk and job.time and job.outcome in FINISHED and (job.repo, job.shard) in wanted:
            shards[job.repo, job.shard].append(job)
    for shard in shards.values():
        passed_before = False
        streaks: dict[str, list[_Seen]] = {}
        since_pass: dict[str, list[_Seen]] = defaultdict(list)
        for job in shard:
            if passed_before and not since_pass and job.outcome != Outcome.FAILED:
                continue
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
