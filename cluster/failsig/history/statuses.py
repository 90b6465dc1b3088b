"""The states of tests, of signatures and of trunk, put together from the readings of their failures."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from functools import cached_property, lru_cache
from typing import NamedTuple

from failsig.fingerprints import SEVERAL_PARAMETERS
from failsig.history.chance import last_fix
from failsig.history.index import JobIndex
from failsig.history.jobs import DAY, FINISHED, HORIZON_DAYS, FailureSummary, JobSummary, Outcome
from failsig.history.kinds import Kind, kind_of
from failsig.history.lookup import History
from failsig.history.reviews import verdict_on
from failsig.history.sameness import Sighting
from failsig.history.states import Reading, is_retired, read
from failsig.inputs.job_names import is_marked_unstable
from failsig.records import Standing, Verdict
from failsig.settings import Settings
from failsig.signatures.corrections import Review
from failsig.support.plurals import counted

Hit = tuple[JobSummary, FailureSummary]
Hits = Sequence[Hit]
"""The failures of one test or one signature, oldest first."""
_BACK_FOR = 30 * DAY
# On fewer changes, one mistake that several branches share would explain it as well.
_SUSPICIOUS_CHANGES = 3


class Status(NamedTuple):
    state: Standing
    reason: str
    returned: float = 0.0
    """When it failed again after its last fix. 0 if it did not."""
    flaky_tests: tuple[str, ...] = ()
    """Of a test, the names with parameters under which the gate would clear it."""


class Breakage(NamedTuple):
    """One failure of one job on trunk, from the commit that brought it to the one that ended it."""

    failure: FailureSummary | None
    jobs: Sequence[JobSummary]
    """One that had it for each commit, oldest first."""
    last_good: str
    repair: JobSummary | None
    flaky: bool
    """It makes trunk red, but as a flake does."""


class Statuses:
    def __init__(self, index: JobIndex, history: History, reviews: Mapping[str, Review], settings: Settings) -> None:
        self._index, self._history, self._reviews, self._settings = index, history, reviews, settings
        self._standing = lru_cache(maxsize=10_000)(self._read)

    def newest(self, repo: str) -> float:
        return self._history.clock(repo, "newest", math.inf)

    def status(self, repo: str, hits: Hits, now: float | None = None, *, of_test: bool = False) -> Status:
        """A full disk or an import error fails whichever test is running, so with `of_test` those are left out."""
        until = (self.newest(repo) if now is None else now) + 1
        hits = [hit for hit in hits if hit[0].as_of < until and not (of_test and self._is_not_its_own(hit, until))]
        lately = [hit for hit in hits if hit[0].as_of >= until - HORIZON_DAYS * DAY]
        states = self._by_state(lately, until, every_flake=of_test)
        fixed, returned = self._course(repo, hits, until)
        changes = len({job.change for job, _ in lately if job.as_of >= returned})
        failed = (
            f"It failed on {counted(changes, 'change')} {'since its fix' if returned else f'in {HORIZON_DAYS} days'}"
        )
        if states[Standing.BROKEN]:
            return Status(Standing.BROKEN, "It fails on trunk now, and not as a known flake does.", returned)
        if flakes := states[Standing.FLAKY]:
            reason = f"{failed}, and reruns, trunk or labels show that it is a flake."
            return Status(Standing.FLAKY, reason, returned, tuple(sorted(set(filter(None, map(_exact_name, flakes))))))
        if fixed or (states[Standing.FIXED] and not states[Standing.SUSPECT] and not returned):
            return Status(Standing.FIXED, "It has passed more often since its last failure than its old rate allows.")
        if returned >= max(until - _BACK_FOR, 1):
            return Status(Standing.SUSPECT, "It was fixed and has failed again, so that failure blocks.", returned)
        unexplained = {job.change for job, failure in lately if job.trunk or not self._index.label_of(job, failure)}
        undated = {job.change for job, _ in hits if not job.as_of}
        if states[Standing.SUSPECT] or len(unexplained) >= _SUSPICIOUS_CHANGES or len(undated) > 1:
            failed = failed if changes else f"It failed on {len(undated)} changes at unknown times"
            return Status(Standing.SUSPECT, f"{failed}, but is not shown to be a flake.", returned)
        if not lately and not undated:
            return Status(Standing.HEALTHY, f"It has had no failure of its own for {HORIZON_DAYS} days.")
        return Status(Standing.HEALTHY, "Its failures look like those of the changes that had them.")

    def was_fixed_since(self, repo: str, hits: Hits, time: float) -> bool:
        return self._course(repo, hits, self.newest(repo) + 1)[0] and not self._course(repo, hits, time + 1)[0]

    def passes(self, repo: str, hits: Hits, start: float = 0.0, end: float = math.inf) -> int:
        """Without the passed jobs that had it and passed only on retry."""
        before = self._history.passes(repo, {job.name for job, _ in hits}, "")
        named = [self._history.passes(repo, {job.name for job, _ in hits}, name) for name in _one_test(hits)]
        passes = max(own(end) - own(start) for own in named or [before])
        retried = {job for job, _ in hits if job.outcome == Outcome.PASSED and start <= job.as_of < end}
        return max(passes - sum(not (named and job.names_passes) for job in retried), 0)

    def runs(self, repo: str, hits: Hits, start: float = 0.0, end: float = math.inf) -> int | None:
        """Those in which it could have failed. None where no pass of its jobs is stored."""
        runs = self._history.runs_of(repo, {job.name for job, _ in hits})
        if not any(own.passes for own in runs):
            return None
        failures = len({job for job, _ in hits if start <= job.as_of < end})
        if _one_test(hits) and any(job.names_passes for job, _ in hits):
            # Named passes are counted by the day.
            return failures + self.passes(repo, hits, start // DAY * DAY, end)
        return max(sum(own.before(end) - own.before(start) for own in runs), failures)

    def latest_on_trunk(self, repo: str) -> JobSummary | None:
        last = (jobs[-1] for (own, _), jobs in self._on_trunk.items() if own == repo)
        return max(last, key=lambda job: job.time, default=None)

    def breakages(self, repo: str, since: float, fewest_commits: int = 1) -> list[Breakage]:
        """Those that last, and those that ended after `since`. Jobs that may fail or are retired have none."""
        until, found = self.newest(repo) + 1, []
        for (own, _), jobs in self._on_trunk.items():
            if own == repo and not is_marked_unstable(jobs[-1].name, self._settings.unstable_jobs):
                retired = is_retired(self._history, repo, jobs[-1].as_of, until)
                breakages = self._breakages_of(jobs, since, until, fewest_commits)
                found += [one for one in breakages if (one.repair.as_of >= since if one.repair else not retired)]
        return found

    def _breakages_of(self, jobs: Sequence[JobSummary], since: float, until: float, fewest: int) -> Iterator[Breakage]:
        trunk = self._history.trunk(jobs[0].repo, jobs[0].family)
        unsettled = trunk.commits_after_last_pass(since)
        jobs = [job for job in jobs if job.change in unsettled]
        by_end = {(job.name, job.as_of): job for job in jobs}
        shown: dict[str, dict[tuple[str, float], tuple[JobSummary, FailureSummary | None]]] = defaultdict(dict)
        for job in jobs:
            if job.outcome == Outcome.FAILED and not job.allowed_to_fail:
                causes: list[FailureSummary | None] = [own for own in job.failures if not own.generic]
                for failure in causes or [None]:
                    shown[failure.fingerprint if failure else ""][job.name, job.as_of] = job, failure
        for hits in (hits for hits in shown.values() if len(hits) >= fewest):
            covered: set[str] = set()
            for job, failure in reversed(hits.values()):
                if job.change in covered or (at := trunk.position(job.change)) is None:
                    continue
                if streak := trunk.streak(at, hits, bool(failure and failure.test), as_new_change(job), until):
                    covered.update(own.commit for own in streak.jobs)
                    repair = by_end.get((streak.repair.name, streak.repair.ended)) if streak.repair else None
                    if repair and repair.as_of < since:
                        break
                    if len(failed := [by_end[own.name, own.ended] for own in streak.jobs]) >= fewest:
                        flaky = self._was_a_flake(job, failure, failed[-1] if repair else None, until)
                        yield Breakage(failure, failed, streak.last_good, repair, flaky)

    def _was_a_flake(
        self, job: JobSummary, failure: FailureSummary | None, last: JobSummary | None, until: float
    ) -> bool:
        """As labels have shown it since, or as the gate saw it while it lasted. `last` had it before its repair."""
        if last and (label := self._index.label_of(job, failure)) and label.confirmed:
            return True
        when = min(until, last.as_of + 1) if last else until
        return failure is not None and self._state(job, failure, when) == Standing.FLAKY

    @cached_property
    def _on_trunk(self) -> dict[tuple[str, str], list[JobSummary]]:
        families = defaultdict(list)
        for job in self._index.jobs:
            if job.trunk and job.time and job.outcome in FINISHED:
                families[job.repo, job.family].append(job)
        return dict(families)

    def _is_not_its_own(self, hit: Hit, until: float) -> bool:
        """What keeps trunk red is shown whatever it is."""
        return kind_of(hit[1]) is not Kind.ERROR and not (hit[0].trunk and self._state(*hit, until) == Standing.BROKEN)

    def _by_state(self, hits: Hits, until: float, every_flake: bool) -> dict[Standing, list[FailureSummary]]:
        """Reads only as many as can decide the worst state, since one signature can have thousands of fingerprints."""
        latest: dict[str, dict[tuple[str, ...], Hit]] = defaultdict(dict)
        for hit in hits:
            latest[hit[1].fingerprint][hit[1].numbers] = hit
        on_trunk = {failure.fingerprint for job, failure in hits if job.trunk}
        states: dict[Standing, list[FailureSummary]] = defaultdict(list)
        for fingerprint, _ in Counter([failure.fingerprint for _, failure in hits]).most_common():
            if every_flake or fingerprint in on_trunk or Standing.FLAKY not in states:
                # A failure whose numbers vary is read once, and not for each of their values.
                covered: set[tuple[str, float]] = set()
                for job, failure in reversed(latest[fingerprint].values()):
                    if (job.name, job.as_of) not in covered:
                        state, alike = self._standing(job, failure, until)
                        states[state].append(failure)
                        covered.update([(sighting.job, sighting.time) for sighting in alike])
        return states

    def _state(self, job: JobSummary, failure: FailureSummary, until: float) -> Standing:
        return self._standing(job, failure, until)[0]

    def _read(self, job: JobSummary, failure: FailureSummary, until: float) -> tuple[Standing, Sequence[Sighting]]:
        """Its state, and the sightings that it rests on."""
        reading = Reading() if failure.generic else read(self._history, as_new_change(job), failure, until, until)
        return self._as_reviewed(failure, reading, until), [*reading.sightings, *reading.before_fix]

    def _as_reviewed(self, failure: FailureSummary, reading: Reading, until: float) -> Standing:
        if not self._reviews:
            return reading.state
        day = date(1970, 1, 1) + timedelta(seconds=until - 1)
        state, review = reading.state, verdict_on(failure, reading.sightings, self._reviews, day)
        if not review or (state == Standing.BROKEN and review.verdict != Verdict.FLAKY):
            return state
        if review.verdict == Verdict.FLAKY:
            return Standing.FLAKY
        return Standing.SUSPECT if state == Standing.FLAKY else state

    def _course(self, repo: str, hits: Hits, until: float) -> tuple[bool, float]:
        """Whether all its failures together count as fixed, and else when they last came back after a fix."""
        times = sorted({job.change: job.as_of for job, _ in hits if job.as_of}.values())
        passes = self._history.passes(repo, {job.name for job, _ in hits}, next(iter(_one_test(hits)), ""))
        if not (spent := last_fix(times, passes, until)):
            return False, 0.0
        # A test that only ever caught a change's mistake had nothing to be fixed.
        earlier = [(job, self._index.label_of(job, failure)) for job, failure in hits if job.as_of <= times[spent - 1]]
        if not any(job.trunk or (label and label.flaky) for job, label in earlier):
            return False, 0.0
        return spent == len(times), next((job.as_of for job, _ in hits if job.as_of > times[spent - 1]), 0.0)


def as_new_change(job: JobSummary) -> JobSummary:
    """The same job on a pull request that is related to no other."""
    where = job.key, job.repo, job.name, job.family, job.shard, job.outcome, job.time, job.ended, job.as_of
    return JobSummary(*where, "new", job.pr, "#new", 1, False, "", job.id, "", author="new", account=job.account)


def _exact_name(failure: FailureSummary) -> str:
    """Empty where it is not known which parameters failed. One that was drawn by chance stands for any."""
    if kind_of(failure) is not Kind.ERROR or failure.test.endswith(SEVERAL_PARAMETERS):
        return ""
    return failure.test + ("" if "<id>" in failure.parameters else failure.parameters)


def _one_test(hits: Hits) -> list[str]:
    """The names with parameters of the one test that they are all in, the latest first. None if they are not."""
    if len({failure.test for _, failure in hits}) != 1 or not hits[0][1].test:
        return []
    return list(dict.fromkeys(failure.test + failure.parameters for _, failure in reversed(hits)))
