"""A reviewer's word on a test: keep it in quarantine, or out of it."""

from __future__ import annotations

import logging
import sqlite3
import time
from collections.abc import Mapping
from datetime import date, datetime

from failsig.errors import InputError
from failsig.fingerprints import SEVERAL_PARAMETERS
from failsig.fingerprints.masks import mask_test
from failsig.inputs.environment import current_job
from failsig.pipeline.review import check_expiry, check_texts, refuse_if_newer
from failsig.signatures.corrections import Correction, CorrectionKind
from failsig.store.corrections import add_correction, load_corrections
from failsig.store.fingerprints import load_members
from failsig.store.results import stored_repos
from failsig.verdicts.overrides import parse_day

logger = logging.getLogger("failsig")


def decide(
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
