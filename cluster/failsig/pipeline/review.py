"""A reviewer's corrections: checked, recorded, and applied at once."""

from __future__ import annotations

import logging
import sqlite3
import time
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import Any

from failsig.errors import InputError
from failsig.fingerprints import SEVERAL_PARAMETERS
from failsig.fingerprints.masks import mask_test
from failsig.history.jobs import moment, seconds
from failsig.inputs.environment import current_job
from failsig.signatures.corrections import REGROUPINGS, Correction, CorrectionKind, Review, scope_of, shared_errors
from failsig.store.corrections import add_correction, load_corrections, mark_undone
from failsig.store.fingerprints import load_members
from failsig.store.jobs import find_jobs, newest_time
from failsig.store.results import stored_repos
from failsig.store.signatures import load_lineages, load_reviews, regroup, resolve, set_founder
from failsig.verdicts.overrides import parse_day

LONGEST_LABEL = 2000


logger = logging.getLogger("failsig")


def label(
    db: sqlite3.Connection,
    target: str,
    repo: str | None,
    details: Mapping[str, Any],
    author: str,
    seen: datetime | None = None,
) -> Correction:
    if not details:
        raise InputError("give a verdict, a title, a note or a ticket")
    check_texts(details)
    check_expiry(db, details)
    if repo is None and (signature := resolve(db, target)):
        reviews = load_reviews(db)
        refuse_if_newer(
            [c for c in reviews.corrections if reviews.aliases.get(c.subject, c.subject) == signature], seen
        )
        if "verdict" in details:
            details = {**details, "covers": scope_of(load_members(db, [signature]))}
        elif "expires" in details and not reviews.signatures.get(signature, Review()).verdict:
            raise InputError("an expiry needs a verdict")
        return add_correction(db, time.time(), author, CorrectionKind.SIGNATURE_LABEL, signature, details)
    jobs = {name: key for name, key in find_jobs(db, target).items() if repo in (None, name)}
    if not jobs:
        raise InputError(f"the store has no signature and no job with the id {target!r}")
    if len(jobs) > 1:
        raise InputError(f"several repositories have a job {target}: choose one of {', '.join(jobs)} with --repo")
    if "expires" in details:
        raise InputError("only a signature's verdict can expire")
    (job,) = jobs.values()
    return add_correction(db, time.time(), author, CorrectionKind.JOB_LABEL, target, {**details, "job": job})


def refuse_if_newer(corrections: Sequence[Correction], seen: datetime | None) -> None:
    """`seen` is when the newest decision was made, or undone, that the reviewer had in view."""
    for done in reversed(corrections) if seen else ():
        if seconds(done.undone_at or done.time) > seconds(seen):
            did = f"{done.undone_by} undid this: {done.author}" if done.undone_at else done.author
            raise InputError(f"there is a newer decision: {did} {done.summary}")


def check_expiry(db: sqlite3.Connection, details: Mapping[str, str]) -> None:
    if details.get("expires") and (newest := moment(newest_time(db))) and details["expires"] < str(newest.date()):
        raise InputError(f"the expiry, {details['expires']}, is before the newest job's day, {newest.date()}")


def check_texts(details: Mapping[str, str]) -> None:
    for key, value in details.items():
        if len(value) > LONGEST_LABEL:
            raise InputError(f"the {key} has {len(value):,} characters; the limit is {LONGEST_LABEL:,}")
        if value.encode(errors="ignore").decode() != value:
            raise InputError(f"the {key} is not UTF-8 text")


def merge(db: sqlite3.Connection, into: str, others: Sequence[str], author: str) -> Correction:
    kept = _signature(db, into)
    merged = sorted({_signature(db, other) for other in others} - {kept})
    if not merged:
        raise InputError(f"these are one signature already: {kept}")
    members = load_members(db, [kept, *merged])
    if generic := next((member for member in members if member.generic), None):
        raise InputError(f"signature {generic.signature} names no cause, so it cannot be merged with one")
    # Each signature is named by its own cluster. What earlier merges brought in comes along only while they stand.
    founders = {lineage.founder for lineage in load_lineages(db) if lineage.id in (kept, *merged)}
    own_cluster = {member.signature: member.cluster for member in members if member.id in founders}
    named = [member.id for member in members if member.cluster == own_cluster.get(member.signature, member.cluster)]
    details = {"merged": merged, "fingerprints": named, "covers": scope_of(members), "teaches": shared_errors(members)}
    correction = add_correction(db, time.time(), author, CorrectionKind.MERGE, kept, details)
    regroup(db)
    if (review := load_reviews(db).signatures.get(kept)) and review.verdict and review.verdict.excused:
        logger.warning("The label %s by %s now excuses all of the merged signatures.", review.verdict, review.author)
    return correction


def split(db: sqlite3.Connection, signature: str, fingerprints: Sequence[str], author: str) -> tuple[Correction, str]:
    """Also returns the id of the part that was split off."""
    signature = _signature(db, signature)
    members = load_members(db, [signature])
    if unknown := sorted(set(fingerprints) - {member.id for member in members}):
        raise InputError(
            f"signature {signature} has no fingerprint {unknown[0]!r}; `failsig signatures {signature}` lists them"
        )
    moving = [member for member in members if member.id in fingerprints]
    staying = [member for member in members if member.id not in fingerprints]
    if not all(member.cluster for member in members):
        raise InputError(f"signature {signature} has not been clustered in this store yet: run `failsig cluster`")
    if not (moving and staying):
        raise InputError(f"name some of the {len(members)} fingerprints of signature {signature}, but not all")
    founder = next(lineage.founder for lineage in load_lineages(db) if lineage.id == signature)
    if took_founder := founder in fingerprints:
        # The id stays with the rest. `undo` finds the old founder first in the list.
        set_founder(db, signature, staying[0].id)
        moving.sort(key=lambda member: member.id != founder)
    whole = {member.cause for member in moving}.isdisjoint(member.cause for member in staying)
    details = {"fingerprints": [member.id for member in moving], "whole_causes": whole, "took_founder": took_founder}
    correction = add_correction(db, time.time(), author, CorrectionKind.SPLIT, signature, details)
    regroup(db)
    return correction, next(str(member.signature) for member in load_members(db) if member.id == moving[0].id)


def undo(db: sqlite3.Connection, number: int, author: str) -> Correction:
    correction = next((correction for correction in load_corrections(db) if correction.number == number), None)
    if correction is None:
        raise InputError(f"there is no correction {number}; `failsig corrections` lists them")
    if correction.undone_at:
        raise InputError(f"correction {number} was already undone, by {correction.undone_by}")
    if correction.kind == CorrectionKind.SPLIT:
        _refuse_if_merged_since(db, correction)
    mark_undone(db, number, time.time(), author)
    if correction.details.get("took_founder"):
        _return_founder(db, correction.subject, correction.details["fingerprints"][:1])
    if correction.kind in REGROUPINGS:
        regroup(db)
    return next(correction for correction in load_corrections(db) if correction.number == number)


def _refuse_if_merged_since(db: sqlite3.Connection, split: Correction) -> None:
    """Back among the rest, the part that was split off would drag all of it into that merge."""
    founded = {own.id for own in load_lineages(db) if own.founder in split.details["fingerprints"] and own.split_from}
    for later in load_corrections(db):
        if later.number > split.number and later.kind == CorrectionKind.MERGE and not later.undone_at:
            merged = {later.subject, *later.details["merged"]}
            if merged & founded and split.subject not in merged:
                raise InputError(f"correction {later.number} merged what this one split off; undo that one first")


def _return_founder(db: sqlite3.Connection, signature: str, founders: Sequence[str]) -> None:
    """After a prune and an export, the fingerprint may be gone."""
    for member in load_members(db):
        if member.id in founders:
            set_founder(db, signature, member.id)


def _signature(db: sqlite3.Connection, signature: str) -> str:
    if resolved := resolve(db, signature):
        return resolved
    raise InputError(f"the store has no signature {signature!r}; `failsig signatures` lists them")


def decide_on_test(
    db: sqlite3.Connection,
    kind: CorrectionKind,
    test: str,
    repo: str | None,
    said: Mapping[str, str | date | None],
    author: str,
    seen: datetime | None,
) -> Correction:
    """`said` has the ticket, the note and the expiry, each None if it is not given."""
    details = {key: str(parse_day(value) if key == "expires" else value) for key, value in said.items() if value}
    check_texts({"test": test} | details)
    check_expiry(db, details)
    name, stored = _whole_name(db, kind, test), {own.lower(): own for own in stored_repos(db)}
    if repo and repo.lower() not in stored:
        raise InputError(f"the store has no job of {repo[:200]!r}")
    if len(stored) > 1 and (repo := stored.get((current_job().repo if repo is None else repo).lower())):
        details["repo"] = repo
    earlier = [done for done in load_corrections(db) if done.subject == name]
    refuse_if_newer([done for done in earlier if not repo or done.details.get("repo", repo) == repo], seen)
    return add_correction(db, time.time(), author, kind, name, details)


def _whole_name(db: sqlite3.Connection, kind: CorrectionKind, test: str) -> str:
    known = {member.test.removesuffix(SEVERAL_PARAMETERS) for member in load_members(db)}
    known |= {done.subject for done in load_corrections(db) if done.kind == CorrectionKind.QUARANTINE}
    if not (name := test if test in known else mask_test(test)):
        raise InputError("give a test's name")
    end = name.replace("#", ".")
    endings = tuple(separator + end for separator in ":./ ")
    found = [name] if name in known else sorted(own for own in known if own == end or own.endswith(endings))
    if len(found) > 1:
        raise InputError(f"{len(found):,} tests end in {name!r}, such as {found[0]} and {found[1]}; give more of it")
    if not found:
        if kind == CorrectionKind.RELEASE:
            raise InputError(f"the store has no test {name!r}; `failsig tests` lists them")
        # A test that hangs can fail its job without being named.
        logger.warning("No stored failure is of a test %r, so it is taken as it is spelled.", name)
    return found[0] if found else name
