"""Bookmarks that expire, so that a store that is pruned stops growing."""

from collections.abc import Mapping
from datetime import UTC, datetime, timedelta

# Providers keep logs for about this long, so what is older is not worth pulling a second time.
_KEPT = timedelta(days=90)
_SEPARATOR = "@"


def dated(value: object, moment: datetime) -> str:
    """`moment` is the time by which a pull's `since` selects the thing."""
    return f"{value}{_SEPARATOR}{moment.astimezone(UTC).date()}"


def value_of(bookmark: str | None) -> str:
    return (bookmark or "").rpartition(_SEPARATOR)[0] or bookmark or ""


def expired(bookmarks: Mapping[str, str], since: datetime | None) -> dict[str, str]:
    """The entries that drop them. None that a pull as far back as `since` would miss."""
    now = datetime.now(UTC)
    oldest = str(min(now - _KEPT, since or now).astimezone(UTC).date())
    days = {key: bookmark.partition(_SEPARATOR)[2] for key, bookmark in bookmarks.items()}
    return {key: "" for key, day in days.items() if day and day < oldest}
