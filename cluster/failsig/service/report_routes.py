"""What reviewers read, as lists and as the page, and the corrections that they make."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Annotated, Literal

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from failsig.errors import InputError
from failsig.records import Standing
from failsig.report.insights.formats import as_plain, detail_to_json, signatures_to_json, tracked_tests_to_json
from failsig.report.insights.records import Order, Trend
from failsig.service.context import Service, json_response
from failsig.signatures.corrections import Correction

_MOST_LISTED = 1000

_Repo = Annotated[str, Query(description="OWNER/NAME. Default: all repositories.")]
_Owner = Annotated[str, Query(description="As in CODEOWNERS, or `none`.")]
_Days = Annotated[float | None, Query(description="The period, which ends with the newest job's day.")]
_Limit = Annotated[int, Query(ge=1, le=_MOST_LISTED)]
_Offset = Annotated[int, Query(ge=0)]

lists = APIRouter(prefix="/v1", tags=["lists"])
_LONGEST_NAME = 100
_Id = Annotated[str, Field(max_length=_LONGEST_NAME)]

corrections = APIRouter(prefix="/v1", tags=["corrections"])
# What the page's scripts ask for is no API: it changes with the page.
pages = APIRouter(include_in_schema=False)


@lists.get("/signatures")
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
    repo: _Repo = "",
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


@lists.get("/signatures/{id}")
def show_signature(id: str, service: Service, repo: _Repo = "") -> Response:
    """As `failsig signatures ID --format json`. An id that was merged away resolves."""
    with _or_not_found():
        return json_response(detail_to_json(service.triage.signature(id, repo=repo)))


@lists.get("/tests")
def list_tests(
    service: Service,
    name: Annotated[str, Query(description="A test's name, or words of it.")] = "",
    state: Standing | None = None,
    owner: _Owner = "",
    days: _Days = None,
    repo: _Repo = "",
    limit: _Limit = 100,
    offset: _Offset = 0,
) -> Response:
    """As `failsig tests --format json`, a page at a time."""
    found = service.triage.tests(name, state=state, owner=owner, days=days, repo=repo)
    return json_response(tracked_tests_to_json(found[offset:][:limit], len(found)))


@lists.get("/quarantine")
def list_quarantine(service: Service, owner: _Owner = "", repo: _Repo = "") -> Response:
    """As `failsig quarantine --format json`. A store with several repositories needs `repo`."""
    found = service.triage.tests(owner=owner, quarantined=True, repo=repo)
    return json_response(tracked_tests_to_json(found, len(found)))


@lists.get("/trunk")
def trunk(service: Service, repo: _Repo = "") -> Response:
    """Whether trunk is red, since which commit, and what was repaired lately."""
    return json_response(as_plain(service.triage.trunk(repo=repo)))


@contextmanager
def _or_not_found() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise HTTPException(404, str(error)) from None


class Signed(BaseModel):
    model_config = ConfigDict(extra="forbid")

    author: _Id | None = Field(None, description="A login's name takes its place.")


class Decision(Signed):
    expires: str | None = Field(None, description="The last day on which it holds, as 2026-03-31.")
    ticket: str | None = None
    note: str | None = None
    seen: AwareDatetime | None = Field(None, description="It is refused if someone has decided on this since then.")


class LabelRequest(Decision):
    verdict: str | None = None
    title: str | None = None


class QuarantineRequest(Decision):
    test: str
    repo: str | None = Field(None, description="Default: all repositories.")


class Merge(Signed):
    others: list[str] = Field(max_length=_MOST_LISTED)


class Split(Signed):
    fingerprints: list[_Id] = Field(max_length=_MOST_LISTED)


@corrections.post("/signatures/{id}/label")
def label(id: str, body: LabelRequest, request: Request, service: Service) -> Response:
    """A verdict overrides failsig's from the next request on."""
    with _or_not_found():
        # `Triage.label` would take a job's id too.
        key = service.triage.signature(id, repo="").signature.id
    return _recorded(service.triage.label(key, **body.model_dump(exclude={"author"}), author=_author(body, request)))


@corrections.post("/signatures/{id}/merge")
def merge(id: str, body: Merge, request: Request, service: Service) -> Response:
    """Merges the others into this signature."""
    return _recorded(service.triage.merge(id, *body.others, author=_author(body, request)))


@corrections.post("/signatures/{id}/split")
def split(id: str, body: Split, request: Request, service: Service) -> Response:
    """Moves these fingerprints to a signature of their own, whose id is `signature` in the answer."""
    correction, new = service.triage.split(id, *body.fingerprints, author=_author(body, request))
    return _recorded(correction, signature=new)


@corrections.post("/quarantine/{action}")
def decide(action: Literal["add", "release"], body: QuarantineRequest, request: Request, service: Service) -> Response:
    """Keeps a test in quarantine, or out of it, whatever its state."""
    act = service.triage.quarantine if action == "add" else service.triage.release
    said = body.model_dump(exclude={"author", "repo"})
    return _recorded(act(**said, repo=body.repo or "", author=_author(body, request)))


@corrections.post("/corrections/{number}/undo")
def undo(number: int, body: Signed, request: Request, service: Service) -> Response:
    """Takes back any correction."""
    return _recorded(service.triage.undo(number, author=_author(body, request)))


def _author(body: Signed, request: Request) -> str | None:
    """With a token, the caller need not be the user who started the service."""
    login = request.scope.get("reviewer")
    return login[:_LONGEST_NAME] if login else body.author or (None if login is None else "api")


def _recorded(correction: Correction, **more: str) -> Response:
    return json_response(asdict(correction) | {"summary": correction.summary} | more)


@pages.get("/")
def page(service: Service, repo: _Repo = "") -> Response:
    return HTMLResponse(service.triage.pages(repo).html())


@pages.get("/page/data")
def data(service: Service, repo: _Repo = "") -> Response:
    return json_response(service.triage.pages(repo).data())


@pages.get("/page/version")
def version(service: Service, repo: _Repo = "") -> Response:
    return json_response({"version": service.triage.pages(repo).version})


@pages.get("/page/signatures/{id}")
def signature(id: str, service: Service, repo: _Repo = "") -> Response:
    with _or_not_found():
        return json_response(service.triage.pages(repo).signature(id))


@pages.get("/page/tests")
def tracked_test(name: str, service: Service, repo: _Repo = "", of: str | None = None) -> Response:
    with _or_not_found():
        return json_response(service.triage.pages(repo).test(name, of))
