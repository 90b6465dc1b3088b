"""`failsig run` from start to end."""

import logging
import os
import sys
import tempfile
import uuid
from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath
from typing import Protocol

from failsig.errors import FailsigError, InputError
from failsig.history.jobs import is_trunk
from failsig.inputs import JobDefaults, job_to_record
from failsig.inputs.environment import current_job, with_checkout
from failsig.inputs.outcomes import name_from_file
from failsig.inputs.reading import given_fields
from failsig.records import Failure, Job, ScoredFailure, ScoredJob, Scores, Verdict
from failsig.report.scores import terminal_text
from failsig.report.scores.json_formats import json_text
from failsig.runners.base import Runner
from failsig.runners.known import runner_of
from failsig.settings import Settings
from failsig.trials.attempts import Attempt
from failsig.trials.change import Change, find_change, settings_of_the_base
from failsig.trials.deciding import Trials
from failsig.trials.executor import Executor, Interrupted
from failsig.trials.intercepting import Interceptor
from failsig.trials.reporting import Report, failed_job, joined, report_of
from failsig.trials.workspace import Workspace

logger = logging.getLogger("failsig")


class History(Protocol):
    """What the project's history says. It is pickled for the runners that a wrapper starts."""

    @property
    def folder(self) -> Path: ...

    def score(self, settings: Settings, job: Job) -> Scores: ...

    def routine(self, settings: Settings, job: Job) -> Container[int]: ...


@dataclass(frozen=True)
class RunResult:
    status: int
    """0 if the command passed, or failed only in what is not the change's. Else the command's own, or 1."""
    jobs: tuple[Job, ...] = ()
    """The record of the run, as `Triage.add` takes it. Empty if the run was interrupted."""
    scores: Scores | None = None
    """The verdicts after the trials. None if nothing failed, or failsig could not judge."""

    @property
    def flakes(self) -> tuple[ScoredFailure, ...]:
        """The failures that were cleared as flakes. One that failsig has not seen before has no `signature`."""
        jobs = self.scores.jobs if self.scores else ()
        return tuple(own for job in jobs for own in job.failures if own.verdict == Verdict.FLAKY and not own.blocking)


@dataclass(frozen=True)
class _Plan:
    job: Job
    change: Change
    settings: Settings
    history: History
    own_files: tuple[Path, ...]


def run_tests(
    command: Sequence[str],
    history: History,
    settings: Settings,
    defaults: JobDefaults,
    *,
    reruns: int | None = None,
    records: str | Path | None = None,
    base: str | None = None,
    settings_file: Path,
) -> RunResult:
    job = _this_job(command, defaults, settings)
    on_trunk = is_trunk(job.head_branch, job.repo, job.head_repo, job.pr_number, settings.trunk_branches)
    change = find_change(job, settings.trunk_branches, base, on_trunk)
    if base and not change.base:
        raise InputError(f"git knows no commit {base!r} to take as the base")
    if job.pr_number and not (change.base or change.files or change.on_trunk):
        logger.warning(
            "failsig: git does not show this change's base, so there is no control and no new test is repeated."
        )
    job = replace(job, changed_files=change.files, base_sha=job.base_sha or ("" if change.on_trunk else change.base))
    if records:
        # Before the tests, so that a wrong path costs no run.
        _append(records, ())
    with tempfile.TemporaryDirectory(prefix="failsig-run-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        settings = settings_of_the_base(settings, settings_file, change, folder)
        if reruns is not None:
            settings = replace(settings, run=replace(settings.run, reruns=max(reruns, 0)))
        own_files = tuple(Path(path).absolute() for path in (history.folder, records) if path)
        try:
            report = _run(_Plan(job, change, settings, history, own_files), runner_of(command, settings.run), folder)
        except Interrupted as interruption:
            return RunResult(interruption.status)
    if records:
        _append(records, [report.job])
    return RunResult(report.status, (report.job,), Scores((report.scored,)) if report.scored else None)


def _this_job(command: Sequence[str], defaults: JobDefaults, settings: Settings) -> Job:
    """Its id is its own, since one CI job may run several commands."""
    if isinstance(command, str) or not command:
        raise InputError(f"the command must be a list of words, such as ['pytest', 'tests'], not {command!r}")
    job = replace(replace(current_job(), id=f"run-{uuid.uuid4().hex[:16]}"), **given_fields(defaults))
    job = with_checkout(job, settings.trunk_branches)
    name = job.name or name_from_file(PurePath(command[0]).name)
    return replace(job, name=name, head_sha=job.head_sha or str(job.id), run_attempt=job.run_attempt or 1)


def _run(plan: _Plan, runner: Runner, folder: Path) -> Report:
    job, settings = plan.job, plan.settings
    workspace = Workspace(folder, plan.own_files)
    executor = Executor(runner, settings.patterns, folder, partial(_routine, plan))
    interceptor = Interceptor[Report](folder, partial(_take_over, plan))
    first = executor.whole(variables=interceptor.variables() if type(runner) is Runner and settings.run.reruns else {})

    def judge(attempt: Attempt) -> ScoredJob:
        failed = failed_job(job, attempt, may_do_more=not (attempt.results and attempt.results.hides_nothing))
        scored = plan.history.score(settings, failed).jobs
        return scored[0] if scored else ScoredJob(failed, Verdict.UNSURE, True, 0, (), ())

    def barred(failures: Sequence[Failure]) -> str:
        # The gate brings numpy, which a command that passes has no use for.
        from failsig.verdicts.gate import barring_entry

        return barring_entry(job.name, failures, settings.never_excuse)

    trials = Trials(first, executor, plan.change, workspace, settings, judge, barred)
    if inner := interceptor.results():
        return joined(job, first, inner)
    try:
        trials.run()
    except (FailsigError, OSError) as error:
        logger.warning("failsig cannot judge this run, so the command's status stands: %s", error)
        return Report(first.ending.status, failed_job(job, first, may_do_more=False), None)
    report = report_of(job, trials, settings.patterns)
    for line in report.lines:
        logger.info("failsig: %s", line)
    return report


def _routine(plan: _Plan) -> Container[int]:
    try:
        return plan.history.routine(plan.settings, plan.job)
    except FailsigError:
        return ()


def _take_over(plan: _Plan, command: Sequence[str]) -> tuple[int, Report | None]:
    """In the process that a wrapper started for a runner."""
    runner = runner_of(command, plan.settings.run)
    if type(runner) is Runner:
        os.execv(command[0], list(command))
    handler = logging.StreamHandler(sys.stderr)
    handler.format = lambda record: terminal_text(record.getMessage())  # type: ignore[method-assign]
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.INFO)
    with tempfile.TemporaryDirectory(prefix="failsig-run-", ignore_cleanup_errors=True) as folder:
        try:
            report = _run(plan, runner, Path(folder).resolve())
        except Interrupted as interruption:
            return interruption.status, None
    return report.status, report


def _append(path: str | Path, jobs: Sequence[Job]) -> None:
    """In one write, so that commands that run side by side can share the file."""
    try:
        with Path(path).open("ab", buffering=0) as file:
            file.write("".join(json_text(job_to_record(job)) + "\n" for job in jobs).encode())
    except OSError as error:
        raise InputError(f"cannot write the records to {path}: {error.strerror}") from None
