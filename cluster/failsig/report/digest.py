"""The report in a few lines: Markdown for chat or an issue, and plain text for the nightly run's output."""

from __future__ import annotations

from collections.abc import Iterator

from failsig.report.briefing import Briefing
from failsig.report.insights.records import Signature
from failsig.report.insights.wording import reach_of
from failsig.report.outline import MOST_OF_EACH, Entry, outline_of
from failsig.report.scores.escaping import markdown_link, markdown_sentence, markdown_text, shorten
from failsig.support.plurals import counted

_LONGEST_TITLE = 180


def change_lines(briefing: Briefing) -> tuple[str, ...]:
    lines, catalog = [_tally(briefing)], briefing.catalog
    for trend, signatures in briefing.news.items():
        lines += [f"- {trend}: {s.id} {_title(s)} ({reach_of(s)})" for s in signatures[:MOST_OF_EACH]]
    for news, words in (("back", "failed after a fix"), ("fixed", "fixed")):
        lines += [f"- test {words}: {test.name}" for test in catalog.listed_tests.values() if test.news == news][
            :MOST_OF_EACH
        ]
    if catalog.trunk.broken:
        lines.append(f"{catalog.trunk.headline}.")
    return tuple(lines)


def render_digest(briefing: Briefing) -> str:
    blocks = ["## CI failures", briefing.scope, _tally(briefing)]
    for heading, entries, more in outline_of(briefing):
        blocks += [f"### {heading}", "\n".join([*map(_line, entries), *[f"- and {more:,} more"] * bool(more)])]
    return "\n\n".join(filter(None, [*blocks, *_losses(briefing), *_health(briefing)])) + "\n"


def _tally(briefing: Briefing) -> str:
    counts = ", ".join(f"{len(found):,} {trend}" for trend, found in briefing.news.items() if found)
    return f"Signatures {briefing.since}: {counts or 'nothing new, growing, back or gone'}."


def _line(entry: Entry) -> str:
    named = " ".join(markdown_text(text) for text in (entry.id, entry.title) if text)
    links = "".join(f" · {markdown_link(link.text, link.url)}" for link in entry.links)
    return f"- {named}: {markdown_sentence(entry.facts)}{links}"


def _losses(briefing: Briefing) -> Iterator[str]:
    if briefing.losses:
        totals = {verdict: round(sum(values[-7:])) for verdict, values in briefing.losses.by_verdict.items()}
        if parts := [f"{total:,} {verdict}" for verdict, total in totals.items() if total]:
            what = "CI minutes lost" if briefing.losses.unit == "minutes" else "Failed jobs"
            yield f"{what} in the last 7 days: {', '.join(parts)}."


def _health(briefing: Briefing) -> Iterator[str]:
    lines = [f"- {briefing.evaluation.advice}"] if briefing.evaluation else ["- No model is trained yet."]
    failed, only_generic, no_text = briefing.coverage
    if only_generic or no_text:
        lines.append(
            f"- Of {counted(failed, 'failed job')}, {only_generic:,} had only a generic line, {no_text:,} no text."
        )
    for escape in briefing.escapes[:MOST_OF_EACH]:
        excused = markdown_link(f"PR {escape.excused.pr}", escape.excused.url)
        lines.append(
            f"- **Excused, then broke trunk:** {_named(briefing.catalog.signatures[escape.signature])}, on {excused}."
        )
    if briefing.queue:
        signature, jobs = briefing.queue[0]
        lines.append(f"- One label would settle {counted(jobs, 'UNSURE job')}: {_named(signature)}.")
    yield from ("### Health", "\n".join(lines))


def _named(signature: Signature) -> str:
    return f"{markdown_text(signature.id)} {markdown_text(_title(signature))}"


def _title(signature: Signature) -> str:
    return shorten(signature.title, _LONGEST_TITLE)
