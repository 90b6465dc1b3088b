"""Takes the secrets and the author's address out of a job before it is stored or shown."""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from typing import Any

from failsig.fingerprints import digest
from failsig.logs import redact, test_names
from failsig.records import Failure, Job
from failsig.settings import Patterns

LINE_FIELDS = ("failure_lines", "failure_captures", "failure_context")
FAILURE_TEXTS = ("text", "message", "test", "error_type", "tail", "subject", "place")
_LONGEST_KEPT_TAIL = 4000
_LONGEST_KEPT_LINE = 2000


def masked_fields(job: Job, patterns: Patterns, salt: str) -> dict[str, Any]:
    """Only those that change, and not the log's tail."""
    changes: dict[str, Any] = {}
    if job.author_email:
        changes.update(author_email="", author_hash=digest(salt, job.author_email.lower()))
    for name in LINE_FIELDS:
        if lines := getattr(job, name):
            masked = tuple(redact(line[: 2 * _LONGEST_KEPT_LINE], patterns)[:_LONGEST_KEPT_LINE] for line in lines)
            if masked != lines:
                changes[name] = masked
    for name in ("name", "job_name", "step", "head_branch", "runner_name"):
        if (text := getattr(job, name)) and (clean := _masked_name(text, patterns)) != text:
            changes[name] = clean
    for name in ("html_url", "log_url"):
        if (url := getattr(job, name)) and ("?" in url or "@" in url):
            changes[name] = redact(url, patterns)
    if job.failures:
        changes["failures"] = tuple(masked_failure(failure, patterns) for failure in job.failures)
    for name in ("passed_test_names", "skipped_test_names"):
        if names := getattr(job, name):
            changes[name] = test_names(names, patterns)
    if account := job.account:
        changes["account"] = replace(
            account,
            unfinished=redact(account.unfinished, patterns),
            failed_steps=tuple(redact(step, patterns) for step in account.failed_steps),
            commands=tuple(redact(command, patterns) for command in account.commands),
            left_over=tuple(redact(clause, patterns) for clause in account.left_over),
        )
    return changes


def masked_tail(tail: str, patterns: Patterns) -> str:
    # Masked before it is cut to size: half a token would no longer be recognised.
    return redact(tail[-2 * _LONGEST_KEPT_TAIL :], patterns)[-_LONGEST_KEPT_TAIL:]


def masked_failure(failure: Failure, patterns: Patterns) -> Failure:
    texts: dict[str, Any] = {name: redact(text, patterns) for name in FAILURE_TEXTS if (text := getattr(failure, name))}
    return replace(failure, **texts)


@lru_cache(maxsize=20_000)
def _masked_name(name: str, patterns: Patterns) -> str:
    return redact(name, patterns)
