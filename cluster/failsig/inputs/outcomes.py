"""Makes jobs of logs and test reports, which say what happened but not in which job.

An outcome is such a job: it has its file's name, and as its id the digest of the file's content.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from failsig.inputs.environment import current_job
from failsig.inputs.formats.reports.report import Report, joined
from failsig.inputs.job_names import says_unstable
from failsig.inputs.merging import with_picked
from failsig.inputs.reading import JobDefaults, given_fields
from failsig.records import FAILED_CONCLUSIONS, Job
from failsig.settings import Patterns

_READ_FROM_A_FILE = ("failures", "account", "passed_test_names", "skipped_test_names", "log_path")


def jobs_from_outcomes(
    logs: Sequence[Job], reports: Sequence[Report], defaults: JobDefaults, patterns: Patterns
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


def job_with_outcome(job: Job, outcome: Job) -> Job:
    return replace(
        job,
        id=derived_id(job, outcome) if job.id == "" else job.id,
        conclusion=job.conclusion or outcome.conclusion,
        time=outcome.time or job.time,
        **{name: getattr(outcome, name) for name in _READ_FROM_A_FILE},
    )


def as_passed(outcome: Job) -> Job:
    """A test that passed on retry is all that counts in a job that passed."""
    return replace(outcome, failures=tuple(failure for failure in outcome.failures if failure.passed_on_retry))


def derived_id(job: Job, outcome: Job) -> str:
    """Two builds can print the very same text, so all that is known of the build counts too."""
    build = (job.workflow_id, job.run_attempt, job.head_sha, job.head_branch, job.pr_number)
    return digest_of(job.name, outcome.name, outcome.id, *build)[:16]


def digest_of(*parts: object) -> str:
    return hashlib.sha256("\0".join(map(str, parts)).encode(errors="replace")).hexdigest()


def _joined(reports: Sequence[Report]) -> Report:
    reports = sorted(reports, key=lambda report: (report.name, report.digest))
    return replace(joined(reports), name="tests", digest=digest_of(*(report.digest for report in reports)))


def _outcome_of(report: Report, patterns: Patterns) -> Job:
    conclusion = "failure" if report.went_wrong else "success"
    return with_picked(
        Job(report.digest, report.name, conclusion=conclusion, time=report.time), report.picked(patterns)
    )
