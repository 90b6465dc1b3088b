"""The records that pass between the stages."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any

FAILED_CONCLUSIONS = frozenset({"failure", "timed_out", "startup_failure", "action_required", "stale"})


class Verdict(StrEnum):
    FLAKY = "FLAKY"
    BROKEN_TRUNK = "BROKEN_TRUNK"
    UNSTABLE = "UNSTABLE"
    REAL = "REAL"
    UNSURE = "UNSURE"

    @property
    def excused(self) -> bool:
        return self not in (Verdict.REAL, Verdict.UNSURE)


class Standing(StrEnum):
    """The state of a test, a signature or a failure, by its repository's history."""

    FLAKY = "flaky"
    BROKEN = "broken"
    FIXED = "fixed"
    HEALTHY = "healthy"
    SUSPECT = "suspect"
    """It fails, and is shown to be neither flaky, nor broken, nor one change's own doing."""


class LabelSource(StrEnum):
    """Who says so. failsig never learns from its own output."""

    REVIEWER = "reviewer"
    GIVEN = "given"
    DRCI = "drci"
    FAILSIG = "failsig"


@dataclass(frozen=True, slots=True)
class Failure:
    """One thing that went wrong in a job."""

    text: str
    """One line for people to read. It may repeat the test's name."""
    message: str = ""
    """The error alone, error type included, without the test's name. Empty if only the test is known."""
    test: str = ""
    error_type: str = ""
    line_number: int | None = None
    """Starts at 1 and counts LF only."""
    tail: str = ""
    """The lines that explain it, through the first frame of the project's own code."""
    passed_on_retry: bool = False
    subject: str = ""
    """What it is about: a host, a package, a symbol, a locator, or the two sides of a data race."""
    place: str = ""
    """The first frames of the project's own code, by function and file, without line numbers."""
    attempts: int = 1
    """How often it failed in this job, which is more than once where the runner tried it again."""


@dataclass(frozen=True, slots=True)
class Account:
    """What a log or a test report says of its own run. The gate holds the picked failures against it."""

    failed_tests: int | None = None
    """The runner's own tally, without the tests that passed on retry."""
    picked_tests: int = 0
    """How many of them were found, counted as the tally counts."""
    unfinished: str = ""
    """Why the tests did not run to their end, as a clause. Empty if nothing says so."""
    tests_ran: bool = False
    """A test runner reached its closing tally."""
    failed_steps: tuple[str, ...] = ()
    left_over: tuple[str, ...] = ()
    """What went wrong and is not among the failures, each as a clause."""
    passed_tests: int | None = None
    """The runner's count, without skipped tests."""
    tests_retried: bool = False
    """The runner tried failed tests again, so those that still stand as failed have failed every attempt."""
    commands: tuple[str, ...] = ()
    """The steps and commands that began, in order, with what varies from run to run masked."""


@dataclass(frozen=True, slots=True)
class Trial:
    """How one test fared when failsig ran it again."""

    test: str
    where: str
    """`alone` or in the `whole` command, both on the job's commit, or at the change's `base`."""
    runs: int
    failures: int


@dataclass(frozen=True, slots=True)
class Job:
    """One run of one CI job. Text that is not known is empty; times are timezone-aware."""

    id: int | str
    name: str
    repo: str = ""
    job_name: str = ""
    conclusion: str = ""
    """In GitHub's words: success, failure, cancelled, timed_out, skipped and so on."""
    time: datetime | None = None
    completed_at: datetime | None = None
    head_sha: str = ""
    head_branch: str = ""
    head_repo: str = ""
    base_sha: str = ""
    pr_number: int | None = None
    workflow_id: int | str | None = None
    """The run that the job belongs to."""
    run_attempt: int | None = None
    runner_name: str = ""
    html_url: str = ""
    log_url: str = ""
    step: str = ""
    author_email: str = ""
    """Never stored: the store keeps `author_hash`."""
    author_hash: str = ""
    failure_lines: tuple[str, ...] = ()
    failure_captures: tuple[str, ...] = ()
    failure_context: tuple[str, ...] = ()
    log_tail: str = ""
    log_path: Path | None = None
    failures: tuple[Failure, ...] = ()
    """Failures that are already picked: from a test report, a downloaded log or an export."""
    label: Verdict | None = None
    label_source: LabelSource = LabelSource.GIVEN
    record: Mapping[str, Any] | None = field(default=None, compare=False, repr=False)
    """The input record, unchanged, where the job came from one."""
    account: Account | None = None
    """None where no log or report was read."""
    changed_files: tuple[str, ...] = ()
    """The paths that the job's change touched, from the repository's root."""
    allowed_to_fail: bool = False
    """The CI does not count its failure, as with `continue-on-error` and `allow_failure`."""
    routine_lines: tuple[int, ...] = ()
    """Of a passed job whose log was read: hashes of the lines that could be taken for a cause."""
    passed_test_names: tuple[str, ...] = ()
    """All the tests that passed, where a report or a runner names them. The store keeps only counts of them."""
    skipped_test_names: tuple[str, ...] = ()
    trials: tuple[Trial, ...] = ()
    let_through: bool = False
    """`failsig run` exited with 0 although a test had failed. It is only counted, and teaches nothing."""

    @property
    def failed(self) -> bool:
        """Without a conclusion, any sign of a failure counts: Dr. CI leaves it empty on some failed jobs."""
        if self.conclusion:
            return self.conclusion in FAILED_CONCLUSIONS
        return bool(self.failure_lines or self.failures or self.log_tail or self.log_path or self.label)

    @property
    def cancelled(self) -> bool:
        return self.conclusion == "cancelled"


@dataclass(frozen=True, slots=True)
class ScoredFailure:
    text: str
    fingerprint: str
    signature: str | None
    """None where no known signature is near."""
    generic: bool
    verdict: Verdict
    p_flaky: float
    test: str = ""
    error_type: str = ""
    line_number: int | None = None
    title: str = ""
    ticket: str = ""
    message: str = ""
    subject: str = ""
    place: str = ""
    tail: str = ""
    passed_on_retry: bool = False
    blocking: bool = True
    """False where history, a retry or a reviewer clears this failure. Its job may still block."""
    failures_elsewhere: int = 0
    """How often other changes had this very failure since it was last fixed, in `runs_elsewhere` runs of its job."""
    runs_elsewhere: int = 0
    quarantined: bool = False
    """A reviewer put its test in quarantine, and this is a failure that the test was known for."""
    reasons: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Link:
    """An earlier job that a reason rests on."""

    text: str
    url: str


@dataclass(frozen=True, slots=True)
class ScoredJob:
    job: Job
    verdict: Verdict
    blocking: bool
    p_flaky: float
    failures: tuple[ScoredFailure, ...]
    """The failure that decided the verdict need not be the first: each has a verdict of its own."""
    reasons: tuple[str, ...]
    links: tuple[Link, ...] = ()

    @property
    def signature(self) -> str | None:
        return self.failures[0].signature if self.failures else None

    @property
    def worth_rerun(self) -> bool:
        return self.job.conclusion != "success" and self.verdict in (Verdict.FLAKY, Verdict.UNSURE)


@dataclass(frozen=True, slots=True)
class Scores:
    jobs: tuple[ScoredJob, ...]
    warnings: tuple[str, ...] = ()
    complete: bool = True
    """False if some of the input was cut off or unreadable, so that a failure may be missing."""

    @property
    def blocking(self) -> bool:
        return not self.complete or any(job.blocking for job in self.jobs)
