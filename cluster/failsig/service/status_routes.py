"""For load balancers and monitors: the state of the service."""

from __future__ import annotations

from fastapi import APIRouter, Response
from prometheus_client.exposition import choose_encoder

from failsig.errors import FailsigError
from failsig.service.access import HEALTH_PATH
from failsig.service.context import Service, json_response

router = APIRouter(tags=["status"])


@router.get(HEALTH_PATH, openapi_extra={"security": []})
def health(service: Service) -> Response:
    """200 if the store can be read, else 503."""
    try:
        service.triage.needs_clustering()
    except FailsigError:
        # This route needs no token, and the error names a path.
        raise FailsigError("the store cannot be read") from None
    return json_response({"status": "ok", "trained": bool(service.triage.model_file)})


@router.get("/metrics", response_class=Response)
def metrics(service: Service) -> Response:
    """In Prometheus's text format."""
    encode, content_type = choose_encoder("text/plain")
    return Response(encode(service.metrics.registry), media_type=content_type)
