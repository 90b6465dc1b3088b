"""For load balancers and Prometheus: the service's health, and its counts of requests and verdicts."""

from __future__ import annotations

import time

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from prometheus_client.exposition import choose_encoder
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from failsig.errors import FailsigError
from failsig.service.access import HEALTH_PATH
from failsig.triage import Triage

_BUCKETS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)

router = APIRouter(tags=["status"])


class Metrics:
    """Label values are the service's own words, never a client's, so they are few."""

    def __init__(self, triage: Triage) -> None:
        self.registry = own = CollectorRegistry()
        self.requests = Counter("failsig_requests", "Requests, by route and status.", ["route", "status"], registry=own)
        self.seconds = Histogram(
            "failsig_request_seconds", "Time to answer, by route.", ["route"], registry=own, buckets=_BUCKETS
        )
        self.verdicts = Counter("failsig_verdicts", "Scored jobs, by verdict.", ["verdict"], registry=own)
        self.stored = Counter("failsig_jobs_stored", "Jobs that were new to the store.", ["source"], registry=own)
        Gauge(
            "failsig_model_written_timestamp_seconds", "When the model file was written; 0 without one.", registry=own
        ).set_function(lambda: triage.model_file.stat().st_mtime if triage.model_file else 0)


class Timing:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        start, answered = time.perf_counter(), False

        def count(status: int) -> None:
            route = getattr(scope.get("route"), "path", "other")
            self._metrics.requests.labels(route, status).inc()
            self._metrics.seconds.labels(route).observe(time.perf_counter() - start)

        async def send_and_count(message: Message) -> None:
            # Not when the app returns: the webhook goes on working after its answer.
            nonlocal answered
            if "status" in message:
                answered = True
                count(message["status"])
            await send(message)

        try:
            await self._app(scope, receive, send_and_count)
        finally:
            if not answered:
                count(500)


@router.get(HEALTH_PATH, openapi_extra={"security": []})
def health(request: Request) -> Response:
    """200 if the store can be read, else 503."""
    triage = request.app.state.context.triage
    try:
        triage.needs_clustering()
    except FailsigError:
        # This route needs no token, and the error names a path.
        raise FailsigError("the store cannot be read") from None
    return JSONResponse({"status": "ok", "trained": bool(triage.model_file)})


@router.get("/metrics", response_class=Response)
def metrics(request: Request) -> Response:
    """In Prometheus's text format."""
    encode, content_type = choose_encoder("text/plain")
    return Response(encode(request.app.state.context.metrics.registry), media_type=content_type)
