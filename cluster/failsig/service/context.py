"""What every route works with."""

from __future__ import annotations

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated, Any

import orjson
from anyio import CapacityLimiter
from fastapi import Depends, Request, Response

from failsig.errors import InputError
from failsig.service.access import Access
from failsig.service.monitoring import Metrics
from failsig.triage import Triage

# A burst of failed jobs must not take the threads that answer requests.
_DOWNLOADS_AT_ONCE = 2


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
