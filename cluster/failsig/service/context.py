"""What every route works with."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Annotated, Any

import orjson
from anyio import CapacityLimiter
from fastapi import Depends, Request, Response

from failsig.errors import InputError
from failsig.report.insights.loading import LiveCatalog
from failsig.service.access import Access
from failsig.service.metrics import Metrics
from failsig.store import Store
from failsig.triage import Triage

# A burst of failed jobs must not take the threads that answer requests.
_DOWNLOADS_AT_ONCE = 2


class Context:
    def __init__(self, triage: Triage, access: Access) -> None:
        self.triage, self.access, self.store = triage, access, Store(triage.folder)
        self.metrics = Metrics(self.store.model_path)
        self.catalog = LiveCatalog(self.store, triage.settings)
        self.downloads = CapacityLimiter(_DOWNLOADS_AT_ONCE)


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
