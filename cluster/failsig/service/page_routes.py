"""The report's page, and what its scripts ask for. These are no API: they change with the page."""

from __future__ import annotations

from fastapi import APIRouter, Response
from fastapi.responses import HTMLResponse

from failsig.service.context import Service, json_response
from failsig.service.list_routes import Repo, or_not_found

router = APIRouter(include_in_schema=False)


@router.get("/")
def page(service: Service, repo: Repo = "") -> Response:
    return HTMLResponse(service.triage.pages(repo).html())


@router.get("/page/data")
def data(service: Service, repo: Repo = "") -> Response:
    return json_response(service.triage.pages(repo).data())


@router.get("/page/version")
def version(service: Service, repo: Repo = "") -> Response:
    return json_response({"version": service.triage.pages(repo).version})


@router.get("/page/signatures/{id}")
def signature(id: str, service: Service, repo: Repo = "") -> Response:
    with or_not_found():
        return json_response(service.triage.pages(repo).signature(id))


@router.get("/page/tests")
def tracked_test(name: str, service: Service, repo: Repo = "", of: str | None = None) -> Response:
    with or_not_found():
        return json_response(service.triage.pages(repo).test(name, of))
