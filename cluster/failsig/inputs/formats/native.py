"""The job record, in both directions."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import MISSING, asdict, fields, make_dataclass, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, cast

import orjson

from failsig.errors import InputError
from failsig.inputs import values
from failsig.inputs.values import as_name, as_time
from failsig.records import FAILED_CONCLUSIONS, Account, Failure, Job, Trial


class _Field(NamedTuple):
    attribute: str
    convert: Callable[[Any], Any]
    keys: tuple[str, ...]
    """The record's own name for it, then other names, best first."""


_FAILURE_TEXTS = ("text", "message", "test", "error_type", "tail", "subject", "place")
_ACCOUNT_FIELDS: dict[str, Callable[[Any], Any]] = {
    "failed_tests": values.as_tally,
    "picked_tests": values.as_tally,
    "passed_tests": values.as_tally,
    "unfinished": values.as_text,
    "tests_ran": values.as_flag,
    "tests_retried": values.as_flag,
    "failed_steps": values.as_lines,
    "left_over": values.as_lines,
    "commands": values.as_lines,
}


def _from_cell(value: object) -> object:
    """A table holds a list or an object as JSON."""
    return orjson.loads(value) if isinstance(value, str) and value.startswith(("[", "{")) else value


def _as_failures(value: object) -> tuple[Failure, ...]:
    value = _from_cell(value)
    if not isinstance(value, list | tuple) or not all(isinstance(item, Mapping) and "text" in item for item in value):
        raise ValueError("is not a list of objects with a text")
    return tuple(
        Failure(
            **{key: values.as_text(item.get(key) or "") for key in _FAILURE_TEXTS},
            line_number=values.as_count(item.get("line_number") or 0),
            passed_on_retry=item.get("passed_on_retry") is True,
            attempts=values.as_count(item.get("attempts") or 1) or 1,
        )
        for item in value
    )


def _as_trials(value: object) -> tuple[Trial, ...]:
    value = _from_cell(value)
    if not isinstance(value, list | tuple) or not all(isinstance(item, Mapping) and "test" in item for item in value):
        raise ValueError("is not a list of objects with a test")
    return tuple(
        Trial(
            values.as_text(item["test"]),
            values.as_text(item.get("where") or ""),
            values.as_tally(item.get("runs") or 0),
            values.as_tally(item.get("failures") or 0),
        )
        for item in value
    )


def _as_account(value: object) -> Account | None:
    """Other exports have a field of this name for the customer's account, which is ignored like any unknown field."""
    value = _from_cell(value)
    given = {
        key: read(item) for key, read in _ACCOUNT_FIELDS.items() if (item := values.nested(value, key)) is not None
    }
    return Account(**given) if given else None


def _as_hashes(value: object) -> tuple[int, ...]:
    value = _from_cell(value)
    if not isinstance(value, list | tuple) or not all(type(item) is int and 0 <= item < 2**32 for item in value):
        raise ValueError("is not a list of 32-bit numbers")
    return tuple(value)


def _as_path(value: object) -> str:
    path = as_name(value)
    if "\0" in path:
        raise ValueError("is not a path")
    return path


_FIELDS = (
    _Field("id", values.as_id, ("id", "job_id")),
    _Field("name", values.as_job_name, ("name",)),
    _Field("repo", as_name, ("repo",)),
    _Field("job_name", values.as_job_name, ("jobName",)),
    _Field("conclusion", values.as_conclusion, ("conclusion",)),
    _Field("time", as_time, ("time", "started_at", "start_time", "created_at")),
    _Field("completed_at", as_time, ("completed_at", "finished_at", "end_time")),
    _Field("head_sha", as_name, ("head_sha", "sha")),
    _Field("head_branch", as_name, ("head_branch", "branch")),
    _Field("head_repo", as_name, ("head_repo",)),
    _Field("base_sha", as_name, ("base_sha",)),
    _Field("pr_number", values.as_count, ("pr_number", "pr")),
    _Field("workflow_id", values.as_id, ("workflowId", "run_id")),
    _Field("run_attempt", values.as_count, ("run_attempt", "attempt")),
    _Field("runner_name", as_name, ("runnerName",)),
    _Field("html_url", as_name, ("html_url",)),
    _Field("log_url", as_name, ("logUrl",)),
    _Field("step", as_name, ("step",)),
    _Field("author_email", as_name, ("authorEmail",)),
    _Field("author_hash", as_name, ("author_hash",)),
    _Field("failure_lines", values.as_lines, ("failure_lines", "failure_line")),
    _Field("failure_captures", values.as_lines, ("failure_captures",)),
    _Field("failure_context", values.as_lines, ("failure_context",)),
    _Field("log_tail", values.as_text, ("log_tail",)),
    _Field("log_path", _as_path, ("log_path",)),
    _Field("failures", _as_failures, ("failures",)),
    _Field("account", _as_account, ("account",)),
    _Field("changed_files", values.as_paths, ("changed_files",)),
    _Field("allowed_to_fail", values.as_flag, ("allowed_to_fail", "allow_failure", "continue_on_error")),
    _Field("routine_lines", _as_hashes, ("routine_lines",)),
    _Field("passed_test_names", values.as_lines, ("passed_test_names",)),
    _Field("skipped_test_names", values.as_lines, ("skipped_test_names",)),
    _Field("trials", _as_trials, ("trials",)),
    _Field("let_through", values.as_flag, ("let_through",)),
    _Field("label", values.as_label, ("label",)),
    _Field("label_source", values.as_label_source, ("label_source",)),
)
_RANKED_FIELDS = {values.bare_key(key): (rank, field) for field in _FIELDS for rank, key in enumerate(field.keys)}
_brief = reprlib.Repr()
_brief.maxstring = 60

# Job's slots, without its guard against change: setting each field of a frozen class past that guard would be half
# of the time that reading takes. A finished draft becomes a Job by taking its class.
_Draft: Any = make_dataclass(
    "_Draft",
    [(field.name, Any, "" if field.default is MISSING else field.default) for field in fields(Job)],
    slots=True,
)


def attribute_for(key: str) -> str | None:
    """The attribute of Job that a record's key or a table's heading fills."""
    ranked = _RANKED_FIELDS.get(values.bare_key(key))
    return ranked[1].attribute if ranked else None


def job_from_record(record: Mapping[str, Any], folder: Path | None = None, *, repo: str = "") -> Job:
    """The job that a native or Dr. CI record describes.

    `log_path` is resolved against `folder`, and dropped without one, so that a record from
    the network cannot name a file. `repo` is for a record that names none. Raises InputError
    with the field and the cause.
    """
    if type(record) is not dict and not isinstance(record, Mapping):
        raise InputError(f"a job must be an object with id and name, not {_brief.repr(record)}")
    job = _Draft()
    for key, attribute, convert in _plan(tuple(record)):
        value = record[key]
        if value is None or value == "":
            continue
        try:
            # Most fields are plain text, which is quicker without a call to Python code.
            value = value.strip() if convert is as_name and type(value) is str else convert(value)
        except ValueError as error:
            raise InputError(f"{key} {_brief.repr(value)} {error}") from None
        if value or attribute == "id":
            setattr(job, attribute, value)
    if job.id == "":
        raise InputError("id is missing")
    job.name = job.name or job.job_name
    if not job.name:
        raise InputError("name is missing")
    job.repo = job.repo or (job.html_url and values.repo_in_url(job.html_url)) or repo
    if job.log_path:
        job.log_path = folder and (folder / job.log_path).absolute()
    job.record, job.__class__ = record, Job
    if job.conclusion:
        return cast("Job", job)
    return replace(cast("Job", job), conclusion=_conclusion_by_another_name(record, job.failed))


@lru_cache(maxsize=512)
def _plan(keys: Iterable[object]) -> tuple[tuple[str, str, Callable[[Any], Any]], ...]:
    """How to read records with these keys. Better names come later, so that their values win."""
    known = [
        (key, *ranked) for key in keys if isinstance(key, str) and (ranked := _RANKED_FIELDS.get(values.bare_key(key)))
    ]
    known.sort(key=lambda entry: (-entry[1], entry[0] in entry[2].keys))
    return tuple((key, field.attribute, field.convert) for key, _, field in known)


def stands_in_for_conclusion(key: object) -> bool:
    return isinstance(key, str) and values.bare_key(key) in ("status", "result", "outcome", "state")


def _conclusion_by_another_name(record: Mapping[str, Any], failed: bool) -> str:
    """Ignored as an unknown field, `"status": "failed"` would make a failed job look harmless."""
    said = [(key, value) for key, value in record.items() if stands_in_for_conclusion(key) and value not in (None, "")]
    conclusions, faults = [], []
    for key, value in said:
        try:
            conclusions.append(values.as_conclusion(value))
        except ValueError as error:
            faults.append(f"{key} {_brief.repr(value)} {error}")
    if faults and not conclusions and not failed:
        raise InputError(faults[0])
    # Where two disagree, the failure counts.
    return max(conclusions, key=lambda conclusion: (conclusion in FAILED_CONCLUSIONS, conclusion != ""), default="")


def says_how_it_went(record: Mapping[str, Any]) -> bool:
    """An empty conclusion says that the job is still running. A record without any says nothing."""
    return any(attribute_for(key) == "conclusion" or stands_in_for_conclusion(key) for key in record)


def job_to_record(job: Job) -> dict[str, Any]:
    """The record that `job_from_record` reads back as this job, ready for JSON and without empty fields."""
    record: dict[str, Any] = {}
    for attribute, _, keys in _FIELDS:
        value = getattr(job, attribute)
        if value or attribute == "id":
            record[keys[0]] = value if type(value) in (str, int, bool) else _for_json(value)
    if not job.conclusion and not job.failed:
        record["conclusion"] = ""
    if job.label is None:
        del record["label_source"]
    return record


def _for_json(value: object) -> object:
    match value:
        case datetime():
            return value.isoformat().replace("+00:00", "Z")
        case tuple():
            return [_for_json(item) for item in value]
        case Failure():
            return {own.name: item for own in fields(value) if (item := getattr(value, own.name)) != own.default}
        case Trial():
            return asdict(value)
        case Account():
            said = {key: item for key in _ACCOUNT_FIELDS if (item := getattr(value, key)) not in (None, "", ())}
            return {key: _for_json(item) for key, item in said.items()}
        case int():
            return value
    return str(value)
