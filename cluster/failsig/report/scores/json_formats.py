"""Verdicts for programs: failsig's own JSON, and Dr. CI's buckets."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from failsig.records import Account, ScoredFailure, ScoredJob, Scores
from failsig.settings import NO_PATTERNS, Patterns

_FROM_LOGS = ("failure_lines", "failure_captures", "failure_context", "log_tail", "log_url", "failures", "account")


def scores_to_json(scores: Scores) -> dict[str, Any]:
    from importlib.metadata import version

    return {
        "failsig": version("failsig"),
        "blocking": scores.blocking,
        "complete": scores.complete,
        "warnings": list(scores.warnings),
        "jobs": [_job_to_json(scored) for scored in scores.jobs],
    }


def render_json(scores: Scores) -> str:
    return json_text(scores_to_json(scores), indent=2)


def render_drci(scores: Scores, patterns: Patterns = NO_PATTERNS) -> str:
    # The empty FAILSIG bucket lets a reader tell these verdicts from Dr. CI's, so that failsig never learns from them.
    # It comes first, so that an answer that is cut off still has it.
    buckets: dict[str, list[Any]] = {"FAILSIG": [], "FAILED": [], "FLAKY": [], "BROKEN_TRUNK": [], "UNSTABLE": []}
    for scored in scores.jobs:
        bucket = scored.verdict.value if scored.verdict.excused and not scored.blocking else "FAILED"
        buckets[bucket].append(dict(_record(scored, patterns)))
    return json_text(buckets, indent=2)


def json_text(value: Any, indent: int | None = None) -> str:
    """ASCII that parses to `value`, and that gives a CI runner no command when it is printed."""
    return json.dumps(value, indent=indent).replace("##", r"#\u0023")


def _record(scored: ScoredJob, patterns: Patterns) -> Mapping[str, Any]:
    """The input record as it came, but for the secrets in what it quotes from a log."""
    from failsig.inputs.formats.native import attribute_for, job_to_record
    from failsig.logs import redact_all

    if (record := scored.job.record) is None:
        return job_to_record(scored.job)
    return {key: redact_all(own, patterns) if attribute_for(key) in _FROM_LOGS else own for key, own in record.items()}


def _job_to_json(scored: ScoredJob) -> dict[str, Any]:
    return {
        "id": scored.job.id,
        "name": scored.job.name,
        "html_url": scored.job.html_url,
        "verdict": scored.verdict.value,
        "blocking": scored.blocking,
        "worth_rerun": scored.worth_rerun,
        "p_flaky": round(scored.p_flaky, 4),
        "signature": scored.signature,
        "failures": [
            _plain(failure) | {"verdict": failure.verdict.value, "p_flaky": round(failure.p_flaky, 4)}
            for failure in scored.failures
        ],
        "reasons": list(scored.reasons),
        "links": [asdict(link) for link in scored.links],
        "allowed_to_fail": scored.job.allowed_to_fail,
        "account": scored.job.account and _plain(scored.job.account),
    }


def _plain(record: ScoredFailure | Account) -> dict[str, Any]:
    return {key: list(value) if isinstance(value, tuple) else value for key, value in asdict(record).items()}
