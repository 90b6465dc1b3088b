"""Lists signatures, tests and the quarantine, and tells trunk's state."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response

from failsig.errors import InputError
from failsig.records import Standing
from failsig.report.insights.as_json import as_plain, detail_to_json, signatures_to_json, tracked_tests_to_json
from failsig.report.insights.records import Order, Trend
from failsig.service.context import Service, json_response

MOST_LISTED = 1000

Repo = Annotated[str, Query(description="OWNER/NAME. Default: all repositories.")]
_Owner = Annotated[str, Query(description="As in CODEOWNERS, or `none`.")]
_Days = Annotated[float | None, Query(description="The period, which ends with the newest job's day.")]
_Limit = Annotated[int, Query(ge=1, le=MOST_LISTED)]
_Offset = Annotated[int, Query(ge=0)]

router = APIRouter(prefix="/v1", tags=["lists"])


@router.get("/signatures")
def list_signatures(
    service: Service,
    search: Annotated[str, Query(description="Words, or an error as it was printed.")] = "",
    trend: Trend | None = None,
    verdict: str | None = None,
    job: Annotated[str, Query(description="Part of a job's name.")] = "",
    days: _Days = None,
    recurring: bool = False,
    generic: bool = False,
    sort: Order | None = None,
    owner: _Owner = "",
    repo: Repo = "",
    limit: _Limit = 100,
    offset: _Offset = 0,
) -> Response:
    """As `failsig signatures --format json`, a page at a time."""
    found = service.triage.signatures(
        search,
        trend=trend,
        verdict=verdict,
        job=job,
        days=days,
        recurring=recurring,
        generic=generic,
        sort=sort,
        owner=owner,
        repo=repo,
    )
    return json_response(signatures_to_json(found[offset:][:limit], len(found)))


@router.get("/signatures/{id}")
def show_signature(id: str, service: Service, repo: Repo = "") -> Response:
    """As `failsig signatures ID --format json`. An id that was merged away resolves."""
    with or_not_found():
        return json_response(detail_to_json(service.triage.signature(id, repo=repo)))


@router.get("/tests")
def list_tests(
    service: Service,
    name: Annotated[str, Query(description="A test's name, or words of it.")] = "",
    state: Standing | None = None,
    owner: _Owner = "",
    days: _Days = None,
    repo: Repo = "",
    limit: _Limit = 100,
    offset: _Offset = 0,
) -> Response:
    """As `failsig tests --format json`, a page at a time."""
    found = service.triage.tests(name, state=state, owner=owner, days=days, repo=repo)
    return json_response(tracked_tests_to_json(found[offset:][:limit], len(found)))


@router.get("/quarantine")
def list_quarantine(service: Service, owner: _Owner = "", repo: Repo = "") -> Response:
    """As `failsig quarantine --format json`. A store with several repositories needs `repo`."""
    found = service.triage.tests(owner=owner, quarantined=True, repo=repo)
    return json_response(tracked_tests_to_json(found, len(found)))


@router.get("/trunk")
def trunk(service: Service, repo: Repo = "") -> Response:
    """Whether trunk is red, since which commit, and what was repaired lately."""
    return json_response(as_plain(service.triage.trunk(repo=repo)))


@contextmanager
def or_not_found() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise HTTPException(404, str(error)) from None
