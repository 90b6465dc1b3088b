"""What the readers share during one call, and the defaults for what a plain log or test report lacks."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from failsig.errors import InputError
from failsig.inputs.formats.github import JobPages
from failsig.inputs.formats.native import job_from_record
from failsig.inputs.formats.reports.report import Report
from failsig.records import Job
from failsig.settings import Patterns
from failsig.support.problems import MAX_MESSAGES, Problems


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


class NoJobs(InputError):
    """The file is in no format that failsig reads."""


@dataclass
class Reading:
    problems: Problems
    defaults: JobDefaults
    patterns: Patterns
    files: list[Path] = field(default_factory=list)
    used: set[Path] = field(default_factory=set)
    """Logs and reports that belong to a job which is already read, and so are no jobs of their own."""
    well_formed: bool = False
    """Some input was a list of jobs, though perhaps an empty one."""
    runs: dict[str, Mapping[str, Any]] = field(default_factory=dict)
    workflows: dict[str, Any] = field(default_factory=dict)
    """The names of GitHub's workflows, by id."""
    pages: JobPages = field(default_factory=JobPages)

    # These become jobs at the end, since their names, ids or attempts depend on what else is read.
    logs: list[Job] = field(default_factory=list)
    reports: list[Report] = field(default_factory=list)
    gitlab_jobs: list[Job] = field(default_factory=list)

    held: list[str] | None = field(default_factory=list)
    """Losses before the first job. If no job comes they are the error's text, rather than warnings before it."""

    def run_of(self, job: Mapping[str, Any]) -> Mapping[str, Any]:
        run = self.runs.get(str(job["run_id"]), {})
        name = self.workflows.get(str(run.get("workflow_id")))
        return {**run, "workflow_name": name} if name else run

    def lost(self, message: str) -> None:
        if self.held is None:
            self.problems.lost(message)
        elif len(self.held) <= MAX_MESSAGES:
            self.held.append(message)

    def release(self) -> None:
        held, self.held = self.held or [], None
        for message in held:
            self.lost(message)
