"""Puts the routes behind the guard, and runs them."""

from __future__ import annotations

import logging
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from prometheus_client.exposition import choose_encoder
from starlette.requests import ClientDisconnect

from failsig import __version__
from failsig.errors import FailsigError, InputError
from failsig.records import Job
from failsig.service import job_routes, report_routes
from failsig.service.access import HEALTH_PATH, MOST_BODY_BYTES, Access, Guard
from failsig.service.context import Context, Service, Timing
from failsig.triage import Triage

PAUSE_SECONDS = 5.0
# In a large store, clustering must leave most of the processor to the requests.
_REST_PER_WORK = 5
_MOST_ERRORS_TOLD = 3

logger = logging.getLogger("failsig")
status_routes = APIRouter(tags=["status"])


def listen(host: str, port: int, access: Access) -> socket.socket:
    access.check_address(host)
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        raise FailsigError(f"cannot listen on {host} port {port}: {error}. Choose another --host or --port.") from None
    # Connections inherit it. Without it, each answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def build_server(triage: Triage, access: Access) -> uvicorn.Server:
    app = create_app(triage, access)
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", access_log=False, lifespan="off", ws="none"))


def serve(triage: Triage, host: str, port: int, access: Access) -> None:
    with listen(host, port, access) as listener:
        # Loads the model and the encoder now, so that a fault in either stops the start and not the first request.
        lines = ("ValueError: the service is warming up",)
        triage.score_jobs([Job("warm-up", "warm-up", time=triage.model_time(), failure_lines=lines)])
        server = build_server(triage, access)
        logger.info("Serving %s on %s", triage.folder, address_of(listener))
        with clustering(triage):
            server.run([listener])


def create_app(triage: Triage, access: Access) -> FastAPI:
    description = f'A body may have {MOST_BODY_BYTES:,} bytes. An error is `{{"detail": "the cause, in words"}}`.'
    # FastAPI's own documentation pages load their scripts from another site.
    app = FastAPI(title="failsig", version=__version__, description=description, docs_url=None, redoc_url=None)
    app.state.context = context = Context(triage, access)
    for routes in (
        job_routes.router,
        report_routes.lists,
        report_routes.corrections,
        report_routes.pages,
        status_routes,
    ):
        app.include_router(routes)
    app.add_middleware(Guard, access=access)
    app.add_middleware(Timing, metrics=context.metrics)
    for error in (FailsigError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(error, _in_words)
    if access.token:
        schema = app.openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
    return app


@status_routes.get(HEALTH_PATH, openapi_extra={"security": []})
def health(service: Service) -> Response:
    """200 if the store can be read, else 503."""
    triage = service.triage
    try:
        triage.needs_clustering()
    except FailsigError:
        # This route needs no token, and the error names a path.
        raise FailsigError("the store cannot be read") from None
    return JSONResponse({"status": "ok", "trained": bool(triage.model_file)})


@status_routes.get("/metrics", response_class=Response)
def metrics(service: Service) -> Response:
    """In Prometheus's text format."""
    encode, content_type = choose_encoder("text/plain")
    return Response(encode(service.metrics.registry), media_type=content_type)


async def _in_words(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        told = error.errors()[:_MOST_ERRORS_TOLD]
        status, detail = 422, "; ".join(f"{'.'.join(map(str, entry['loc']))}: {entry['msg']}" for entry in told)
    else:
        status, detail = (422 if isinstance(error, InputError | ClientDisconnect) else 503), str(error)
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)


@contextmanager
def clustering(triage: Triage) -> Iterator[None]:
    """Gives new failures their signatures while the service runs, so that they need not wait for the night."""
    stop = threading.Event()
    thread = threading.Thread(target=_keep_up, args=(triage, stop), daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _keep_up(triage: Triage, stop: threading.Event) -> None:
    worked, complaint = 0.0, ""
    while not stop.wait(max(PAUSE_SECONDS, _REST_PER_WORK * worked)):
        # Time spent waiting for a nightly run to finish is no work.
        began = time.thread_time()
        try:
            if triage.needs_clustering():
                triage.cluster()
        except (FailsigError, OSError) as error:
            if complaint != (complaint := str(error)):
                logger.warning("New failures get no signature until the next nightly run: %s", error)
        worked = time.thread_time() - began
