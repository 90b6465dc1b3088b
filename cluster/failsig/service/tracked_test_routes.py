"""Lists tests and the quarantine, and takes a reviewer's word on it."""

from __future__ import annotations

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from failsig.report.insights.as_json import tracked_tests_to_json
from failsig.report.insights.records import Standing
from failsig.report.insights.search import select_tests
from failsig.report.insights.tracked_tests import detail_of_test
from failsig.service.context import Service, json_response
from failsig.service.parameters import Days, Limit, Offset, Owner, Signed, Text, author_of, recorded

router = APIRouter(prefix="/v1", tags=["tests"])


class QuarantineRequest(Signed):
    test: Text
    expires: Text | None = Field(None, description="The decision's last day, as 2026-03-31.")
    ticket: Text | None = None
    note: Text | None = None


@router.get("/tests")
def list_tests(
    service: Service,
    name: Annotated[str, Query(description="A test's name, or words of it.")] = "",
    state: Standing | None = None,
    owner: Owner = "",
    days: Days = None,
    limit: Limit = 100,
    offset: Offset = 0,
) -> Response:
    """As `failsig tests --format json`, a page at a time."""
    catalog = service.catalog.get()
    found = select_tests(catalog, name, state, owner, days)
    return json_response(
        tracked_tests_to_json([detail_of_test(catalog, t) for t in found[offset:][:limit]], len(found))
    )


@router.get("/quarantine")
def list_quarantine(service: Service, owner: Owner = "") -> Response:
    """As `failsig quarantine --format json`."""
    catalog = service.catalog.get()
    found = [detail_of_test(catalog, test) for test in select_tests(catalog, owner=owner, quarantined=True)]
    return json_response(tracked_tests_to_json(found, len(found)))


@router.post("/quarantine/{action}")
def decide(action: Literal["add", "release"], body: QuarantineRequest, request: Request, service: Service) -> Response:
    """Keeps a test in quarantine, or out of it, whatever its state."""
    act = service.triage.quarantine if action == "add" else service.triage.release
    return recorded(act(**body.model_dump(exclude={"author"}), author=author_of(body, request)))
