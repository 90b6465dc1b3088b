"""Jobs that come with a verdict: Dr. CI's answers, and failsig's own output."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from failsig.inputs.formats.native import job_from_record
from failsig.inputs.values import objects_in
from failsig.records import Job, LabelSource, Verdict
from failsig.support.lazy_patterns import regex

_LABELS = {"FAILED": Verdict.REAL} | {verdict.value: verdict for verdict in Verdict if verdict.excused}
_OWN_MARK = "FAILSIG"
_BUCKET = regex(r"[A-Z][A-Z_0-9]+")
_PR_KEY = regex(r"(\d{1,18})(?: \S+)?")


class BucketEntry(NamedTuple):
    record: Any
    bucket: str
    source: LabelSource
    pr_number: int | None
    place: str


def is_answer(value: object) -> bool:
    """`{bucket: [job]}`. Dr. CI gains buckets over time."""
    if not isinstance(value, Mapping):
        return False
    if any(key in _LABELS and isinstance(jobs, list | None) for key, jobs in value.items()):
        return True
    return all(
        (_BUCKET.fullmatch(key) or key.upper() in _LABELS) and isinstance(jobs, list) and objects_in(jobs) == jobs
        for key, jobs in value.items()
    )


def is_keyed_by_pr(value: Mapping[str, Any]) -> bool:
    """`{"111421": answer}` or `{"90791 pytorch": answer}`, where an answer can be null."""
    return all(_PR_KEY.fullmatch(key) and (answer is None or is_answer(answer)) for key, answer in value.items())


def entries(value: Mapping[str, Any]) -> Iterator[BucketEntry]:
    for key, answer in [("", value)] if is_answer(value) else value.items():
        pr_number = int(key.split()[0]) if key else None
        source = LabelSource.FAILSIG if _OWN_MARK in map(str.upper, answer or ()) else LabelSource.DRCI
        for bucket, records in (answer or {}).items():
            if not isinstance(records, list):
                # A bucket that is not a list is reported as a bad record; any other key is an unknown field.
                records = [records] if records and bucket in _LABELS else []
            for number, record in enumerate(records, 1):
                yield BucketEntry(record, bucket.upper(), source, pr_number, f"{key} {bucket} job {number}".lstrip())


def job_from_entry(entry: BucketEntry, folder: Path) -> Job:
    job = job_from_record(entry.record, folder)
    label = _LABELS.get(entry.bucket)
    return replace(
        job,
        conclusion=job.conclusion or "failure",
        pr_number=job.pr_number or entry.pr_number,
        label=label,
        label_source=entry.source if label else LabelSource.GIVEN,
    )


def job_from_verdict(scored: Mapping[str, Any]) -> Job:
    """A job of `score --format json`. It has no conclusion, so it cannot overwrite the stored one."""
    record = {key: value for key, value in scored.items() if key != "failures"}
    lines = [failure.get("text") for failure in objects_in(scored.get("failures"))]
    job = job_from_record(record | {"failure_lines": lines, "label": scored["verdict"]})
    return replace(job, label_source=LabelSource.FAILSIG, record=None)
