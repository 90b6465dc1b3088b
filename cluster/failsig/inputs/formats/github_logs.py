"""The logs of a whole GitHub run: its zip, and what `gh run view --log` or `--log-failed` prints."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, islice

from failsig.errors import InputError
from failsig.inputs.defaults import in_given_build
from failsig.inputs.files.folders import JOB_LOG, STEP_LOG
from failsig.inputs.files.sources import Source, lines_of
from failsig.inputs.formats.plain_logs import WatchedLog
from failsig.inputs.outcomes import as_passed, job_with_outcome, name_from_file
from failsig.inputs.reading import NoJobs, Reading
from failsig.records import Job
from failsig.support.opening import decoded, measured_log, zip_members

_LONGEST_LINE_MEGABYTES = 64
_QUEUE_LOG = "##[section]Starting: Prepare job"
_GH_PREFIX = re.compile(r"\ufeff?([^\t]{1,300})\t[^\t]{1,300}\t\ufeff?")


def read_run_zip(source: Source, reading: Reading) -> Iterator[Job]:
    with zip_members(source.chunks) as members:
        if "xl/workbook.xml" in members:
            raise NoJobs("an Excel workbook; save the sheet as CSV (UTF-8)")
        if not (jobs := members_by_job(members)):
            raise NoJobs("a zip file without the logs of a GitHub run; unpack it and give the folder")
        for name, files in jobs:
            try:
                yield from _job_in(name, _joined(files, members), reading)
            except InputError as error:
                reading.lost(f"{source.name}: cannot read the log of {name!r}: {error}")


def members_by_job(files: Iterable[str]) -> list[tuple[str, list[str]]]:
    """A job's whole log if the zip has it, else its steps in order. Reading both would double the text."""
    whole, steps = [], defaultdict(list)
    for file in files:
        if match := JOB_LOG.fullmatch(file):
            whole.append((match["job"], [file]))
        elif match := STEP_LOG.fullmatch(file):
            steps[match["job"]].append((int(match["number"]), file))
    for name, _ in whole:
        steps.pop(name, None)
    return sorted(whole + [(name, [file for _, file in sorted(of)]) for name, of in steps.items()])


def _joined(files: Iterable[str], members: Mapping[str, Iterable[bytes]]) -> Iterator[str]:
    for file in files:
        chunk = "\n"
        for chunk in decoded(members[file]):
            yield chunk
        if not chunk.endswith("\n"):
            yield "\n"


def read_gh_log(source: Source, reading: Reading) -> Iterator[Job]:
    for name, lines in groupby(_lines_with_jobs(source), key=lambda line: line[0]):
        yield from _job_in(name or name_from_file(source.stem), _in_blocks(line for _, line in lines), reading)


def _lines_with_jobs(source: Source) -> Iterator[tuple[str, str]]:
    job = ""
    for line in lines_of(decoded(measured_log(source.chunks, source.path)), _LONGEST_LINE_MEGABYTES):
        if prefix := _GH_PREFIX.match(line):
            job = prefix[1]
        if job or not line.isspace():
            yield job, line[prefix.end() :] if prefix else line


def _in_blocks(lines: Iterator[str]) -> Iterator[str]:
    while block := "".join(islice(lines, 2000)):
        yield block


def _job_in(name: str, text: Iterable[str], reading: Reading) -> Iterator[Job]:
    """None for the few lines about a job's wait for a runner, which older zips hold under the job's name."""
    log = WatchedLog(text)
    outcome = log.outcome(name, reading.patterns)
    if _QUEUE_LOG not in log.start[:100] or len(log.start) >= 2000 or "##[error]" in log.start:
        outcome = as_passed(outcome) if outcome.conclusion == "success" else outcome
        yield job_with_outcome(in_given_build(Job("", name, job_name=name), reading.defaults), outcome)
