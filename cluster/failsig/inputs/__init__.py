"""Turns files, folders and standard input into jobs, whichever CI wrote them."""

from failsig.inputs.dispatch import INPUT_FORMATS, read_jobs
from failsig.inputs.formats.github import job_from_github
from failsig.inputs.formats.gitlab import job_from_gitlab, with_attempts
from failsig.inputs.formats.native import job_from_record, job_to_record
from failsig.inputs.reading import JobDefaults

__all__ = [
    "INPUT_FORMATS",
    "JobDefaults",
    "job_from_github",
    "job_from_gitlab",
    "job_from_record",
    "job_to_record",
    "read_jobs",
    "with_attempts",
]
