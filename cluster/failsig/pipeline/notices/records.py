"""What a call of `notify` did."""

from dataclasses import dataclass
from enum import StrEnum


class NoticeKind(StrEnum):
    OPENED = "opened"
    UPDATED = "updated"
    CLOSED = "closed"
    REOPENED = "reopened"
    TRUNK_BROKEN = "trunk_broken"
    TRUNK_REPAIRED = "trunk_repaired"
    NEW_FLAKE = "new_flake"
    GROWING_FLAKE = "growing_flake"
    RETURNED_FLAKE = "returned_flake"


@dataclass(frozen=True)
class Notice:
    """One change to a ticket, or one alert."""

    kind: NoticeKind
    title: str
    text: str = ""
    """A ticket's Markdown, or an alert's plain text."""
    url: str = ""
    """The ticket, or the job that an alert is about."""
    signatures: tuple[str, ...] = ()


@dataclass(frozen=True)
class Notified:
    notices: tuple[Notice, ...]
    """In a dry run, those that would have been given."""
    errors: tuple[str, ...] = ()
    """What could not be done. The next call tries it again."""
