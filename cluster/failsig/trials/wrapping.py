"""`failsig run` from start to end."""

import logging
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath

from failsig.errors import FailsigError, InputError
from failsig.history.jobs import is_trunk
from failsig.inputs import JobDefaults, job_to_record
from failsig.inputs.defaults import given_fields
from failsig.inputs.environment import current_job
from failsig.inputs.outcomes import name_from_file
from failsig.logs import Picked, read_log_file
from failsig.records import Job, ScoredFailure, ScoredJob, Scores, Verdict
from failsig.report.scores.json_formats import json_text
from failsig.settings import Settings
from failsig.trials.attempts import Interrupted, run_attempt
from failsig.trials.journal import Journal
from failsig.trials.reruns import Judge, Reruns
from failsig.trials.runners import runner_of

logger = logging.getLogger("failsig")


@dataclass(frozen=True)
class RunResult:
    status: int
    """0 if the command passed or the gate let it through, else the command's own."""
    jobs: tuple[Job, ...] = ()
    """The attempts, as `Triage.add` takes them. Empty if the run was interrupted."""
    scores: Scores | None = None
    """None if there was nothing to judge, or failsig could not."""

    @property
    def flakes(self) -> tuple[ScoredFailure, ...]:
        """The failures whose tests then passed. One that failsig has not seen before has no `signature`."""
        jobs = self.scores.jobs if self.scores else ()
        return tuple(failure for job in jobs for failure in job.failures if failure.passed_on_retry)


def run_tests(
    command: Sequence[str],
    judge: Judge,
    routine: Callable[[Job], Container[int]],
    settings: Settings,
    defaults: JobDefaults,
    reruns: int | None = None,
    records: str | Path | None = None,
) -> RunResult:
    if isinstance(command, str) or not command:
        raise InputError(f"the command must be a list of words, such as ['pytest', 'tests'], not {command!r}")
    if reruns is not None:
        settings = replace(settings, run=replace(settings.run, reruns=max(reruns, 0)))
    runner, job = runner_of(command, settings.run), _this_job(command, defaults)
    if is_trunk(job.head_branch, job.repo, job.head_repo, job.pr_number, settings.trunk_branches):
        judge = partial(_judge_trunk, judge)
    if records:
        # Before the tests, so that a wrong path costs no run.
        _append(records, ())

    def read(log: Path, failed: bool) -> Picked:
        return read_log_file(log, settings.patterns, failed=failed, routine=routine(job) if failed else ())

    with tempfile.TemporaryDirectory(prefix="failsig-run-") as folder:
        attempt = partial(run_attempt, Path(folder), read, runner.needs_one_stream)
        try:
            first = attempt(command, None)
            journal, scores = Journal(job, first), None
            try:
                if not first.passed:
                    Reruns(journal, runner, judge, attempt, settings).settle()
                    scores = judge(journal.jobs())
            except (FailsigError, OSError) as error:
                logger.warning("failsig cannot judge this run, so the command's status stands: %s", error)
        except Interrupted as interruption:
            return RunResult(interruption.status)
    jobs = tuple(journal.jobs())
    if records:
        _append(records, jobs)
    cleared = scores is not None and bool(scores.jobs) and not scores.blocking
    return RunResult(0 if cleared else first.ending.status, jobs, scores)


def _judge_trunk(judge: Judge, jobs: Sequence[Job]) -> Scores:
    """If trunk excused itself, it would look repaired, to people and to the history alike."""

    def kept_red(scored: ScoredJob) -> ScoredJob:
        if scored.blocking or all(failure.verdict != Verdict.BROKEN_TRUNK for failure in scored.failures):
            return scored
        return replace(scored, blocking=True, reasons=(*scored.reasons, "This is trunk, so it stays red."))

    scores = judge(jobs)
    return replace(scores, jobs=tuple(map(kept_red, scores.jobs)))


def _this_job(command: Sequence[str], defaults: JobDefaults) -> Job:
    """Its id is its own, since one CI job may run several commands."""
    job = replace(replace(current_job(), id=f"run-{uuid.uuid4().hex[:16]}"), **given_fields(defaults))
    return replace(
        job,
        name=job.name or name_from_file(PurePath(command[0]).name),
        # Attempts are each other's reruns only on a known commit.
        head_sha=job.head_sha or _checked_out_commit() or str(job.id),
        run_attempt=job.run_attempt or 1,
    )


def _checked_out_commit() -> str:
    try:
        return subprocess.check_output(["git", "rev-parse", "HEAD"], stderr=subprocess.DEVNULL, text=True).strip()
    except (OSError, subprocess.CalledProcessError):
        return ""


def _append(path: str | Path, jobs: Sequence[Job]) -> None:
    """In one write, so that commands that run side by side can share the file."""
    try:
        with Path(path).open("ab", buffering=0) as file:
            file.write("".join(json_text(job_to_record(job)) + "\n" for job in jobs).encode())
    except OSError as error:
        raise InputError(f"cannot write the records to {path}: {error.strerror}") from None
