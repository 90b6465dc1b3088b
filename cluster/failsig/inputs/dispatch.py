"""Reads each input with the reader for its format."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from failsig.errors import InputError
from failsig.inputs.formats.detection import detect_format
from failsig.inputs.formats.gitlab import with_attempts
from failsig.inputs.outcomes import jobs_from_outcomes
from failsig.inputs.reading import JobDefaults, NoJobs, Reading, given_fields
from failsig.inputs.sources import (
    LOG_SUFFIXES,
    RECORD_SUFFIXES,
    REPORT_SUFFIXES,
    Source,
    files_in,
    is_side_file,
    open_source,
    printable,
    suffix_of,
)
from failsig.records import Job
from failsig.settings import NO_PATTERNS, Patterns
from failsig.support.lazy_patterns import regex
from failsig.support.opening import STANDARD_INPUT
from failsig.support.problems import Problems

# By name, so that reading JSON does not import the XML parser.
_READERS = {
    "json": ("json_files", "read_json"),
    "csv": ("tables", "read_table"),
    "report": ("reports.files", "read_report"),
    "junit": ("reports.files", "read_report"),
    "log": ("plain_logs", "read_plain_log"),
    "gh-log": ("plain_logs", "read_gh_log"),
    "run-zip": ("plain_logs", "read_run_zip"),
    "jenkins-check": ("jenkins_jobs", "read_check"),
}
INPUT_FORMATS = tuple(_READERS)

_RUN_KEY = regex(r'"(?:workflow_runs?|workflows|jobs_url|run_number)"\s*:')
_CAUSES_SHOWN = 3


class _File(NamedTuple):
    location: str | Path
    named: bool


def read_jobs(
    inputs: Sequence[str | Path],
    problems: Problems,
    *,
    input_format: str | None = None,
    defaults: JobDefaults = JobDefaults(),  # noqa: B008
    patterns: Patterns = NO_PATTERNS,
) -> Iterator[Job]:
    """The jobs in files, folders and `-`, one at a time. A job that is in several inputs comes several times.

    What cannot be read goes to `problems`, and the rest is kept. Raises InputError for a path that does not exist,
    and if there is no job although the input is not a well-formed empty list.
    """
    if input_format not in (None, *INPUT_FORMATS):
        raise InputError(f"input format {input_format!r} is not one of {', '.join(INPUT_FORMATS)}")
    given = given_fields(defaults)
    defaults = replace(defaults, conclusion=given.get("conclusion"))
    reading = Reading(problems, defaults, patterns)
    jobs = _read_files(_files(inputs, reading), reading, input_format)
    if changed := given.get("changed_files"):
        jobs = (job if job.changed_files else replace(job, changed_files=changed) for job in jobs)
    first = next(jobs, None)
    if first is None and inputs and (reading.held or not reading.well_formed):
        raise InputError(_why_no_job(inputs, reading))
    reading.release()
    if first is not None:
        yield first
        yield from jobs


def _files(inputs: Sequence[str | Path], reading: Reading) -> list[_File]:
    files = []
    for name in inputs:
        # Unlike Path's methods, these two raise nothing for a name that is too long or may not be looked at.
        if name != STANDARD_INPUT and not os.path.exists(name):  # noqa: PTH110
            raise InputError(f"{printable(name)}: no such file or folder")
        if name != STANDARD_INPUT and os.path.isdir(name):  # noqa: PTH112
            found = files_in(Path(name), reading.lost)
            files += [_File(path, named=False) for path in found]
        else:
            files.append(_File(name, named=True))
    files = list(dict.fromkeys(files))
    reading.files = [Path(file.location) for file in files if file.location != STANDARD_INPUT]
    return sorted(files, key=_turn) if len(files) > 1 else files


def _turn(file: _File) -> int:
    """GitHub's runs come before their jobs, and test reports after the Jenkins check that may name them."""
    path = Path(file.location)
    if suffix_of(path) in RECORD_SUFFIXES and path.is_file():
        with suppress(InputError):
            return 0 if _RUN_KEY.search(open_source(path, lambda _: None).head) else 1
    return 2 if suffix_of(path) in REPORT_SUFFIXES else 1


def _read_files(files: Sequence[_File], reading: Reading, input_format: str | None) -> Iterator[Job]:
    log_folders: set[Path] = set()
    any_found = not all(file.named for file in files)
    for location, named in files:
        path = Path(location)
        if reading.used and (not named or suffix_of(path) in REPORT_SUFFIXES) and path.resolve() in reading.used:
            continue
        try:
            if log_folders and not named and suffix_of(path) in LOG_SUFFIXES and path.resolve().parent in log_folders:
                raise NoJobs("no record points to this log, as they do to those beside it")
            source = open_source(location, reading.lost, named=named)
            if not source.head.strip():
                raise NoJobs("is empty")
            for job in _reader(input_format or detect_format(source))(source, reading):
                if any_found and job.log_path:
                    reading.used.add(log := Path(os.path.realpath(job.log_path)))
                    log_folders.add(log.parent)
                yield job
        except NoJobs as error:
            if named:
                reading.lost(f"{printable(location)}: {error}")
            elif not is_side_file(path):
                # It may be all that shows a failure.
                reading.lost(f"{printable(location)}: {error}; remove it from the folder, or name the files to read")
        except InputError as error:
            reading.lost(f"{printable(location)}: {error}")
    yield from with_attempts(reading.gitlab_jobs)
    yield from jobs_from_outcomes(reading.logs, reading.reports, reading.defaults, reading.patterns)
    for message in reading.pages.missing():
        reading.lost(message)
    if reading.reports and all(report.empty and not report.fault for report in reading.reports):
        reading.well_formed = True
        # Not held back: an empty report is no error, although it shows no job to have passed.
        reading.problems.lost(f"The report {reading.reports[0].name} lists no test, so nothing shows that any ran.")


def _reader(input_format: str) -> Callable[[Source, Reading], Iterable[Job]]:
    module, function = _READERS[input_format]
    reader: Callable[[Source, Reading], Iterable[Job]] = getattr(
        import_module(f"{__package__}.formats.{module}"), function
    )
    return reader


def _why_no_job(inputs: Sequence[str | Path], reading: Reading) -> str:
    if causes := reading.held:
        more = ["and more"] if len(causes) > _CAUSES_SHOWN else []
        return "no usable job: " + "\n  ".join(causes[:_CAUSES_SHOWN] + more)
    names = ", ".join(printable(name) for name in inputs[:_CAUSES_SHOWN])
    if reading.runs:
        return f"no usable job in {names}: it holds GitHub runs; give their jobs too, from /actions/runs/ID/jobs"
    return f"no usable job in {names}: found no job records, test reports or logs"
