"""What every route works with, and the counts of requests and verdicts for Prometheus."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any

import orjson
from anyio import CapacityLimiter
from fastapi import Depends, Request, Response
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from failsig.errors import InputError
from failsig.service.access import Access
from failsig.triage import Triage

# A burst of failed jobs must not take the threads that answer requests.
_DOWNLOADS_AT_ONCE = 2
_BUCKETS = (0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)


class Context:
    def __init__(self, triage: Triage, access: Access) -> None:
        self.triage, self.access = triage, access
        self.metrics = Metrics(triage)
        triage.serving = True
        self.downloads = CapacityLimiter(_DOWNLOADS_AT_ONCE)
        self._training = threading.Lock()
        self._trained_at = triage.model_file.stat().st_mtime if triage.model_file else 0

    def train_if_corrected(self) -> None:
        """A model that leaves the service must hold every correction, or a run would clear what a reviewer refused."""
        with self._training:
            corrections, now = [], time.time()
            # A store that does not exist yet has none.
            with suppress(InputError):
                corrections = self.triage.corrections()
            times = [moment.timestamp() for one in corrections if (moment := one.undone_at or one.time)]
            if max(times, default=0) > self._trained_at:
                self.triage.train()
                self._trained_at = now


async def _context(request: Request) -> Context:
    context: Context = request.app.state.context
    return context


async def _body(request: Request) -> bytes:
    return await request.body()


Service = Annotated[Context, Depends(_context)]
RawBody = Annotated[bytes, Depends(_body)]


def parse_json(body: bytes) -> Any:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError as error:
        raise InputError(f"the body is not JSON: {error}") from None


def json_response(value: Mapping[str, Any] | bytes) -> Response:
    return Response(value if isinstance(value, bytes) else orjson.dumps(value), media_type="application/json")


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
