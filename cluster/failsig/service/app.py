"""Puts the routes behind the guard, and errors into words."""

from __future__ import annotations

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect

from failsig import __version__
from failsig.errors import FailsigError, InputError
from failsig.service import job_routes, page_routes, signature_routes, status_routes, tracked_test_routes, webhook
from failsig.service.access import Access
from failsig.service.context import Context
from failsig.service.guard import MOST_BODY_BYTES, Guard
from failsig.service.metrics import Timing
from failsig.triage import Triage

_MOST_ERRORS_TOLD = 3


def create_app(triage: Triage, access: Access) -> FastAPI:
    description = f'A body may have {MOST_BODY_BYTES:,} bytes. An error is `{{"detail": "the cause, in words"}}`.'
    # FastAPI's own documentation pages load their scripts from another site.
    app = FastAPI(title="failsig", version=__version__, description=description, docs_url=None, redoc_url=None)
    app.state.context = context = Context(triage, access)
    for routes in (job_routes, webhook, signature_routes, tracked_test_routes, status_routes, page_routes):
        app.include_router(routes.router)
    app.add_middleware(Guard, access=access)
    app.add_middleware(Timing, metrics=context.metrics)
    for error in (FailsigError, RequestValidationError, ClientDisconnect):
        app.add_exception_handler(error, _in_words)
    if access.token:
        schema = app.openapi()
        schema["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        schema["security"] = [{"token": []}]
    return app


async def _in_words(_: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        told = error.errors()[:_MOST_ERRORS_TOLD]
        status, detail = 422, "; ".join(f"{'.'.join(map(str, entry['loc']))}: {entry['msg']}" for entry in told)
    else:
        status, detail = (422 if isinstance(error, InputError | ClientDisconnect) else 503), str(error)
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
