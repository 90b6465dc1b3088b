"""The checked-in file of verdicts that `score` obeys at once."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from datetime import date, datetime
from pathlib import Path
from typing import Any

from failsig.errors import InputError
from failsig.records import Verdict
from failsig.settings import read_toml, refuse_unknown_keys
from failsig.signatures.corrections import Review

_KEYS = ("signature", "verdict", "ticket", "expires", "note")


def read_overrides(path: Path) -> dict[str, Review]:
    """By signature or fingerprint. No file means no overrides."""
    if not path.exists():
        return {}
    table = read_toml(path)
    try:
        refuse_unknown_keys(table, ["override"])
        entries = table.get("override", [])
        if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
            raise InputError("each override must start with a line [[override]]")
        return dict(_override(entry, path.name) for entry in entries)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def with_overrides(
    labels: Mapping[str, Review],
    overrides: Mapping[str, Review],
    aliases: Mapping[str, str],
    scope_of: Callable[[str], Collection[str]],
) -> dict[str, Review]:
    """Under every id that resolves to their signature. The checked-in file wins.

    `scope_of` gives what an override's signature held, so that it covers no more than a label would.
    """
    reviews = dict(labels)
    for key, review in overrides.items():
        today, scope = aliases.get(key, key), scope_of(key)
        if scope:
            review = review.updated({**review.details(), "covers": scope}, review.author, review.time)
        reviews[today] = review.over(reviews.get(today, Review()))
    return reviews | {old: reviews[today] for old, today in aliases.items() if today in reviews}


def parse_verdict(word: object) -> Verdict:
    name = str(word).strip().upper()
    if name == "FAILED":
        return Verdict.REAL
    if name not in Verdict.__members__:
        raise InputError(f"the verdict must be one of {', '.join(Verdict)}, not {word!r}")
    return Verdict(name)


def parse_day(day: object) -> date:
    if isinstance(day, date):
        return day.date() if isinstance(day, datetime) else day
    try:
        return date.fromisoformat(str(day))
    except ValueError:
        raise InputError(f"the expiry must be a day such as 2026-03-31, not {day!r}") from None


def _override(entry: Mapping[str, Any], file_name: str) -> tuple[str, Review]:
    refuse_unknown_keys(entry, _KEYS, "override.")
    if not isinstance(entry.get("signature"), str) or "verdict" not in entry:
        raise InputError("each override needs a signature, in quotes, and a verdict")
    expires = parse_day(entry["expires"]) if "expires" in entry else None
    note, ticket = str(entry.get("note", "")), str(entry.get("ticket", ""))
    review = Review(parse_verdict(entry["verdict"]), expires, note=note, ticket=ticket, author=file_name)
    return entry["signature"].strip(), review
