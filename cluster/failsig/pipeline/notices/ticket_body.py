"""The part of an issue's body that failsig keeps. It also holds all that is needed to know the issue again."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_START, _END = "<!-- failsig ticket", "<!-- end of failsig ticket -->"
_BLOCK = re.compile(rf"{_START}(?P<fields>(?: \w+=[\w,:+.-]*)+) -->(?:.*{_END})?", re.DOTALL)
_HANDLE = re.compile(r"@\w[\w.-]*(?:/[\w.-]+)*", re.ASCII)
_EVERYONE = "@all"


class Marker(NamedTuple):
    signature: str
    causes: tuple[str, ...]
    """Digests of its errors, which unlike its id come out the same in a store that is built anew."""
    opened: str
    """The day, in UTC."""
    last_failed: str
    fixed: bool = False
    """failsig closed the issue after that failure."""


def marker_in(body: str) -> Marker | None:
    if not (block := _BLOCK.search(body)):
        return None
    fields = dict(field.split("=") for field in block["fields"].split())
    causes = tuple(filter(None, fields.get("causes", "").split(",")))
    signature, opened, last_failed = (fields.get(name, "") for name in ("signature", "opened", "last_failed"))
    return Marker(signature, causes, opened, last_failed, "fixed" in fields)


def call_to(owners: Sequence[str]) -> str:
    """A sentence that mentions them. An e-mail address cannot be mentioned."""
    handles = [owner for owner in owners if _HANDLE.fullmatch(owner) and owner != _EVERYONE]
    return f"For {' '.join(handles)}." if handles else ""


def body_with(body: str, marker: Marker, text: str, owners: Sequence[str]) -> str:
    """What people wrote above and below the block stays."""
    fields = marker._asdict() | {"causes": ",".join(marker.causes)}
    spelled = " ".join(f"{name}={value}" for name, value in fields.items() if value)
    paragraphs = (
        f"{_START} {spelled} -->",
        text,
        call_to(owners),
        "failsig rewrites this text, closes the issue when the failure is fixed, and reopens it if it comes back.",
        _END,
    )
    block = "\n\n".join(filter(None, paragraphs))
    old = _BLOCK.search(body)
    return body[: old.start()] + block + body[old.end() :] if old else block
