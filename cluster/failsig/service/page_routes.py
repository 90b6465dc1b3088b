"""The report's page, and what its scripts ask for. These are no API: they change with the page."""

from __future__ import annotations

from fastapi import APIRouter, HTTPException, Response
from fastapi.responses import HTMLResponse

from failsig.report.briefing import Briefing
from failsig.report.insights.details import detail_of
from failsig.report.page import render_page
from failsig.report.page_data import listed_rows, page_json, signature_for_page, tracked_test_for_page
from failsig.report.rows import Rows
from failsig.service.context import Service, json_response
from failsig.service.parameters import MOST_LISTED
from failsig.service.signature_routes import found_in

router = APIRouter(include_in_schema=False)


@router.get("/")
def page(service: Service) -> Response:
    return HTMLResponse(render_page(*_briefed(service)))


@router.get("/page/data")
def data(service: Service) -> Response:
    return json_response(_briefed(service)[1])


@router.get("/page/version")
def version(service: Service) -> Response:
    return json_response({"version": service.catalog.stamped()[1]})


@router.get("/page/signatures/{id}")
def signature(id: str, service: Service) -> Response:
    catalog = service.catalog.get()
    detail = detail_of(catalog, found_in(catalog, id).id, service.store, service.triage.settings)
    row = Rows(catalog).of_signature(detail.signature)
    return json_response({"row": row, "detail": signature_for_page(catalog, detail, MOST_LISTED)})


@router.get("/page/tests")
def tracked_test(name: str, service: Service) -> Response:
    catalog = service.catalog.get()
    if not (test := catalog.listed_tests.get(name) or catalog.tests.get(name)):
        raise HTTPException(404, f"the store has no test {name[:200]!r}")
    return json_response({"row": Rows(catalog).of_test(test), "detail": tracked_test_for_page(catalog, test)})


def _briefed(service: Service) -> tuple[Briefing, bytes]:
    catalog, stamp = service.catalog.stamped()
    briefing = Briefing(catalog)
    return briefing, page_json(briefing, listed_rows(briefing), stamp)
