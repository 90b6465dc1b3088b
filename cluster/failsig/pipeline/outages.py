"""Finds the other changes that an outside fault is hitting right now, which no nightly model has seen."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from failsig.history.jobs import summary_of_failure
from failsig.history.kinds import Kind, kind_of
from failsig.inputs.job_failures import fingerprint
from failsig.providers.interface import CommitRuns
from failsig.providers.transport import BudgetSpentError, RemoteError
from failsig.records import Job, Scores
from failsig.verdicts.failures import OUTAGE_HOURS

# A few more than the gate asks for, since some may share an author.
_MOST_CHANGES = 5


def jobs_hit_alike(commit: CommitRuns, scores: Scores) -> list[Job]:
    """Asks only if such a fault blocks the commit, and only while most of the newest failed changes have it too."""
    hit = [one.job for one in scores.jobs if one.blocking and _outside_faults([one.job])]
    if not hit:
        return []
    own, since = _outside_faults(hit), min(job.time or datetime.now(UTC) for job in hit) - timedelta(hours=OUTAGE_HOURS)
    found: list[Job] = []
    alike = unlike = 0
    try:
        for jobs in commit.other_failed_changes(hit, since):
            if own & _outside_faults(jobs):
                found, alike = found + jobs, alike + 1
            else:
                unlike += 1
            if unlike > alike or alike == _MOST_CHANGES:
                break
    except (BudgetSpentError, RemoteError):
        # Without them the job blocks, which is safe.
        pass
    return found


def _outside_faults(jobs: Iterable[Job]) -> set[str]:
    prints = (fingerprint(failure) for job in jobs for failure in job.failures)
    return {own.message for own in prints if kind_of(summary_of_failure(own, None, own.generic)) is Kind.OUTSIDE}
