"""The logs of a whole GitHub run: its zip, and what `gh run view --log` or `--log-failed` prints."""

from __future__ import annotations

import re
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby

from failsig.errors import InputError
from failsig.readers.defaults import in_given_build
from failsig.readers.files import sources
from failsig.readers.files.folders import JOB_LOG, STEP_LOG
from failsig.readers.files.sources import Source
from failsig.readers.files.streams import CHUNK_BYTES, MEGABYTE, chunks_of, stream_of
from failsig.readers.formats.plain_logs import WatchedLog
from failsig.readers.outcomes import Outcome, job_with_outcome, name_from_file
from failsig.readers.reading import NoJobs, Reading
from failsig.records import Job

_QUEUE_LOG = b"##[section]Starting: Prepare job"
_GH_PREFIX = re.compile(rb"(?:\xef\xbb\xbf)?([^\t]{1,300})\t[^\t]{1,300}\t(?:\xef\xbb\xbf)?")
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)


def read_run_zip(source: Source, reading: Reading) -> Iterator[Job]:
    # A zip's index is at its end, and the source may be a pipe.
    with tempfile.TemporaryFile() as copy:
        copy.writelines(source.chunks)
        try:
            archive = zipfile.ZipFile(copy)
        except _ZIP_FAULTS as error:
            raise InputError(f"the zip file is cut off or damaged: {error}") from None
        for name, members in _members_by_job(archive):
            try:
                if outcome := _outcome(name, _unpacked(archive, members), reading):
                    yield _job(outcome, reading)
            except (InputError, *_ZIP_FAULTS) as error:
                reading.lost(f"{source.name}: cannot read the log of {name!r}: {error}")


def _members_by_job(archive: zipfile.ZipFile) -> list[tuple[str, list[zipfile.ZipInfo]]]:
    """A job's whole log if the zip has it, else its steps in order. Reading both would double the text."""
    whole, steps = [], defaultdict(list)
    for member in archive.infolist():
        if match := JOB_LOG.fullmatch(member.filename):
            whole.append((match["job"], [member]))
        elif match := STEP_LOG.fullmatch(member.filename):
            steps[match["job"]].append((int(match["number"]), member))
    for name, _ in whole:
        steps.pop(name, None)
    jobs = whole + [(name, [step[1] for step in sorted(of, key=lambda step: step[0])]) for name, of in steps.items()]
    if "xl/workbook.xml" in archive.namelist():
        raise NoJobs("an Excel workbook; save the sheet as CSV (UTF-8)")
    if not jobs:
        raise NoJobs("a zip file without the logs of a GitHub run; unpack it and give the folder")
    # zipfile never unpacks more than a member declares.
    if sum(member.file_size for _, members in jobs for member in members) > sources.MAX_UNPACKED_MEGABYTES * MEGABYTE:
        raise InputError(f"its logs unpack to more than the limit of {sources.MAX_UNPACKED_MEGABYTES:,} MB")
    return sorted(jobs, key=lambda job: job[0])


def _unpacked(archive: zipfile.ZipFile, members: Sequence[zipfile.ZipInfo]) -> Iterator[bytes]:
    for member in members:
        chunk = b"\n"
        with archive.open(member) as stream:
            for chunk in chunks_of(stream):
                yield chunk
        if not chunk.endswith(b"\n"):
            yield b"\n"


def read_gh_log(source: Source, reading: Reading) -> Iterator[Job]:
    for name, lines in groupby(_lines_with_jobs(source), key=lambda line: line[0]):
        outcome = _outcome(
            name.decode(errors="replace") or name_from_file(source.stem), _in_blocks(line for _, line in lines), reading
        )
        if outcome:
            yield _job(outcome, reading)


def _lines_with_jobs(source: Source) -> Iterator[tuple[bytes, bytes]]:
    job, at_start = b"", True
    for piece in iter(partial(stream_of(source.chunks).readline, CHUNK_BYTES), b""):
        prefix = _GH_PREFIX.match(piece) if at_start else None
        at_start = piece.endswith(b"\n")
        if prefix:
            job = prefix[1]
        if job or not piece.isspace():
            yield job, piece[prefix.end() :] if prefix else piece


def _in_blocks(lines: Iterable[bytes]) -> Iterator[bytes]:
    block = bytearray()
    for line in lines:
        block += line
        if len(block) >= CHUNK_BYTES:
            yield bytes(block)
            block.clear()
    yield bytes(block)


def _outcome(name: str, chunks: Iterable[bytes], reading: Reading) -> Outcome | None:
    """None for the few lines about a job's wait for a runner, which older zips hold under the job's name."""
    log = WatchedLog(chunks)
    outcome = log.outcome(name, reading.patterns)
    if _QUEUE_LOG in log.start[:100] and len(log.start) < 2000 and b"##[error]" not in log.start:
        return None
    return replace(outcome, failures=()) if outcome.conclusion == "success" else outcome


def _job(outcome: Outcome, reading: Reading) -> Job:
    return job_with_outcome(in_given_build(Job("", outcome.name, job_name=outcome.name), reading.defaults), outcome)
