"""What the routes for signatures and for tests both take, and how they answer a correction."""

from __future__ import annotations

from dataclasses import asdict
from typing import Annotated

from fastapi import Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from failsig.pipeline.review import LONGEST_LABEL
from failsig.service.context import json_response
from failsig.signatures.corrections import Correction

MOST_LISTED = 1000

Text = Annotated[str, Field(max_length=LONGEST_LABEL)]
Owner = Annotated[str, Query(description="As in CODEOWNERS, or `none`.")]
Days = Annotated[float | None, Query(description="Seen within so many days of the newest job.")]
Limit = Annotated[int, Query(ge=1, le=MOST_LISTED)]
Offset = Annotated[int, Query(ge=0)]


class Signed(BaseModel):
    model_config = ConfigDict(extra="forbid")

    author: Annotated[str, Field(max_length=100)] | None = None


def author_of(body: Signed, request: Request) -> str | None:
    """With a token, the caller need not be the user who started the service."""
    logged_in = request.scope.get("reviewer")
    return body.author or (None if logged_in is None else logged_in[:100] or "api")


def recorded(correction: Correction, **more: str) -> Response:
    return json_response(asdict(correction) | {"summary": correction.summary} | more)
