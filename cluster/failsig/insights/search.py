"""Finds signatures by words or by a pasted error, then filters and sorts them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple, TypeVar

from failsig.errors import InputError
from failsig.history.timeline import DAY, seconds
from failsig.insights.catalog import Catalog
from failsig.insights.records import Order, Signature, Trend
from failsig.insights.wording import VARYING
from failsig.intake.job_failures import fingerprint
from failsig.logs import failure_from_line, pick_from_text
from failsig.records import Verdict
from failsig.settings import Patterns
from failsig.verdicts.overrides import parse_verdict

LONGEST_SEARCH = 1_000_000
_MOST_WORDS = 50
_FEWEST_SHARED_WORDS = 3
_LEAST_COVERAGE = 0.75
_WORD = re.compile(r"[^\W\d]\w+|\b\d{3}\b")

_KEYS: dict[Order, Callable[[Signature], float]] = {
    Order.PRS: lambda signature: signature.prs,
    Order.MINUTES: lambda signature: signature.minutes,
    Order.FAILURES: lambda signature: signature.failures,
    Order.RATE: lambda signature: signature.rate or 0,
    Order.FLAKY: lambda signature: signature.p_flaky or 0,
    Order.LAST_SEEN: lambda signature: seconds(signature.last_seen),
    Order.FIRST_SEEN: lambda signature: seconds(signature.first_seen),
}

E = TypeVar("E", bound=StrEnum)


class Filters(NamedTuple):
    """See `Triage.signatures`."""

    search: str
    trend: Trend | None
    verdict: Verdict | None
    job: str
    days: float | None
    recurring: bool
    generic: bool
    sort: Order | None

    @classmethod
    def checked(
        cls,
        search: str,
        trend: str | None,
        verdict: str | None,
        job: str,
        days: float | None,
        recurring: bool,
        generic: bool,
        sort: str | None,
    ) -> Filters:
        """Refuses bad values before the store is read."""
        if days is not None and not days > 0:
            raise InputError(f"the days must be above 0, not {days}")
        if len(search) > LONGEST_SEARCH:
            raise InputError(f"the search is longer than {LONGEST_SEARCH:,} characters; paste only the end of the log")
        return cls(
            search.encode(errors="replace").decode().strip(),
            None if trend is None else _one_of(Trend, trend, "trend"),
            None if verdict is None else parse_verdict(verdict),
            *(job.casefold(), days, recurring, generic),
            None if sort is None else _one_of(Order, sort, "sort"),
        )


def select(catalog: Catalog, filters: Filters, patterns: Patterns) -> list[Signature]:
    search, trend, verdict, job, days, recurring, generic, sort = filters
    found = [
        signature
        for signature in (_matches(catalog, search, patterns) if search else catalog.ranked)
        if (generic or search or not signature.generic)
        and (signature.recurring or not recurring)
        and trend in (None, signature.trend)
        and verdict in (None, signature.verdict)
        and (days is None or seconds(signature.last_seen) >= catalog.snapshot.newest - days * DAY)
        and (not job or any(job in run.name.casefold() for run in catalog.sightings[signature.id]))
    ]
    return sorted(found, key=lambda signature: (signature.generic, -_KEYS[sort](signature) if sort else 0))


def _matches(catalog: Catalog, search: str, patterns: Patterns) -> list[Signature]:
    """Those with the same failure, then those with every word. Failing both, those whose words the search has."""
    same = _with_same_failure(catalog, search, patterns)
    found = [signature for signature in catalog.ranked if signature.id in same]
    words = search.casefold().split()
    if len(words) <= _MOST_WORDS:
        found += [s for s in catalog.ranked if s.id not in same and _has_all(catalog, s, words)]
    if any(not signature.generic for signature in found):
        return found
    pasted = set(_WORD.findall(search.casefold()))
    coverage = {s.id: _coverage(s, pasted) for s in catalog.ranked if not s.generic}
    near = [signature for signature in catalog.ranked if coverage.get(signature.id, 0) >= _LEAST_COVERAGE]
    return sorted(near, key=lambda signature: -coverage[signature.id]) + found


def _with_same_failure(catalog: Catalog, text: str, patterns: Patterns) -> set[str | None]:
    failures = [*pick_from_text(text, patterns), None if "\n" in text else failure_from_line(text, patterns)]
    causes = {fingerprint(failure).cause for failure in failures if failure}
    same = {member.signature for member in catalog.snapshot.members if member.cause in causes or member.id == text}
    return same | {catalog.snapshot.reviews.aliases.get(text)}


def _has_all(catalog: Catalog, signature: Signature, words: Sequence[str]) -> bool:
    review = catalog.snapshot.reviews.signatures.get(signature.id)
    texts = [signature.id, signature.title, signature.ticket, review.note if review else ""]
    texts += [
        text for member in catalog.members[signature.id] for text in (member.test, member.message, member.example)
    ]
    haystack = "\n".join(texts).casefold()
    return all(word in haystack for word in words)


def _coverage(signature: Signature, pasted: set[str]) -> float:
    own = set(_WORD.findall(VARYING.sub(" ", signature.template).casefold()))
    shared = len(own & pasted)
    return shared / len(own) if shared >= _FEWEST_SHARED_WORDS else 0.0


def _one_of(kind: type[E], value: str, name: str) -> E:
    try:
        return kind(value.lower())
    except ValueError:
        raise InputError(f"the {name} must be one of {', '.join(kind)}, not {value!r}") from None
