"""Lists and shows signatures, and takes a reviewer's corrections."""

from __future__ import annotations

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from failsig.errors import InputError
from failsig.insights.as_json import detail_to_json, signature_to_json
from failsig.insights.catalog import Catalog
from failsig.insights.details import detail_of
from failsig.insights.records import Order, Signature, Trend
from failsig.insights.search import Filters, select
from failsig.pipeline.review import LONGEST_LABEL
from failsig.service.context import Service, json_response
from failsig.signatures.corrections import Correction
from failsig.store.signatures import resolve

MOST_SIGNATURES = 1000

router = APIRouter(prefix="/v1", tags=["signatures"])

_Text = Annotated[str, Field(max_length=LONGEST_LABEL)]


class Signed(BaseModel):
    model_config = ConfigDict(extra="forbid")

    author: Annotated[str, Field(max_length=100)] | None = None


class LabelRequest(Signed):
    verdict: _Text | None = None
    expires: _Text | None = Field(None, description="The verdict's last day, as 2026-03-31.")
    title: _Text | None = None
    note: _Text | None = None
    ticket: _Text | None = None


class Merge(Signed):
    others: list[_Text] = Field(min_length=1, max_length=MOST_SIGNATURES)


class Split(Signed):
    fingerprints: list[_Text] = Field(max_length=MOST_SIGNATURES)


@router.get("/signatures")
def list_signatures(
    service: Service,
    search: Annotated[str, Query(description="Words, or an error as it was printed.")] = "",
    trend: Trend | None = None,
    verdict: str | None = None,
    job: Annotated[str, Query(description="Part of a job's name.")] = "",
    days: Annotated[float | None, Query(description="Seen within so many days of the newest job.")] = None,
    recurring: bool = False,
    generic: bool = False,
    sort: Order | None = None,
    limit: Annotated[int, Query(ge=1, le=MOST_SIGNATURES)] = 100,
    offset: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    """As `failsig signatures --format json`, a page at a time."""
    filters = Filters.checked(search, trend, verdict, job, days, recurring, generic, sort)
    found = select(service.catalog.get(), filters, service.triage.settings.patterns)
    return json_response({"total": len(found), "signatures": list(map(signature_to_json, found[offset:][:limit]))})


@router.get("/signatures/{id}")
def show_signature(id: str, service: Service) -> Response:
    """As `failsig signatures ID --format json`. An id that was merged away resolves."""
    catalog = service.catalog.get()
    detail = detail_of(catalog, found_in(catalog, id).id, service.store, service.triage.settings)
    return json_response(detail_to_json(detail))


@router.post("/signatures/{id}/label")
def label(id: str, body: LabelRequest, request: Request, service: Service) -> Response:
    """A verdict overrides failsig's from the next request on."""
    with service.store.read() as db:
        # `Triage.label` would take a job's id too.
        if resolve(db, id) is None:
            raise HTTPException(404, f"the store has no signature {id[:80]!r}")
    given = body.model_dump(exclude={"author"})
    return _recorded(service.triage.label(id, **given, author=_author(body, request)))


@router.post("/signatures/{id}/merge")
def merge(id: str, body: Merge, request: Request, service: Service) -> Response:
    """Merges the others into this signature."""
    return _recorded(service.triage.merge(id, *body.others, author=_author(body, request)))


@router.post("/signatures/{id}/split")
def split(id: str, body: Split, request: Request, service: Service) -> Response:
    """Moves these fingerprints to a signature of their own, whose id is `signature` in the answer."""
    correction, new = service.triage.split(id, *body.fingerprints, author=_author(body, request))
    return _recorded(correction, signature=new)


@router.post("/corrections/{number}/undo")
def undo(number: int, body: Signed, request: Request, service: Service) -> Response:
    """Takes back a label, merge or split."""
    return _recorded(service.triage.undo(number, author=_author(body, request)))


def found_in(catalog: Catalog, signature: str) -> Signature:
    try:
        return catalog.find(signature)
    except InputError as error:
        raise HTTPException(404, str(error)) from None


def _author(body: Signed, request: Request) -> str | None:
    """With a token, the caller need not be the user who started the service."""
    logged_in = request.scope.get("reviewer")
    return body.author or (None if logged_in is None else logged_in[:100] or "api")


def _recorded(correction: Correction, **more: str) -> Response:
    return json_response(asdict(correction) | {"summary": correction.summary} | more)
