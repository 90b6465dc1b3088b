"""What the readers share during one call."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from failsig.errors import InputError
from failsig.inputs.defaults import JobDefaults
from failsig.inputs.formats.github import JobPages
from failsig.inputs.formats.reports.report import Report
from failsig.records import Job
from failsig.settings import Patterns
from failsig.support.problems import MAX_MESSAGES, Problems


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
