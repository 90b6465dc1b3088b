"""The report's short form. The digest and the page without scripts show it, and the nightly run prints its news."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from failsig.history.jobs import seconds
from failsig.records import Link, Standing
from failsig.report.insights.catalog import PRIORITY_DAYS, Catalog
from failsig.report.insights.overview import Overview
from failsig.report.insights.records import Outage, Signature, TrackedTest, Trend, rate_of, reach_of
from failsig.report.insights.wording import PACKAGE
from failsig.report.scores.escaping import markdown_link, markdown_sentence, markdown_text, shorten
from failsig.support.plurals import counted

MOST_OF_EACH = 5
_LONGEST_TEXT = 240

T = TypeVar("T")


class Entry(NamedTuple):
    """`titles` and `facts` quote logs."""

    id: str
    titles: Sequence[str]
    facts: str
    links: Sequence[Link] = ()


class Part(NamedTuple):
    heading: str
    entries: Sequence[Entry]
    more: int = 0


def outline_of(overview: Overview) -> Iterator[Part]:
    catalog, since = overview.catalog, overview.since
    tests, lately = catalog.listed_tests.values(), f"by the last {PRIORITY_DAYS} days"
    back, held = [test for test in tests if test.news == "back"], [test for test in tests if test.quarantined]
    start = catalog.start_of(PRIORITY_DAYS)
    yield _part(catalog.trunk.headline, catalog.trunk.broken, _outage)
    parts = [
        _part("Repaired on trunk", _repairs(overview), _outage),
        _part(f"Tests that failed after a fix, {since}", back, lambda t: _test(catalog.since(catalog.last_run + 1, t))),
        *(
            _part(f"{trend.capitalize()} {since}", keys, lambda key: _signature(overview.as_news(key), catalog))
            for trend, keys in overview.news.items()
        ),
        Part(f"Fix first, {lately}", [_signature(own, catalog) for own in overview.priorities]),
        _part(f"Tests in quarantine, {lately}", held, lambda test: _test(catalog.since(start, test))),
        _part(f"Tests fixed {since}", [test for test in tests if test.news == "fixed"], _test),
    ]
    yield from (part for part in parts if part.entries)


def change_lines(overview: Overview) -> tuple[str, ...]:
    lines, catalog = [_tally(overview)], overview.catalog
    for trend, keys in overview.news.items():
        for own in map(overview.as_news, keys[:MOST_OF_EACH]):
            lines.append(f"- {trend}: {own.id} {_short(own.title)} ({_last_seen(own) or reach_of(own)})")
    for news, words in (("back", "failed after a fix"), ("fixed", "fixed")):
        names = [test.name for test in catalog.listed_tests.values() if test.news == news]
        lines += [f"- test {words}: {name}" for name in names[:MOST_OF_EACH]]
    lately = [own for own in _repairs(overview) if own.repair and seconds(own.repair.time) > catalog.last_run]
    for words, outages in (("repaired on trunk", lately), ("failing on trunk", catalog.trunk.broken)):
        lines += [f"- {words}: {'; '.join(own.titles)} ({own.facts})" for own in map(_outage, outages[:MOST_OF_EACH])]
    return (*lines, f"{catalog.trunk.headline}.") if lately or catalog.trunk.broken else tuple(lines)


def render_digest(overview: Overview) -> str:
    blocks = [f"## CI failures {overview.until}".strip(), overview.scope, _tally(overview)]
    for heading, entries, more in outline_of(overview):
        blocks += [f"### {heading}", "\n".join([*map(_line, entries), *[f"- and {more:,} more"] * bool(more)])]
    return "\n\n".join(filter(None, [*blocks, *_losses(overview), *_health(overview)])) + "\n"


def _repairs(overview: Overview) -> list[Outage]:
    return [outage for outage in overview.catalog.trunk.repaired if not outage.flaky]


def _part(heading: str, items: Sequence[T], entry: Callable[[T], Entry]) -> Part:
    return Part(heading, list(map(entry, items[:MOST_OF_EACH])), max(len(items) - MOST_OF_EACH, 0))


def _outage(outage: Outage) -> Entry:
    first, repair, others = outage.first_bad, outage.repair, len(outage.jobs) - 1
    good, bad = outage.last_good[:10], first.commit[:10]
    blame = bad and f"first bad commit {bad}", good and f"last good {good}", outage.doubt
    facts = (
        _short(outage.jobs[0]) + (f" and {counted(others, 'more job')}" if others else ""),
        f"since {first.time:%Y-%m-%d}",
        *(["a known flake"] if outage.flaky else blame),
        f"repaired on {repair.time:%Y-%m-%d} by {repair.commit[:10] or repair.job_id}" if repair else "",
    )
    titles = list(outage.errors) or ["Cause unknown: no log, or only a generic line"]
    if len(titles) > MOST_OF_EACH + 1:
        titles[MOST_OF_EACH:] = [f"and {len(titles) - MOST_OF_EACH:,} more"]
    links = [Link("job", outage.latest.url), Link("changes", "" if outage.flaky else outage.compare_url)]
    key = outage.signatures[0] if len(titles) == len(outage.signatures) == 1 else ""
    return _entry(key, titles, [*facts, *outage.owners], "", links)


def _signature(own: Signature, catalog: Catalog) -> Entry:
    counts = f"{rate_of(own)}, on {reach_of(own)}" if own.first_commit or own.prs else rate_of(own)
    lost = f"{counted(round(own.minutes), 'minute')} lost" * (own.minutes >= 1)
    places = (f"over all time, {_short(sentence)}" for sentence in own.concentration)
    facts = ("breaks trunk now" * (own.id in catalog.breaking), counts, lost, *places)
    said = [_last_seen(own)] if own.trend == Trend.GONE else [*facts, own.verdict]
    return _entry(own.id, [own.title], [*said, *own.owners], own.ticket)


def _test(test: TrackedTest) -> Entry:
    facts = [_last_seen(test) or rate_of(test), *test.owners]
    return _entry("", [PACKAGE.sub("", test.name)], facts, test.ticket, [Link("source", test.source_url)])


def _last_seen(own: Signature | TrackedTest) -> str:
    """Said of what no longer fails, in place of counts from before the period."""
    over = own.trend == Trend.GONE if isinstance(own, Signature) else own.state == Standing.FIXED
    return f"last seen {own.last_seen:%Y-%m-%d}" if over and own.last_seen else ""


def _entry(
    key: str, titles: Sequence[str], facts: Sequence[str | None], ticket: str, links: Sequence[Link] = ()
) -> Entry:
    if _is_web_address(ticket):
        links = [*links, Link("ticket", ticket)]
    elif ticket:
        facts = [*facts, f"ticket {_short(ticket)}"]
    linked = [link for link in links if _is_web_address(link.url)]
    return Entry(key, list(map(_short, titles)), "; ".join(filter(None, facts)), linked)


def _tally(overview: Overview) -> str:
    counts = ", ".join(f"{len(found):,} {trend}" for trend, found in overview.news.items() if found)
    return f"Signatures {overview.since}: {counts or 'nothing new, growing, back or gone'}."


def _line(entry: Entry) -> str:
    named = " ".join(filter(None, (markdown_text(entry.id), ", ".join(map(markdown_text, entry.titles)))))
    links = "".join(f" · {markdown_link(link.text, link.url)}" for link in entry.links)
    return f"- {named}: {markdown_sentence(entry.facts)}{links}"


def _losses(overview: Overview) -> Iterator[str]:
    if overview.losses:
        totals = {verdict: round(sum(values[-7:])) for verdict, values in overview.losses.by_verdict.items()}
        if parts := [f"{total:,} {verdict}" for verdict, total in totals.items() if total]:
            what = "CI minutes lost" if overview.losses.unit == "minutes" else "Failed jobs"
            yield f"{what} in the last 7 days: {', '.join(parts)}."


def _health(overview: Overview) -> Iterator[str]:
    lines = [f"- {overview.evaluation.advice}"] if overview.evaluation else ["- No model is trained yet."]
    failed, only_generic, no_text = overview.coverage
    if only_generic or no_text:
        lines.append(
            f"- Of {counted(failed, 'failed job')}, {only_generic:,} had only a generic line, {no_text:,} no text."
        )
    for escape in overview.escapes[:MOST_OF_EACH]:
        excused = markdown_link(f"PR {escape.excused.pr}", escape.excused.url)
        lines.append(
            f"- **Excused, then broke trunk:** {_named(overview.catalog.signature(escape.signature))}, on {excused}."
        )
    if overview.queue:
        signature, jobs = overview.queue[0]
        lines.append(f"- One label would settle {counted(jobs, 'UNSURE job')}: {_named(signature)}.")
    yield from ("### Health", "\n".join(lines))


def _named(signature: Signature) -> str:
    return f"{markdown_text(signature.id)} {markdown_text(_short(signature.title))}"


def _short(text: str) -> str:
    return shorten(text, _LONGEST_TEXT)


def _is_web_address(text: str) -> bool:
    return text.startswith(("http://", "https://"))
