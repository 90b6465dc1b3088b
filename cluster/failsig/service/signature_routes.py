"""Lists and shows signatures, and takes a reviewer's corrections."""

from __future__ import annotations

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import Field

from failsig.errors import InputError
from failsig.report.insights.as_json import detail_to_json, signature_to_json
from failsig.report.insights.catalog import Catalog
from failsig.report.insights.details import detail_of
from failsig.report.insights.records import Order, Signature, Trend
from failsig.report.insights.search import Filters, select
from failsig.service.context import Service, json_response
from failsig.service.parameters import MOST_LISTED, Days, Limit, Offset, Owner, Signed, Text, author_of, recorded
from failsig.store.signatures import resolve

router = APIRouter(prefix="/v1", tags=["signatures"])


class LabelRequest(Signed):
    verdict: Text | None = None
    expires: Text | None = Field(None, description="The verdict's last day, as 2026-03-31.")
    title: Text | None = None
    note: Text | None = None
    ticket: Text | None = None


class Merge(Signed):
    others: list[Text] = Field(min_length=1, max_length=MOST_LISTED)


class Split(Signed):
    fingerprints: list[Text] = Field(max_length=MOST_LISTED)


@router.get("/signatures")
def list_signatures(
    service: Service,
    search: Annotated[str, Query(description="Words, or an error as it was printed.")] = "",
    trend: Trend | None = None,
    verdict: str | None = None,
    job: Annotated[str, Query(description="Part of a job's name.")] = "",
    days: Days = None,
    recurring: bool = False,
    generic: bool = False,
    sort: Order | None = None,
    owner: Owner = "",
    limit: Limit = 100,
    offset: Offset = 0,
) -> Response:
    """As `failsig signatures --format json`, a page at a time."""
    filters = Filters.checked(search, trend, verdict, job, days, recurring, generic, sort, owner)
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
    return recorded(service.triage.label(id, **given, author=author_of(body, request)))


@router.post("/signatures/{id}/merge")
def merge(id: str, body: Merge, request: Request, service: Service) -> Response:
    """Merges the others into this signature."""
    return recorded(service.triage.merge(id, *body.others, author=author_of(body, request)))


@router.post("/signatures/{id}/split")
def split(id: str, body: Split, request: Request, service: Service) -> Response:
    """Moves these fingerprints to a signature of their own, whose id is `signature` in the answer."""
    correction, new = service.triage.split(id, *body.fingerprints, author=author_of(body, request))
    return recorded(correction, signature=new)


@router.post("/corrections/{number}/undo")
def undo(number: int, body: Signed, request: Request, service: Service) -> Response:
    """Takes back any correction."""
    return recorded(service.triage.undo(number, author=author_of(body, request)))


def found_in(catalog: Catalog, signature: str) -> Signature:
    try:
        return catalog.find(signature)
    except InputError as error:
        raise HTTPException(404, str(error)) from None
