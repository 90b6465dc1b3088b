"""Takes a reviewer's corrections."""

from __future__ import annotations

from dataclasses import asdict
from typing import Annotated, Literal

from fastapi import APIRouter, Request, Response
from pydantic import AwareDatetime, BaseModel, ConfigDict, Field

from failsig.service.context import Service, json_response
from failsig.service.list_routes import MOST_LISTED, or_not_found
from failsig.signatures.corrections import Correction

_LONGEST_NAME = 100
_Id = Annotated[str, Field(max_length=_LONGEST_NAME)]

router = APIRouter(prefix="/v1", tags=["corrections"])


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
    others: list[_Id] = Field(max_length=MOST_LISTED)


class Split(Signed):
    fingerprints: list[_Id] = Field(max_length=MOST_LISTED)


@router.post("/signatures/{id}/label")
def label(id: str, body: LabelRequest, request: Request, service: Service) -> Response:
    """A verdict overrides failsig's from the next request on."""
    with or_not_found():
        # `Triage.label` would take a job's id too.
        key = service.triage.signature(id, repo="").signature.id
    return _recorded(service.triage.label(key, **body.model_dump(exclude={"author"}), author=_author(body, request)))


@router.post("/signatures/{id}/merge")
def merge(id: str, body: Merge, request: Request, service: Service) -> Response:
    """Merges the others into this signature."""
    return _recorded(service.triage.merge(id, *body.others, author=_author(body, request)))


@router.post("/signatures/{id}/split")
def split(id: str, body: Split, request: Request, service: Service) -> Response:
    """Moves these fingerprints to a signature of their own, whose id is `signature` in the answer."""
    correction, new = service.triage.split(id, *body.fingerprints, author=_author(body, request))
    return _recorded(correction, signature=new)


@router.post("/quarantine/{action}")
def decide(action: Literal["add", "release"], body: QuarantineRequest, request: Request, service: Service) -> Response:
    """Keeps a test in quarantine, or out of it, whatever its state."""
    act = service.triage.quarantine if action == "add" else service.triage.release
    said = body.model_dump(exclude={"author", "repo"})
    return _recorded(act(**said, repo=body.repo or "", author=_author(body, request)))


@router.post("/corrections/{number}/undo")
def undo(number: int, body: Signed, request: Request, service: Service) -> Response:
    """Takes back any correction."""
    return _recorded(service.triage.undo(number, author=_author(body, request)))


def _author(body: Signed, request: Request) -> str | None:
    """With a token, the caller need not be the user who started the service."""
    login = request.scope.get("reviewer")
    return login[:_LONGEST_NAME] if login else body.author or (None if login is None else "api")


def _recorded(correction: Correction, **more: str) -> Response:
    return json_response(asdict(correction) | {"summary": correction.summary} | more)
