"""Scores jobs, stores them, and hands `failsig run` its history."""

from __future__ import annotations

from dataclasses import asdict, replace
from datetime import UTC, datetime
from io import BytesIO
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile

from fastapi import APIRouter, HTTPException, Request, Response

from failsig.errors import InputError
from failsig.inputs import job_from_record, job_to_record
from failsig.inputs.environment import as_self_reported
from failsig.pipeline.run_history import JOBS_FILE, MODEL_FILE
from failsig.records import Job
from failsig.report.scores import scores_to_json
from failsig.report.scores.json_formats import json_text
from failsig.service.context import RawBody, Service, json_response, parse_json
from failsig.support.problems import Problems

MOST_JOBS = 1000

router = APIRouter(prefix="/v1", tags=["jobs"])

_RECORDS = {
    "type": "array",
    "maxItems": MOST_JOBS,
    "items": {
        "type": "object",
        "description": "A job record, as in failsig's JSON Lines. `log_path` is ignored: send `log_tail`.",
        "required": ["id", "name"],
        "properties": {"id": {"type": ["integer", "string"]}, "name": {"type": "string"}},
    },
}
_EXAMPLE = {"id": 1, "name": "test", "conclusion": "failure", "pr_number": 12, "failure_lines": ["KeyError: 'scone'"]}


def _body_of(*lists: str) -> dict[str, Any]:
    schema = {"type": "object", "required": ["jobs"], "properties": dict.fromkeys(lists, _RECORDS)}
    content = {"application/json": {"schema": schema, "example": {"jobs": [_EXAMPLE]}}}
    return {"requestBody": {"required": True, "content": content}}


@router.post("/score", openapi_extra=_body_of("jobs", "context"))
def score(body: RawBody, service: Service) -> Response:
    """Verdicts, as `failsig score --format json` prints them. Stores nothing."""
    problems = Problems()
    jobs, context = _read(body, problems)
    scores = service.triage.score_jobs(jobs, context=context, problems=problems)
    for scored in scores.jobs:
        service.metrics.verdicts.labels(scored.verdict).inc()
    return json_response(scores_to_json(scores))


@router.post("/jobs", openapi_extra=_body_of("jobs"))
def add_jobs(body: RawBody, service: Service, request: Request) -> Response:
    """Stores jobs, all or none. They are evidence for the next request. Sending one twice changes nothing."""
    problems = Problems()
    jobs = _read(body, problems)[0]
    if request.scope.get("from_ci"):
        trunk, now = service.triage.settings.trunk_branches, datetime.now(UTC)
        jobs = [
            as_self_reported(replace(job, head_branch="") if job.head_branch in trunk else job, "ci", now)
            for job in jobs
        ]
    stored = service.triage.add(jobs)
    service.metrics.stored.labels("api").inc(stored.new)
    return json_response(asdict(stored) | {"warnings": [*problems.messages, *stored.warnings]})


@router.get("/history", response_class=Response)
def history(service: Service, job: str, repo: str = "") -> Response:
    """A zip for `failsig run`: the model file, and the runs of this job that are newer."""
    service.train_if_corrected()
    # The jobs first, so that a model that is written meanwhile leaves no gap.
    records = [json_text(job_to_record(newer)) for newer in service.triage.jobs_since_training(repo, job)]
    with ZipFile(content := BytesIO(), "w", ZIP_DEFLATED, compresslevel=1) as archive:
        if records:
            archive.writestr(JOBS_FILE, "\n".join(records))
        if model := service.triage.model_file:
            archive.write(model, MODEL_FILE)
    return Response(content.getvalue(), media_type="application/zip")


def _read(body: bytes, problems: Problems) -> tuple[list[Job], list[Job]]:
    """The jobs and their context. A bare list of jobs, or one job, is taken too."""
    document = parse_json(body)
    if not (isinstance(document, dict) and "jobs" in document):
        document = {"jobs": document if isinstance(document, list) else [document]}
    return _jobs("jobs", document["jobs"], problems), _jobs("context", document.get("context") or [], problems)


def _jobs(name: str, records: object, problems: Problems) -> list[Job]:
    if not isinstance(records, list):
        raise InputError(f"{name} must be a list of job records")
    if len(records) > MOST_JOBS:
        raise HTTPException(413, f"{name} has {len(records):,} records; the limit is {MOST_JOBS:,} a request")
    jobs = []
    for number, record in enumerate(records):
        try:
            jobs.append(job_from_record(record))
        except InputError as error:
            raise InputError(f"{name}[{number}]: {error}") from None
        if record.get("log_path"):
            # That log may hold a failure that the record does not, so a gate must not pass.
            problems.lost(f"job {jobs[-1].id}: the service opens no log_path; send the text as log_tail")
    return jobs
