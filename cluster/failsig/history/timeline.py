"""Jobs as the later stages see them: light enough that a million fit in memory."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import IntEnum
from functools import cache
from typing import NamedTuple

from failsig.fingerprints import Fingerprint
from failsig.inputs.job_names import is_listed, parse_name
from failsig.records import Account, Job, LabelSource, Verdict

DAY = 86_400.0


class State(IntEnum):
    OTHER = 0
    """Skipped, or still running."""
    PASSED = 1
    FAILED = 2
    CANCELLED = 3


class Identity(NamedTuple):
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
    """The fingerprint without subject and place, which is all that older stores and model files know."""
    parameters: str = ""

    @property
    def group(self) -> str:
        """The signature, or a stand-in for a failure that has none yet."""
        return self.signature or self.cause


@dataclass(slots=True, eq=False)
class Run:
    """One job. Times are seconds since 1970, and 0 where unknown."""

    key: int
    repo: str
    name: str
    family: str
    shard: str
    state: int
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
    # A stored job has the rest only if something went wrong in it.
    url: str = ""
    author: str = ""
    base_sha: str = ""
    label: Verdict | None = None
    label_source: LabelSource = LabelSource.GIVEN
    failures: tuple[Identity, ...] = ()
    """Likeliest cause first."""
    retried: tuple[Identity, ...] = ()
    """Tests that failed, then passed within this job."""
    branch: str = ""
    conclusion: str = ""
    account: Account | None = None
    changed_files: tuple[str, ...] = ()
    allowed_to_fail: bool = False
    dated_by_tests: bool = False
    """Its time may come from a test report, which the code under test writes."""
    barred: str = ""
    """What in it `never_excuse` lists."""


def identity_of(own: Fingerprint, signature: str | None, generic: bool) -> Identity:
    parts = (own.error_type, own.subject, own.place, own.line_id, own.parameters)
    return Identity(own.id, signature, own.cause, own.test, own.message, generic, generic > own.generic, *parts)


def state_of(job: Job) -> State:
    if job.conclusion == "success":
        return State.PASSED
    return State.FAILED if job.failed else State.CANCELLED if job.cancelled else State.OTHER


def seconds(moment: datetime | None) -> float:
    return moment.timestamp() if moment else 0.0


def moment(seconds: float) -> datetime | None:
    return datetime.fromtimestamp(seconds, UTC) if seconds else None


def change_of(pr: int | None, sha: str, job_id: object) -> str:
    return f"#{pr}" if pr else sha or f"job {job_id}"


def is_trunk(branch: str, repo: str, head_repo: str, pr: int | None, trunk_branches: Collection[str]) -> bool:
    """A PR from a fork's `main` is not trunk, also where the record does not name the fork."""
    return branch in trunk_branches and (head_repo.lower() == repo.lower() if head_repo and repo else not pr)


def telling(failures: Collection[Identity]) -> tuple[Identity, ...]:
    """Without the project's own wrapper lines, if anything else is left."""
    return tuple(failure for failure in failures if not failure.learned_generic) or tuple(failures)


def without_follow_on_jobs(runs: Sequence[Run], listed: Collection[str]) -> Sequence[Run]:
    """They pass and fail with the jobs that they report on, and so prove nothing."""
    follows = cache(lambda name: is_listed(name, listed))
    return [run for run in runs if not follows(run.name)] if listed else runs


def run_of(job: Job, key: int, trunk_branches: Collection[str]) -> Run:
    """Without its label and its failures."""
    trunk = is_trunk(job.head_branch, job.repo, job.head_repo, job.pr_number, trunk_branches)
    pr = None if trunk else job.pr_number
    return Run(
        key,
        job.repo,
        job.name,
        *parse_name(job.name),
        state=state_of(job),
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
        url=job.html_url,
        author=job.author_hash,
        base_sha=job.base_sha,
        branch=job.head_branch,
        conclusion=job.conclusion,
        account=job.account,
        changed_files=job.changed_files,
        allowed_to_fail=job.allowed_to_fail,
    )
