"""Finds signatures and tests, then filters and sorts them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import StrEnum
from typing import TypeVar

from failsig.errors import InputError
from failsig.fingerprints.masks import mask_test
from failsig.history.jobs import seconds
from failsig.inputs.job_failures import fingerprint
from failsig.logs import pick_from_text
from failsig.records import Standing
from failsig.report.insights.catalog import Catalog
from failsig.report.insights.checkout import is_owned_by
from failsig.report.insights.records import Order, Signature, TrackedTest, Trend
from failsig.report.insights.word_search import tests_like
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


def select_signatures(
    catalog: Catalog,
    search: str,
    trend: str | None,
    verdict: str | None,
    job: str,
    days: float | None,
    recurring: bool,
    generic: bool,
    sort: str | None,
    owner: str,
) -> list[Signature]:
    """See `Triage.signatures`."""
    if len(search) > LONGEST_SEARCH:
        raise InputError(f"the search is longer than {LONGEST_SEARCH:,} characters; paste only the end of the log")
    search, start = search.encode(errors="replace").decode().strip(), _start_of(days, catalog)
    trend, order = _one_of(Trend, trend, "trend"), _one_of(Order, sort, "sort") or (None if search else Order.PRS)
    verdict = None if verdict is None else parse_verdict(verdict)
    found = [
        catalog.since(start, signature)
        for signature in (_matches(catalog, search) if search else catalog.ranked)
        if (generic or search or not signature.generic)
        and (signature.recurring or not recurring)
        and trend in (None, signature.trend)
        and verdict in (None, signature.verdict)
        and is_owned_by(owner, signature.owners)
        and seconds(signature.last_seen) >= start
        and (not job or any(job.casefold() in own.name.casefold() for own in catalog.sightings[signature.id].jobs))
    ]
    return sorted(found, key=lambda own: (own.generic, (-_KEYS[order](own), -own.changes) if order else ()))


def select_tests(
    catalog: Catalog, search: str, state: str | None, owner: str, days: float | None, quarantined: bool
) -> list[TrackedTest]:
    """A test's whole name finds that test alone."""
    standing, start = _one_of(Standing, state, "state"), _start_of(days, catalog)
    if quarantined and len(repos := sorted(filter(None, catalog.repos))) > 1:
        raise InputError(f"each repository has its own quarantine: choose one of {', '.join(repos)} with --repo")
    names = {test.name for test in catalog.tests.values()}
    found = {search} & names or {mask_test(search)} & names or tests_like(search, names)
    return [
        replace(catalog.since(start, test), weeks=catalog.weeks_of(test) if search else ())
        for test in catalog.tests.values()
        if test.name in found
        and (test.quarantined or not quarantined)
        and standing in (None, test.state)
        and is_owned_by(owner, test.owners)
        and seconds(test.last_seen) >= start
    ]


def _matches(catalog: Catalog, search: str) -> list[Signature]:
    """The one with that id, those with the failures of a pasted log, those like the search, those that contain it."""
    today = catalog.snapshot.reviews.aliases.get(search, search)
    failures = pick_from_text(search, catalog.settings.patterns) if "\n" in search else ()
    lines = {(own.test, own.message) for own in map(fingerprint, failures)}
    same = {today} | {m.signature for m in catalog.snapshot.members if m.id == search or (m.test, m.message) in lines}
    like, words = [catalog.signature(key) for key in catalog.words.like(search)], search.casefold().split()
    found = [signature for signature in (*like, *catalog.ranked) if signature.id in same] + like
    if len(words) <= _MOST_WORDS:
        found += sorted((s for s in catalog.ranked if _has_all(catalog, s, words)), key=lambda s: not s.alive)
    return list({signature.id: signature for signature in found}.values())


def _has_all(catalog: Catalog, signature: Signature, words: Sequence[str]) -> bool:
    texts = [signature.id, signature.title, signature.ticket, catalog.decisions.review_of(signature.id).note]
    texts += [text for phrasing in catalog.phrasings_of(signature.id) for text in phrasing[:3]]
    haystack = "\n".join(texts).casefold()
    return all(word in haystack for word in words)


def _start_of(days: float | None, catalog: Catalog) -> float:
    if days is not None and not days > 0:
        raise InputError(f"the days must be above 0, not {days}")
    return catalog.start_of(days) if days else 0.0


def _one_of(kind: type[E], value: str | None, name: str) -> E | None:
    try:
        return None if value is None else kind(value.lower())
    except ValueError:
        raise InputError(f"the {name} must be one of {', '.join(kind)}, not {value!r}") from None
