"""Finds signatures and tests, then filters and sorts them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import StrEnum
from typing import NamedTuple, TypeVar

from failsig.errors import InputError
from failsig.fingerprints.masks import mask_test
from failsig.history.timeline import DAY, seconds
from failsig.inputs.job_failures import fingerprint
from failsig.logs import pick_from_text
from failsig.records import Verdict
from failsig.report.insights.catalog import Catalog
from failsig.report.insights.checkout import is_owned_by
from failsig.report.insights.records import Order, Signature, Standing, TrackedTest, Trend
from failsig.settings import Patterns
from failsig.verdicts.overrides import parse_verdict

LONGEST_SEARCH = 1_000_000
_MOST_WORDS = 50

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
    owner: str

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
        owner: str = "",
    ) -> Filters:
        """Refuses bad values before the store is read."""
        _check_days(days)
        if len(search) > LONGEST_SEARCH:
            raise InputError(f"the search is longer than {LONGEST_SEARCH:,} characters; paste only the end of the log")
        return cls(
            search.encode(errors="replace").decode().strip(),
            None if trend is None else _one_of(Trend, trend, "trend"),
            None if verdict is None else parse_verdict(verdict),
            *(job.casefold(), days, recurring, generic),
            None if sort is None else _one_of(Order, sort, "sort"),
            owner,
        )


def select(catalog: Catalog, filters: Filters, patterns: Patterns) -> list[Signature]:
    search, trend, verdict, job, days, recurring, generic, sort, owner = filters
    found = [
        signature
        for signature in (_matches(catalog, search, patterns) if search else catalog.ranked)
        if (generic or search or not signature.generic)
        and (signature.recurring or not recurring)
        and trend in (None, signature.trend)
        and verdict in (None, signature.verdict)
        and is_owned_by(owner, signature.owners)
        and _seen_within(days, signature, catalog)
        and (not job or any(job in hit.run.name.casefold() for hit in catalog.tracks[signature.id]))
    ]
    return sorted(found, key=lambda signature: (signature.generic, -_KEYS[sort](signature) if sort else 0))


def select_tests(
    catalog: Catalog,
    search: str = "",
    state: str | None = None,
    owner: str = "",
    days: float | None = None,
    quarantined: bool = False,
) -> list[TrackedTest]:
    """A test's whole name finds that test alone. Other searches find the names that have each of their words."""
    _check_days(days)
    standing = None if state is None else _one_of(Standing, state, "state")
    exact = catalog.tests.get(search) or catalog.tests.get(mask_test(search))
    words = search.casefold().replace("#", ".").split()
    return [
        test
        for test in ([exact] if exact else catalog.tests.values())
        if (exact or all(word in test.name.casefold() for word in words))
        and (test.quarantined or not quarantined)
        and standing in (None, test.state)
        and is_owned_by(owner, test.owners)
        and _seen_within(days, test, catalog)
    ]


def _matches(catalog: Catalog, search: str, patterns: Patterns) -> list[Signature]:
    """The one with that id, those with the failures of a pasted log, those like the search, those that contain it."""
    today = catalog.snapshot.reviews.aliases.get(search, search)
    failures = pick_from_text(search, patterns) if "\n" in search else ()
    lines = {(own.test, own.message) for own in map(fingerprint, failures)}
    same = {today} | {m.signature for m in catalog.snapshot.members if m.id == search or (m.test, m.message) in lines}
    like, words = catalog.words.like(search), search.casefold().split()
    found = [signature for signature in (*like, *catalog.ranked) if signature.id in same] + like
    if len(words) <= _MOST_WORDS:
        found += sorted((s for s in catalog.ranked if _has_all(catalog, s, words)), key=lambda s: not s.alive)
    return list({signature.id: signature for signature in found}.values())


def _has_all(catalog: Catalog, signature: Signature, words: Sequence[str]) -> bool:
    texts = [signature.id, signature.title, signature.ticket, catalog.rulebook.review_of(signature.id).note]
    texts += [text for m in catalog.members[signature.id] for text in (m.test, m.message, m.example)]
    haystack = "\n".join(texts).casefold()
    return all(word in haystack for word in words)


def _check_days(days: float | None) -> None:
    if days is not None and not days > 0:
        raise InputError(f"the days must be above 0, not {days}")


def _seen_within(days: float | None, found: Signature | TrackedTest, catalog: Catalog) -> bool:
    return days is None or seconds(found.last_seen) >= catalog.snapshot.newest - days * DAY


def _one_of(kind: type[E], value: str, name: str) -> E:
    try:
        return kind(value.lower())
    except ValueError:
        raise InputError(f"the {name} must be one of {', '.join(kind)}, not {value!r}") from None
