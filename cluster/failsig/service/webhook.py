"""Takes GitHub's `workflow_job` events."""

from __future__ import annotations

from dataclasses import asdict
from typing import Annotated
from urllib.parse import parse_qs

from fastapi import APIRouter, Header, HTTPException, Response

from failsig.errors import InputError
from failsig.readers import job_from_github
from failsig.service.context import RawBody, Service, json_response, parse_json
from failsig.service.guard import WEBHOOK_PATH

router = APIRouter(tags=["jobs"])

_Header = Annotated[str, Header()]


@router.post(WEBHOOK_PATH, openapi_extra={"security": []})
def github_webhook(
    body: RawBody, service: Service, x_hub_signature_256: _Header = "", x_github_event: _Header = ""
) -> Response:
    """Stores the job of a signed, completed `workflow_job` event. A redelivery changes nothing."""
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
    stored = service.triage.add(
        [job_from_github(event.get("workflow_job", {}), {"repository": event.get("repository")})]
    )
    service.metrics.stored.labels("webhook").inc(stored.new)
    return json_response(asdict(stored))
