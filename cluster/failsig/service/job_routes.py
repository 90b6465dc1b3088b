"""Scores jobs, stores them as they are posted or as GitHub's webhook tells of them, and hands `run` its history."""

from __future__ import annotations

import logging
from dataclasses import asdict, replace
from datetime import UTC, datetime
from io import BytesIO
from typing import Annotated, Any
from urllib.parse import parse_qs
from zipfile import ZIP_DEFLATED, ZipFile

import anyio
from fastapi import APIRouter, BackgroundTasks, Header, HTTPException, Request, Response

from failsig.errors import FailsigError, InputError
from failsig.inputs import job_from_github, job_from_record, job_to_record
from failsig.inputs.environment import as_self_reported
from failsig.pipeline.run_history import JOBS_FILE, MODEL_FILE
from failsig.providers import connect
from failsig.records import Job
from failsig.report.scores import scores_to_json
from failsig.report.scores.json_formats import json_text
from failsig.service.access import WEBHOOK_PATH
from failsig.service.context import Context, RawBody, Service, json_response, parse_json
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
# GitHub can send the event a moment before it has the log.
_WAIT_SECONDS = (0, 5, 20)

logger = logging.getLogger("failsig")

_Header = Annotated[str, Header()]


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


@router.post(WEBHOOK_PATH.removeprefix(router.prefix), openapi_extra={"security": []})
def github_webhook(
    body: RawBody,
    service: Service,
    later: BackgroundTasks,
    x_hub_signature_256: _Header = "",
    x_github_event: _Header = "",
) -> Response:
    """Stores the job of a signed, completed `workflow_job` event, then fetches its run and its log."""
    if not service.access.webhook_secret:
        raise HTTPException(403, "the webhook is off: start the service with FAILSIG_WEBHOOK_SECRET set")
    if not service.access.is_signed(body, x_hub_signature_256):
        raise HTTPException(401, "X-Hub-Signature-256 does not match the body and the secret")
    if x_github_event != "workflow_job":
        return json_response({"ignored": "only workflow_job events are stored"})
    # A new webhook is sent as a form unless its content type is changed.
    if body.startswith(b"payload="):
        body = parse_qs(body.decode(errors="replace"), keep_blank_values=True)["payload"][0].encode()
    event = parse_json(body)
    if not isinstance(event, dict):
        raise InputError("the event must be a JSON object")
    # Events can arrive out of order, and only this one is final.
    if event.get("action") != "completed":
        return json_response({"ignored": "the job has not completed"})
    job = job_from_github(event.get("workflow_job", {}), {"repository": event.get("repository")})
    # A fork's `main`, and a run that a comment started, read as trunk here. Only the job's run can tell.
    if names_trunk := job.head_branch in service.triage.settings.trunk_branches:
        job = replace(job, head_branch="")
    stored = service.triage.add([job])
    service.metrics.stored.labels("webhook").inc(stored.new)
    if job.failed or job.cancelled or names_trunk:
        # After the answer, which GitHub wants within ten seconds.
        later.add_task(_complete_soon, job, service)
    return json_response(asdict(stored))


async def _complete_soon(job: Job, service: Context) -> None:
    for seconds in _WAIT_SECONDS:
        await anyio.sleep(seconds)
        try:
            await anyio.to_thread.run_sync(_complete, job, service, limiter=service.downloads)
            return
        except FailsigError as error:
            cause = str(error)
    logger.warning("Job %s is stored without its log or its run: %s", job.id, cause)


def _complete(job: Job, service: Context) -> None:
    """From the API that the environment names, and only with its token. No address in the event is ever used."""
    with connect("github", job.repo, service.triage.settings) as provider:
        if provider.server.has_token:
            service.triage.add([provider.completed(job)])
