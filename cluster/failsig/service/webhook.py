"""Takes GitHub's `workflow_job` events."""

from __future__ import annotations

import logging
from dataclasses import asdict, replace
from typing import Annotated
from urllib.parse import parse_qs

import anyio
from fastapi import APIRouter, BackgroundTasks, Header, HTTPException, Response

from failsig.errors import FailsigError, InputError
from failsig.inputs import job_from_github
from failsig.providers import connect
from failsig.records import Job
from failsig.service.access import WEBHOOK_PATH
from failsig.service.context import Context, RawBody, Service, json_response, parse_json

# GitHub can send the event a moment before it has the log.
_WAIT_SECONDS = (0, 5, 20)

logger = logging.getLogger("failsig")
router = APIRouter(tags=["jobs"])

_Header = Annotated[str, Header()]


@router.post(WEBHOOK_PATH, openapi_extra={"security": []})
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
        later.add_task(_add_log_soon, job, service)
    return json_response(asdict(stored))


async def _add_log_soon(job: Job, service: Context) -> None:
    for seconds in _WAIT_SECONDS:
        await anyio.sleep(seconds)
        try:
            await anyio.to_thread.run_sync(_add_log, job, service, limiter=service.downloads)
            return
        except FailsigError as error:
            cause = str(error)
    logger.warning("Job %s is stored without its log or its run: %s", job.id, cause)


def _add_log(job: Job, service: Context) -> None:
    """From the API that the environment names, and only with its token. No address in the event is ever used."""
    with connect("github", job.repo, service.triage.settings) as provider:
        if provider.server.has_token:
            service.triage.add([provider.completed(job)])
