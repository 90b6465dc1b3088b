"""Turns files, folders and standard input into jobs, whichever CI wrote them."""

from failsig.readers.defaults import JobDefaults
from failsig.readers.formats.github import job_from_github
from failsig.readers.formats.gitlab import job_from_gitlab, with_attempts
from failsig.readers.formats.native import job_from_record, job_to_record
from failsig.readers.inputs import INPUT_FORMATS, read_jobs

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
