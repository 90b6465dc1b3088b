"""Makes jobs of logs and test reports, which say what happened but not in which job."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from failsig.readers.defaults import JobDefaults, given_fields
from failsig.readers.environment import current_job
from failsig.readers.job_names import says_unstable
from failsig.records import Failure, Job

UNLISTED_TESTS = Failure("Tests failed", "Tests failed")
"""Generic. Beside other failures, it stands for those that a report counts and does not list."""


@dataclass(frozen=True)
class Outcome:
    name: str
    digest: str
    """Of the content, so that it is the same wherever the file lies."""
    conclusion: str
    time: datetime | None = None
    failures: tuple[Failure, ...] = ()
    log_path: Path | None = None


def jobs_from_outcomes(logs: Sequence[Outcome], reports: Sequence[Outcome], defaults: JobDefaults) -> Iterator[Job]:
    if not logs and not reports:
        return
    current = current_job()
    if defaults.name and defaults.name != current.name:
        current = replace(current, id="")
    template = replace(current, **given_fields(defaults))
    one_build = bool(template.id != "" or template.head_sha)
    outcomes = [*logs, *([_joined(reports)] if one_build and reports else reports)]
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
        log_path=outcome.log_path,
    )


def derived_id(job: Job, outcome: Outcome) -> str:
    """Two builds can print the very same text, so all that is known of the build counts too."""
    build = (job.workflow_id, job.run_attempt, job.head_sha, job.head_branch, job.pr_number)
    return digest_of(job.name, outcome.name, outcome.digest, *build)[:16]


def digest_of(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()


def _joined(reports: Sequence[Outcome]) -> Outcome:
    """Maven and Gradle write a report for each class."""
    if len(reports) == 1:
        return reports[0]
    reports = sorted(reports, key=lambda report: (report.name, report.digest))
    failures = [failure for report in reports for failure in report.failures]
    if failures and any(report.conclusion == "failure" and not report.failures for report in reports):
        failures.append(UNLISTED_TESTS)
    return Outcome(
        "tests",
        digest_of(*(report.digest for report in reports)),
        "failure" if any(report.conclusion == "failure" for report in reports) else "success",
        min((report.time for report in reports if report.time), default=None),
        tuple(sorted(dict.fromkeys(failures), key=lambda failure: failure.passed_on_retry)),
    )
