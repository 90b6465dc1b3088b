"""What a plain log or test report lacks."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from failsig.errors import InputError
from failsig.inputs.formats.native import job_from_record
from failsig.records import Job


@dataclass(frozen=True)
class JobDefaults:
    """What a plain log or test report lacks. Unset fields come from the CI's environment variables."""

    name: str | None = None
    id: int | str | None = None
    attempt: int | None = None
    conclusion: str | None = None
    pr: int | None = None
    sha: str | None = None
    branch: str | None = None
    repo: str | None = None
    """Also fills the records that name no repository."""
    changed_files: tuple[str, ...] = ()
    """The paths that the change touched, from the repository's root. Also fills the records that list none."""


def given_fields(defaults: JobDefaults) -> dict[str, Any]:
    """The attributes of Job that are set, checked and spelled as in any record."""
    given = {key: value for key, value in vars(defaults).items() if value not in (None, "", ())}
    try:
        job = job_from_record({"id": 0, "name": "-"} | given)
    except InputError as error:
        raise InputError(f"the given {error}") from None
    attributes = {"attempt": "run_attempt", "pr": "pr_number", "sha": "head_sha", "branch": "head_branch"}
    return {name: getattr(job, name) for name in (attributes.get(key, key) for key in given)}


def in_given_build(job: Job, defaults: JobDefaults) -> Job:
    """For a file that holds several jobs: those of the defaults apply that all jobs of a build share."""
    return replace(job, **given_fields(replace(defaults, name=None, id=None, conclusion=None)))
