"""Jobs and failures as history keeps them: light enough that a million fit in memory."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from failsig.fingerprints import Fingerprint
from failsig.fingerprints.masks import mask_test, parameters_of
from failsig.inputs.job_failures import message_of
from failsig.inputs.job_names import parse_name
from failsig.logs import details_of
from failsig.records import Account, Failure, Job, LabelSource, Trial, Verdict

DAY = 86_400.0
HORIZON_DAYS = 90
"""Older sightings are of other code, and prove nothing about today's."""

# A line number moves with the code around it, a date with the day, and digits among letters are part of a name.
_NUMBER = re.compile(
    r"\.[A-Za-z]\w{0,4}(?::\[?|\(|: line )\d+(?:[:,]\d+)?|\d{4}-\d\d-\d\d|\d\d:\d\d:[\d.,]+"
    r"|(?<!\w)(0x[\da-fA-F]{1,8}|-?v?\d+(?:\.\d+)*(?:e[-+]\d+)?(?: ?[mnuµ]?s\b|[kKMGT]i?B|[LfF])?)(?!\w)"
)
_MOST_NUMBERS = 16
_LONGEST_MESSAGE = 600


class Outcome(IntEnum):
    OTHER = 0
    """Skipped, or still running."""
    PASSED = 1
    FAILED = 2
    CANCELLED = 3


FINISHED = (Outcome.PASSED, Outcome.FAILED)


class FailureSummary(NamedTuple):
    """A fingerprint and where it belongs. `test` and `message` are masked."""

    fingerprint: str
    signature: str | None
    cause: str
    test: str
    message: str
    generic: bool
    learned_generic: bool = False
    """Generic by this project's history, not by the shipped list."""
    error_type: str = ""
    subject: str = ""
    place: str = ""
    line_id: str = ""
    """The fingerprint of its test and message alone."""
    parameters: str = ""
    kind: int = 0
    """The value of its `Kind`, where the store has worked that out."""
    numbers: tuple[str, ...] = ()
    """Those that the masks took out of its message, and then the `details_of` a test's report."""
    attempts: int = 1

    @property
    def group(self) -> str:
        """The signature, or a stand-in for a failure that has none yet."""
        return self.signature or self.cause

    @property
    def test_or_line(self) -> str:
        """Equal for two failures of one test, whatever their errors."""
        return self.test or self.line_id


@dataclass(slots=True, eq=False)
class JobSummary:
    """Times are seconds since 1970, and 0 where unknown."""

    key: int
    repo: str
    name: str
    family: str
    shard: str
    outcome: int
    time: float
    ended: float
    as_of: float
    """When its result was there to see: its end, else its start."""
    sha: str
    pr: int | None
    change: str
    attempt: int | None
    trunk: bool
    runner: str
    id: str
    workflow: str
    """The workflow run that it belongs to."""
    names_passes: bool = False
    """Its report or runner named the tests that passed, so its own pass says nothing of the others."""
    # A stored job has the rest only if something went wrong in it.
    url: str = ""
    author: str = ""
    base_sha: str = ""
    label: Verdict | None = None
    label_source: LabelSource = LabelSource.GIVEN
    failures: tuple[FailureSummary, ...] = ()
    """Likeliest cause first."""
    retried: tuple[FailureSummary, ...] = ()
    """Tests that failed, then passed within this job."""
    branch: str = ""
    conclusion: str = ""
    account: Account | None = None
    changed_files: tuple[str, ...] = ()
    allowed_to_fail: bool = False
    trials: tuple[Trial, ...] = ()
    let_through: bool = False
    dated_by_tests: bool = False
    """Its time may come from a test report, which the code under test writes."""
    barred: str = ""
    """What in it `never_excuse` lists."""

    @property
    def voice(self) -> str:
        """Equal for changes that may hold the same unmerged code. Empty where the change is not known."""
        return self.change if self.trunk else self.author or (self.change if self.pr else self.branch)

    def trials_of(self, failure: FailureSummary) -> list[Trial]:
        return [trial for trial in self.trials if name_with_parameters(trial.test) == failure.test + failure.parameters]

    def attempts_of(self, failure: FailureSummary) -> int:
        """A runner that retries has tried each standing test at least twice, even where its log does not count."""
        retried = failure.test and self.account and self.account.tests_retried and failure not in self.retried
        return max(failure.attempts, 2 if retried else 1)


def summary_of_job(job: Job, key: int, trunk_branches: Collection[str]) -> JobSummary:
    """Without its label and its failures."""
    trunk = is_trunk(job.head_branch, job.repo, job.head_repo, job.pr_number, trunk_branches)
    pr = None if trunk else job.pr_number
    return JobSummary(
        key,
        job.repo,
        job.name,
        *parse_name(job.name),
        outcome=outcome_of(job),
        time=seconds(job.time or job.completed_at),
        ended=seconds(job.completed_at),
        as_of=max(seconds(job.time), seconds(job.completed_at)),
        sha=job.head_sha,
        pr=pr,
        change=change_of(pr, job.head_sha, job.id),
        attempt=job.run_attempt,
        trunk=trunk,
        runner=job.runner_name,
        id=str(job.id),
        workflow=str(job.workflow_id or ""),
        names_passes=bool(job.passed_test_names),
        url=job.html_url,
        author=job.author_hash,
        base_sha=job.base_sha,
        branch=job.head_branch,
        conclusion=job.conclusion,
        account=job.account,
        changed_files=job.changed_files,
        allowed_to_fail=job.allowed_to_fail,
        trials=job.trials,
    )


def summary_of_failure(own: Fingerprint, signature: str | None, generic: bool) -> FailureSummary:
    """Without what `with_details` adds."""
    parts = (own.error_type, own.subject, own.place, own.line_id, own.parameters)
    return FailureSummary(own.id, signature, own.cause, own.test, own.message, generic, generic > own.generic, *parts)


def with_details(summary: FailureSummary, failure: Failure) -> FailureSummary:
    """With what differs between two failures of one fingerprint."""
    return summary._replace(numbers=numbers_of(failure), attempts=failure.attempts)


def numbers_of(failure: Failure) -> tuple[str, ...]:
    """The store keeps these, so a change here needs a migration."""
    message = message_of(failure)
    numbers = tuple(filter(None, _NUMBER.findall(message[:_LONGEST_MESSAGE])))[:_MOST_NUMBERS]
    return numbers + details_of(message, failure.tail) if failure.test and failure.tail else numbers


@lru_cache(maxsize=100_000)
def name_with_parameters(test: str) -> str:
    """A runner's name for a test, as the failures of that test have it."""
    return mask_test(test) + parameters_of(test)


def outcome_of(job: Job) -> Outcome:
    if job.conclusion == "success":
        return Outcome.PASSED
    return Outcome.FAILED if job.failed else Outcome.CANCELLED if job.cancelled else Outcome.OTHER


def seconds(moment: datetime | None) -> float:
    return moment.timestamp() if moment else 0.0


def moment(seconds: float) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None


def change_of(pr: int | None, sha: str, job_id: object) -> str:
    return f"#{pr}" if pr else sha or f"job {job_id}"


def is_trunk(branch: str, repo: str, head_repo: str, pr: int | None, trunk_branches: Collection[str]) -> bool:
    """A PR from a fork's `main` is not trunk, also where the record does not name the fork."""
    return branch in trunk_branches and (head_repo.lower() == repo.lower() if head_repo and repo else not pr)


def is_rerun(later: JobSummary, first: JobSummary) -> bool:
    """Of two runs of one shard. Jobs of the same name that ran side by side are not each other's reruns."""
    if later.sha != first.sha or not first.sha:
        return False
    if later.attempt or first.attempt:
        # A push and a PR can each run the same job on one commit, and count their attempts apart.
        if later.workflow and first.workflow and later.workflow != first.workflow:
            return False
        return (later.attempt or 1) > (first.attempt or 1) and (later.time >= first.time or not later.time)
    return bool(first.time) and later.time > first.as_of


def telling(failures: Collection[FailureSummary]) -> tuple[FailureSummary, ...]:
    """Without the project's own wrapper lines, if anything else is left."""
    return tuple(failure for failure in failures if not failure.learned_generic) or tuple(failures)
