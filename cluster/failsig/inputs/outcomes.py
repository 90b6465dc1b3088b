"""Makes jobs of logs and test reports, which say what happened but not in which job."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from failsig.inputs.defaults import JobDefaults, given_fields
from failsig.inputs.environment import current_job
from failsig.inputs.formats.reports.report import Report, joined
from failsig.inputs.job_names import says_unstable
from failsig.records import FAILED_CONCLUSIONS, Account, Failure, Job
from failsig.settings import Patterns


@dataclass(frozen=True)
class Outcome:
    name: str
    digest: str
    """Of the content, so that it is the same wherever the file lies."""
    conclusion: str
    time: datetime | None = None
    failures: tuple[Failure, ...] = ()
    account: Account | None = None
    log_path: Path | None = None

    def as_passed(self) -> Outcome:
        """A test that passed on retry is all that counts in a job that passed."""
        return replace(self, failures=tuple(failure for failure in self.failures if failure.passed_on_retry))


def jobs_from_outcomes(
    logs: Sequence[Outcome], reports: Sequence[Report], defaults: JobDefaults, patterns: Patterns
) -> Iterator[Job]:
    # Such a report says nothing of how its job went.
    said_to_fail = defaults.conclusion in FAILED_CONCLUSIONS
    reports = [
        report for report in reports if report.went_wrong or not (report.fault or (report.empty and not said_to_fail))
    ]
    if not logs and not reports:
        return
    current = current_job()
    if defaults.name and defaults.name != current.name:
        current = replace(current, id="")
    template = replace(current, **given_fields(defaults))
    one_build = bool(template.id != "" or template.head_sha)
    reports = [_joined(reports)] if one_build and len(reports) > 1 else reports
    outcomes = [*logs, *(_outcome_of(report, patterns) for report in reports)]
    for outcome in outcomes:
        own_name = name_from_file(outcome.name)
        job = replace(template, name=template.name or own_name)
        if one_build and len(outcomes) > 1:
            # Under one name, a file that passed would look like a rerun of one that failed.
            name = f"{template.name} / {own_name}" if template.name else own_name
            job = replace(job, name=name, id="" if job.id == "" else f"{job.id}-{derived_id(job, outcome)[:8]}")
        yield job_with_outcome(job, outcome)


def name_from_file(stem: str) -> str:
    """The word in a job's name excuses whatever fails in it, which nobody means by calling a file so."""
    return re.sub(r"(?i)(un)(stable)", r"\1-\2", stem) if says_unstable(stem) else stem


def job_with_outcome(job: Job, outcome: Outcome) -> Job:
    return replace(
        job,
        id=derived_id(job, outcome) if job.id == "" else job.id,
        conclusion=job.conclusion or outcome.conclusion,
        time=outcome.time or job.time,
        failures=outcome.failures,
        account=outcome.account,
        log_path=outcome.log_path,
    )


def derived_id(job: Job, outcome: Outcome) -> str:
    """Two builds can print the very same text, so all that is known of the build counts too."""
    build = (job.workflow_id, job.run_attempt, job.head_sha, job.head_branch, job.pr_number)
    return digest_of(job.name, outcome.name, outcome.digest, *build)[:16]


def digest_of(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()


def _joined(reports: Sequence[Report]) -> Report:
    reports = sorted(reports, key=lambda report: (report.name, report.digest))
    return replace(joined(reports), name="tests", digest=digest_of(*(report.digest for report in reports)))


def _outcome_of(report: Report, patterns: Patterns) -> Outcome:
    conclusion = "failure" if report.went_wrong else "success"
    return Outcome(report.name, report.digest, conclusion, report.time, *report.picked(patterns))
