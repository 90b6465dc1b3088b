"""The safety rules: what history must show before a flake stops blocking. No classifier overrules them."""

from __future__ import annotations

import math
from typing import NamedTuple

from failsig.history.evidence import Change, Evidence
from failsig.history.labels import COMMITS_TO_STAY
from failsig.history.natures import Nature
from failsig.history.recurrence import HORIZON_DAYS, RUNS_OF_A_BREAKAGE
from failsig.history.signs import Sign

_CHANGES_IN_AN_OUTAGE = 3
_WITNESSES = 2
_JOBS_AT_ONCE = 3
_BY_CHANCE = 0.05
_BEYOND_DOUBT = 0.01
# A short history shows rates that no tolerated flake has, and those would excuse any number of repeats.
_HIGHEST_RATE = 0.2


class Doubt(NamedTuple):
    obstacle: str
    """A fixed phrase, by which `evaluate` counts the jobs that block."""
    reason: str


def doubt_about(evidence: Evidence) -> Doubt | None:
    """Why its history does not prove it a flake, or None if it does."""
    return next(filter(None, (question(evidence) for question in _QUESTIONS)), None)


def could_clear(evidence: Evidence) -> bool:
    return not (doubt_about(evidence) or evidence.here.failed_again or fails_more_here(evidence) or evidence.touched)


def outage(evidence: Evidence) -> list[Change]:
    """The unrelated changes that have this outside fault right now, if there are several."""
    now = [change for change in evidence.just_now if not _is_stated_real(change)]
    return now if _voices(now) >= _CHANGES_IN_AN_OUTAGE else []


def is_widespread(evidence: Evidence, siblings: int) -> bool:
    """Whether more jobs of its commit have it than a flake hits at once, and than it ever did."""
    jobs = siblings + 1
    return evidence.nature is not Nature.OUTSIDE and jobs >= _JOBS_AT_ONCE and jobs > evidence.most_on_one_commit > 0


def fails_more_here(evidence: Evidence) -> bool:
    """Whether the change's earlier commits had it too often for it to be cleared."""
    return _chance_of_repeats(evidence, _HIGHEST_RATE) < _BY_CHANCE


def is_the_changes_own(evidence: Evidence) -> bool:
    """Whether they had it so often that the change is to blame, which takes more."""
    return evidence.here.commits + 1 >= COMMITS_TO_STAY and _chance_of_repeats(evidence, 1.0) < _BEYOND_DOUBT


def _chance_of_repeats(evidence: Evidence, highest_rate: float) -> float:
    commits, runs, _ = evidence.here
    runs_elsewhere = evidence.runs_since_first if evidence.changes else evidence.runs
    rate = min((len(evidence.changes) + 0.5) / (runs_elsewhere + 10), highest_rate)
    return 1 - sum(math.comb(runs, k) * rate**k * (1 - rate) ** (runs - k) for k in range(commits))


def _is_no_evidence(evidence: Evidence) -> Doubt | None:
    if evidence.nature.can_be_evidence or (evidence.nature is Nature.MISTAKE and evidence.in_test):
        return None
    return Doubt(
        "its line cannot be evidence",
        "Its line names no test, error type or outside fault, so earlier sightings may have had other causes: "
        "rerun the job, or label the failure.",
    )


def _is_unseen(evidence: Evidence) -> Doubt | None:
    if evidence.fixed:
        return Doubt("it had been fixed", "It had stopped failing and counted as fixed, so it is new: rerun the job.")
    reason = f"No other change had this very failure in {HORIZON_DAYS} days, so it blocks until a rerun passes."
    return None if evidence.changes else Doubt("not seen before", reason)


def _lacks_witnesses(evidence: Evidence) -> Doubt | None:
    witnesses = _witnesses(evidence)
    # Trunk holds only merged code, so a flake there is nobody's own bug. But a breakage that was reverted at once
    # looks like one, so without a pass on the same commit it takes a job that is known to flake.
    on_trunk = witnesses if evidence.job.usually_flaky else evidence.confirmed
    if any(change.latest.trunk for change in on_trunk) or _voices(witnesses) >= _WITNESSES:
        return None
    if len(witnesses) >= _WITNESSES:
        reason = "The changes that it flaked on share an author or a base, and may share the bug: rerun the job."
        return Doubt("seen only on related changes", reason)
    return Doubt("seen too seldom", "Too few other changes show that it is a flake, so it blocks until a rerun passes.")


def _outlasted_its_retries(evidence: Evidence) -> Doubt | None:
    """A test that has always passed on retry, and now fails each one, fails more often here than it did there."""
    if not evidence.failed_every_retry:
        return None
    lasted = [change for change in evidence.changes if not change.label or change.label.sign != Sign.PASSED_ON_RETRY]
    if not _lacks_witnesses(evidence._replace(changes=lasted)):
        return None
    reason = "Elsewhere it passed on retry, and here it failed every attempt: check the change, or rerun the job."
    return Doubt("it failed every retry", reason)


def _was_often_real(evidence: Evidence) -> Doubt | None:
    if len(evidence.labelled(flaky=True)) > len(evidence.labelled(flaky=False)):
        return None
    return Doubt("it was often real", "It was real on as many changes as it was flaky, so it blocks: rerun the job.")


def _comes_in_a_run(evidence: Evidence) -> Doubt | None:
    if evidence.in_a_row + 1 < RUNS_OF_A_BREAKAGE or evidence.nature is Nature.OUTSIDE:
        return None
    reason = f"The job's last {evidence.in_a_row} runs all had it, which looks like a breakage: check trunk."
    return Doubt("it looks like a breakage", reason)


def _witnesses(evidence: Evidence) -> list[Change]:
    if evidence.nature is Nature.MISTAKE:
        return evidence.confirmed
    # Once the same code has both failed and passed, any other sighting shows that it is not that change's own.
    unlabelled = [change for change in evidence.changes if not change.label]
    return evidence.labelled(flaky=True) + (unlabelled if evidence.confirmed else [])


def _voices(changes: list[Change]) -> int:
    return len({change.latest.voice or change.latest.change for change in changes if change.independent})


def _is_stated_real(change: Change) -> bool:
    return bool(change.label and change.label[:2] in ((Sign.REVIEWER, False), (Sign.GIVEN, False)))


_QUESTIONS = (_is_no_evidence, _is_unseen, _lacks_witnesses, _outlasted_its_retries, _was_often_real, _comes_in_a_run)
