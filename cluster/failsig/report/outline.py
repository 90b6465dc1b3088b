"""The report's short form, as headings and entries. The digest and the page without scripts both show it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from failsig.records import Link
from failsig.report.briefing import Briefing
from failsig.report.insights.overview import PRIORITY_DAYS
from failsig.report.insights.records import Cost, Outage, Signature, TrackedTest
from failsig.report.insights.wording import PACKAGE, rate_of, reach_of
from failsig.report.scores.escaping import shorten
from failsig.support.plurals import counted

MOST_OF_EACH = 5
_LONGEST_TEXT = 180

T = TypeVar("T")


class Entry(NamedTuple):
    """`title` and `facts` quote logs."""

    id: str
    title: str
    facts: str
    links: Sequence[Link] = ()


class Part(NamedTuple):
    heading: str
    entries: Sequence[Entry]
    more: int = 0


def outline_of(briefing: Briefing) -> Iterator[Part]:
    trunk, tests = briefing.catalog.trunk, briefing.catalog.listed_tests.values()
    yield _part(trunk.headline, trunk.broken, _outage)
    parts = [
        _part("Repaired on trunk", [outage for outage in trunk.repaired if not outage.flaky], _outage),
        _part("Tests that failed after a fix", [test for test in tests if test.news == "back"], _test),
        *(_part(f"{trend.capitalize()} {briefing.since}", own, _signature) for trend, own in briefing.news.items()),
        Part(f"Fix first, by the last {PRIORITY_DAYS} days", [_signature(*pair) for pair in briefing.priorities]),
        _part("Tests in quarantine", [test for test in tests if test.quarantined], _test),
        _part(f"Tests fixed {briefing.since}", [test for test in tests if test.news == "fixed"], _test),
    ]
    yield from (part for part in parts if part.entries)


def _part(heading: str, items: Sequence[T], entry: Callable[[T], Entry]) -> Part:
    return Part(heading, list(map(entry, items[:MOST_OF_EACH])), max(len(items) - MOST_OF_EACH, 0))


def _outage(outage: Outage) -> Entry:
    first, repair, others = outage.first_bad, outage.repair, len(outage.jobs) - 1
    facts = (
        shorten(outage.jobs[0], _LONGEST_TEXT) + (f" and {counted(others, 'more job')}" if others else ""),
        f"since {first.time:%Y-%m-%d}",
        first.commit and f"first bad commit {first.commit[:10]}",
        outage.last_good and f"last good {outage.last_good[:10]}",
        f"repaired on {repair.time:%Y-%m-%d} by {repair.commit[:10] or repair.job_id}" if repair else "",
        "a known flake" * outage.flaky,
    )
    title = outage.errors[0] if outage.errors else "Cause unknown: no log, or only a generic line"
    links = [Link("job", outage.latest.url), Link("changes", outage.compare_url)]
    return _entry(next(iter(outage.signatures), ""), title, [*facts, *outage.owners], "", links)


def _signature(signature: Signature, cost: Cost | None = None) -> Entry:
    counts = cost or signature
    facts = (
        f"{rate_of(counts)}, on {reach_of(counts)}" if signature.first_commit or signature.prs else rate_of(counts),
        f"{counted(round(counts.minutes), 'minute')} lost" * (counts.minutes >= 1),
        *(shorten(sentence, _LONGEST_TEXT) for sentence in signature.concentration),
    )
    return _entry(signature.id, signature.title, [*facts, signature.verdict, *signature.owners], signature.ticket)


def _test(test: TrackedTest) -> Entry:
    links = [Link("source", test.source_url)]
    return _entry("", PACKAGE.sub("", test.name), [rate_of(test), *test.owners], test.ticket, links)


def _entry(key: str, title: str, facts: Sequence[str | None], ticket: str, links: Sequence[Link] = ()) -> Entry:
    if _is_web_address(ticket):
        links = [*links, Link("ticket", ticket)]
    elif ticket:
        facts = [*facts, f"ticket {shorten(ticket, _LONGEST_TEXT)}"]
    linked = [link for link in links if _is_web_address(link.url)]
    return Entry(key, shorten(title, _LONGEST_TEXT), "; ".join(filter(None, facts)), linked)


def _is_web_address(text: str) -> bool:
    return text.startswith(("http://", "https://"))
