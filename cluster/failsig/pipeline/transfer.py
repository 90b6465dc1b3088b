"""Writes the store's jobs as records, and takes their signature ids and corrections into another store."""

from __future__ import annotations

import re
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain
from typing import Any

from failsig.history.jobs import FailureSummary, seconds, telling
from failsig.inputs import job_to_record
from failsig.records import Job, LabelSource, Verdict
from failsig.signatures.corrections import REGROUPINGS, CorrectionKind, Review
from failsig.signatures.ids import ID_LENGTH, Lineage
from failsig.store import Store
from failsig.store.corrections import add_correction, bound_verdicts
from failsig.store.jobs import all_jobs, count_jobs, find_jobs
from failsig.store.signatures import Reviews, adopt_id, adopt_lineage, load_lineages, load_reviews
from failsig.store.summaries import load_failures
from failsig.support.problems import Problems

_SIGNATURE_ID = re.compile(f"[0-9a-f]{{{ID_LENGTH}}}")
_ON_TESTS = (CorrectionKind.QUARANTINE, CorrectionKind.RELEASE)
_MALFORMED = (KeyError, TypeError, ValueError)


def export(store: Store) -> Iterator[dict[str, Any]]:
    """Every line is a job, so what belongs to no job rides on the last one."""
    with store.read() as db:
        identities, reviews, total = load_failures(db), load_reviews(db), count_jobs(db)
        unwritten = dict(reviews.signatures)
        for number, (key, job) in enumerate(all_jobs(db), 1):
            failures, review = identities.get(key, []), reviews.jobs.get(key)
            said = [_review_record(review)] if review else []
            if review and review.verdict:
                said[0]["replaces"] = {"label": job.label, "label_source": job.label_source}
                job = replace(job, label=review.verdict, label_source=LabelSource.REVIEWER)
            record = job_to_record(job) | {"signature": telling(failures)[0].signature if failures else None}
            signatures = {failure.fingerprint: failure.signature for failure in failures if failure.signature}
            for signature in list(unwritten) if number == total else signatures.values():
                if signature in unwritten:
                    said.append({"signature": signature} | _review_record(unwritten.pop(signature)))
            more: dict[str, Any] = {"signatures": signatures, "reviews": said}
            if number == total:
                more["regroupings"] = _regrouping_records(reviews)
                more["quarantine"] = _quarantine_records(reviews)
                more["lineages"] = _lineage_records(reviews, load_lineages(db), identities.values())
            yield record | {name: value for name, value in more.items() if value}


def before_review(job: Job) -> Job:
    """An exported job with the label that its review replaced, so that the review can still be undone."""
    for entry in _entries(job, "reviews") if job.label_source == LabelSource.REVIEWER else ():
        try:
            label, source = entry["replaces"]["label"], entry["replaces"]["label_source"]
            if _review_of(entry).verdict == job.label:
                return replace(job, label=Verdict(label) if label else None, label_source=LabelSource(source))
        except _MALFORMED:
            continue
    return job


def adopt_exported(db: sqlite3.Connection, jobs: Sequence[Job], problems: Problems) -> None:
    ids: dict[str, str] = {}
    for job in jobs:
        if job.record and isinstance(signatures := job.record.get("signatures"), Mapping):
            ids |= {fingerprint: signature for fingerprint, signature in signatures.items() if _is_id(signature)}
    for fingerprint, signature in ids.items():
        adopt_id(db, signature, fingerprint)
    corrected = [
        job for job in jobs if job.record and not job.record.keys().isdisjoint(("reviews", "lineages", "quarantine"))
    ]
    if not corrected:
        return
    reviews = load_reviews(db)
    known = {(c.kind, reviews.aliases.get(c.subject, c.subject), c.time) for c in reviews.corrections}
    for job in corrected:
        for entry in _entries(job, "lineages"):
            old, founder, today = map(entry.get, ("id", "founder", "merged_into"))
            if _is_id(old) and isinstance(founder, str) and (today is None or _is_id(today)):
                adopt_lineage(db, Lineage(str(old), founder, today))
        for entry in _entries(job, "reviews") + _entries(job, "regroupings") + _entries(job, "quarantine"):
            try:
                if "reviewed_at" in entry:
                    review, (kind, subject, details) = _review_of(entry), _correction_of(db, job, entry)
                    if (identity := (kind, reviews.aliases.get(subject, subject), review.time)) not in known:
                        add_correction(db, seconds(review.time), review.author, kind, subject, details)
                        known.add(identity)
            except _MALFORMED as error:
                problems.note(f"job {job.id}: a correction was left out: {error}")
    bound_verdicts(db)


def _review_record(review: Review) -> dict[str, Any]:
    return review.details() | {"author": review.author, "reviewed_at": review.time.isoformat() if review.time else ""}


def _regrouping_records(reviews: Reviews) -> list[dict[str, Any]]:
    return [
        {"kind": c.kind, "signature": c.subject, **c.details} | _review_record(Review(author=c.author, time=c.time))
        for c in reviews.corrections
        if c.kind in REGROUPINGS and not c.undone_at
    ]


def _quarantine_records(reviews: Reviews) -> list[dict[str, Any]]:
    return [
        {"kind": c.kind, "test": c.subject, **c.details} | _review_record(Review(author=c.author, time=c.time))
        for c in reviews.corrections
        if c.kind in _ON_TESTS and not c.undone_at
    ]


def _lineage_records(
    reviews: Reviews, lineages: Iterable[Lineage], identities: Iterable[Iterable[FailureSummary]]
) -> list[dict[str, Any]]:
    """Of the ids that were corrected or merged. A founder that was pruned gives way to a fingerprint that has jobs."""
    involved = {
        *reviews.aliases,
        *reviews.aliases.values(),
        *(c.subject for c in reviews.corrections if not c.undone_at),
    }
    exported = defaultdict(set)
    for failure in chain.from_iterable(identities):
        exported[failure.signature].add(failure.fingerprint)
    records = []
    for signature, founder, merged_into, _ in sorted(lineage for lineage in lineages if lineage.id in involved):
        if founder not in exported[signature]:
            founder = min(exported[signature], default=founder)
        records.append({"id": signature, "founder": founder, "merged_into": merged_into})
    return records


def _review_of(entry: Mapping[str, Any]) -> Review:
    return Review().updated(entry, str(entry.get("author", "")), datetime.fromisoformat(entry["reviewed_at"]))


def _correction_of(
    db: sqlite3.Connection, job: Job, entry: Mapping[str, Any]
) -> tuple[CorrectionKind, str, Mapping[str, Any]]:
    if entry.get("kind") in _ON_TESTS:
        said = {key: str(entry[key]) for key in ("ticket", "expires", "note", "repo") if key in entry}
        return CorrectionKind(entry["kind"]), str(entry["test"]), said
    if "signature" not in entry:
        key = find_jobs(db, str(job.id))[job.repo]
        return CorrectionKind.JOB_LABEL, str(job.id), {**_review_of(entry).details(), "job": key}
    if not _is_id(entry["signature"]):
        raise ValueError(f"{entry['signature']!r} is not a signature's id")
    if entry.get("kind") not in REGROUPINGS:
        return CorrectionKind.SIGNATURE_LABEL, entry["signature"], _review_of(entry).details()
    details: dict[str, Any] = {"fingerprints": list(map(str, entry["fingerprints"]))}
    if entry["kind"] == CorrectionKind.MERGE:
        details["merged"] = list(map(str, entry["merged"]))
        details |= {key: list(map(str, entry[key])) for key in ("covers", "teaches") if key in entry}
    else:
        details |= {flag: bool(entry.get(flag)) for flag in ("whole_causes", "took_founder")}
    return CorrectionKind(entry["kind"]), entry["signature"], details


def _entries(job: Job, key: str) -> list[Mapping[str, Any]]:
    entries = job.record.get(key) if job.record else None
    return [entry for entry in entries if isinstance(entry, Mapping)] if isinstance(entries, list) else []


def _is_id(value: object) -> bool:
    return isinstance(value, str) and _SIGNATURE_ID.fullmatch(value) is not None
