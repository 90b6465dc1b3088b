"""Logs without a record: a plain one, a GitHub run's zip, and what `gh run view --log` prints."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby, islice

from failsig.errors import InputError
from failsig.inputs.merging import with_picked
from failsig.inputs.outcomes import as_passed, job_with_outcome, name_from_file
from failsig.inputs.reading import NoJobs, Reading, in_given_build
from failsig.inputs.sources import JOB_LOG, STEP_LOG, Source, lines_of
from failsig.inputs.values import start_of_log
from failsig.logs import clean_line, read_log, read_log_file, read_log_text
from failsig.records import FAILED_CONCLUSIONS, Failure, Job
from failsig.settings import Patterns
from failsig.support.lazy_patterns import regex
from failsig.support.opening import decoded, measured_log, zip_members

_KEPT_CHARS = 1 << 15
_PASSED = regex(r"Finished: SUCCESS|Job succeeded|Done\. Your build exited with 0\.")
_GITHUB_START, _GITHUB_END = "Current runner version", "Cleaning up orphan processes"
_GITHUB_ERROR, _GITHUB_CANCELLED = "##[error]", "##[error]The operation was canceled."
# Examples: ##[group]Run acme/lint@v1 and ##[group]Run docker://alpine
_GITHUB_STEP = regex(
    r"##\[group\]Run (?P<action>[\w.-]+/\S+@\S+\s*$|docker://)?|Post job cleanup\.|Cleaning up orphan", re.MULTILINE
)
_LAST_WORDS = 8
# Steps that pass end in lesser words, such as "cache not found". Example: error: could not apply 1a2b3c4
_OUTRIGHT_ERROR = regex(
    r"(?:^\W*|: )(?:(?i:error|fatal|panic)\b ?[:\]!]|FAIL(?:ED|URE)?\b|ERROR\b)"
    r"|\w(?:Error|Exception): |^npm (?:ERR!|error)"
)


_LONGEST_LINE_MEGABYTES = 64
_QUEUE_LOG = "##[section]Starting: Prepare job"
_GH_PREFIX = regex(r"\ufeff?([^\t]{1,300})\t[^\t]{1,300}\t\ufeff?")


class WatchedLog:
    """Passes a log's chunks on, and keeps what is needed to identify it and to tell how it ended."""

    def __init__(self, chunks: Iterable[str]) -> None:
        self.start = self._end = ""
        self._errors = self._cancellations = 0
        self._digest = hashlib.sha256()
        self._chunks = self._watch(chunks)

    def outcome(self, name: str, patterns: Patterns | None, *, failed: bool = False) -> Job:
        """Reads the log to its end, and picks its failures if there are patterns."""
        picked = read_log(self._chunks, patterns, failed=failed) if patterns else None
        deque(self._chunks, maxlen=0)
        conclusion = self._conclusion()
        unmarked: tuple[Failure, ...] = ()
        if conclusion == "success" and _GITHUB_END in self._end and (unmarked := _unmarked_failures(self._end)):
            conclusion = "failure"
        job = Job(self._digest.hexdigest(), name, conclusion=conclusion, time=start_of_log(self.start))
        job = with_picked(job, picked) if picked else job
        return replace(job, failures=job.failures or unmarked)

    def _watch(self, chunks: Iterable[str]) -> Iterator[str]:
        for chunk in chunks:
            self._digest.update(chunk.encode())
            self.start += chunk[: _KEPT_CHARS - len(self.start)]
            # A mark may straddle two chunks.
            self._errors += (self._end[1 - len(_GITHUB_ERROR) :] + chunk).count(_GITHUB_ERROR)
            self._cancellations += (self._end[1 - len(_GITHUB_CANCELLED) :] + chunk).count(_GITHUB_CANCELLED)
            self._end = (self._end + chunk.rstrip("\0")[-_KEPT_CHARS:])[-_KEPT_CHARS:]
            yield chunk

    def _conclusion(self) -> str:
        """A log that does not show otherwise is that of a failed job."""
        if self._errors:
            return "cancelled" if self._errors == self._cancellations else "failure"
        # GitHub states no conclusion. The start must be there too, or the error may be in the part that is not.
        if _GITHUB_START in self.start and _GITHUB_END in self._end:
            return "success"
        lines = (clean_line(line).strip() for line in reversed(re.split("[\r\n]", self._end)))
        return "success" if _PASSED.fullmatch(next(filter(None, lines), "")) else "failure"


def _unmarked_failures(end: str) -> tuple[Failure, ...]:
    """An action in a container fails without `##[error]`, so an error that ends an action or the last step counts."""
    marks = list(_GITHUB_STEP.finditer(end))
    for before, after in zip([None, *marks], marks, strict=False):
        is_step = before is None or before[0].startswith("##")
        if is_step and (not after[0].startswith("##") or (before and before["action"])):
            output = end[before.end() if before else 0 : after.start()].rpartition("##[endgroup]")[2]
            failures = read_log_text("\n".join(output.splitlines()[-_LAST_WORDS - 1 : -1])).failures
            if causes := [found for found in failures if _shows_failure(found)]:
                return tuple(replace(cause, line_number=None) for cause in causes)
    return ()


def _shows_failure(found: Failure) -> bool:
    return not found.passed_on_retry and bool(
        found.test or any(map(_OUTRIGHT_ERROR.search, (found.text, *found.tail.split("\n"))))
    )


def read_plain_log(source: Source, reading: Reading) -> Iterable[Job]:
    """A file is only pointed to, so that many can be picked in parallel later. A pipe is picked now."""
    given = reading.defaults.conclusion
    failed = given in FAILED_CONCLUSIONS
    log = WatchedLog(decoded(measured_log(source.chunks, source.path)))
    outcome = log.outcome(source.stem, None if source.path else reading.patterns, failed=failed)
    if failed and source.path and outcome.conclusion == "success":
        # Picked later, the log would be taken at its word.
        outcome = with_picked(outcome, read_log_file(source.path, reading.patterns, failed=True))
    if outcome.conclusion == "cancelled":
        # A job over its time limit ends in the same words, and a lone log has no sibling that could explain them.
        outcome = replace(outcome, conclusion="failure")
    if (given or outcome.conclusion) == "success":
        outcome = as_passed(outcome)
        if source.named and not given:
            reading.problems.note(f"{source.name}: ends as a job that passed; if it failed, give --conclusion failure")
    reading.logs.append(replace(outcome, log_path=source.path and source.path.absolute()))
    return ()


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
