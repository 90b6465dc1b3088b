"""The report in a few lines: Markdown for chat or an issue, and plain text for the nightly run's output."""

from __future__ import annotations

from collections.abc import Iterator

from failsig.insights.overview import PRIORITY_DAYS
from failsig.insights.records import Signature
from failsig.insights.wording import rate_of, reach_of
from failsig.output.escaping import markdown_link, markdown_sentence, markdown_text, shorten
from failsig.report.briefing import Briefing
from failsig.support.plurals import counted

_MOST_OF_EACH = 5
_LONGEST_TEXT = 180


def change_lines(briefing: Briefing) -> tuple[str, ...]:
    lines = [_tally(briefing)]
    for trend, signatures in briefing.news.items():
        lines += [f"- {trend}: {s.id} {_short(s.title)} ({reach_of(s)})" for s in signatures[:_MOST_OF_EACH]]
    return tuple(lines)


def render_digest(briefing: Briefing) -> str:
    blocks = ["## CI failures", briefing.scope, _tally(briefing), *_trunk(briefing), *_news(briefing)]
    return "\n\n".join([*blocks, *_priorities(briefing), *_losses(briefing), *_health(briefing)]) + "\n"


def _tally(briefing: Briefing) -> str:
    counts = ", ".join(f"{len(found):,} {trend}" for trend, found in briefing.news.items() if found)
    return f"Signatures {briefing.since}: {counts or 'nothing new, growing, back or gone'}."


def _trunk(briefing: Briefing) -> Iterator[str]:
    if lines := [f"- {_named(signature)}" for signature in briefing.on_trunk[:_MOST_OF_EACH]]:
        yield from (f"### Failing on trunk now: {len(briefing.on_trunk):,}", "\n".join(lines))


def _news(briefing: Briefing) -> Iterator[str]:
    for trend, signatures in briefing.news.items():
        lines = [f"- {_named(s)}: {rate_of(s)}, on {reach_of(s)}{_where(s)}" for s in signatures[:_MOST_OF_EACH]]
        if len(signatures) > _MOST_OF_EACH:
            lines.append(f"- and {len(signatures) - _MOST_OF_EACH:,} more")
        if lines:
            yield from (f"### {trend.capitalize()}", "\n".join(lines))


def _priorities(briefing: Briefing) -> Iterator[str]:
    header = [
        f"| Signature | PRs and commits, last {PRIORITY_DAYS} days | Rate | Minutes lost | Verdict |",
        "|---|--:|---|--:|---|",
    ]
    rows = [
        f"| {_named(s)}{_where(s)} | {lately:,} | {rate_of(s)} | {s.minutes:,.0f} | {s.verdict or ''} |"
        for s, lately in briefing.priorities
    ]
    if rows:
        yield from ("### Fix first", "\n".join(header + rows))


def _losses(briefing: Briefing) -> Iterator[str]:
    if briefing.losses and briefing.periods:
        week = 7 // briefing.periods.days_each
        totals = {verdict: round(sum(values[-week:])) for verdict, values in briefing.losses.by_verdict.items()}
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
    for escape in briefing.escapes[:_MOST_OF_EACH]:
        excused = markdown_link(f"PR {escape.excused.pr}", escape.excused.url)
        lines.append(
            f"- **Excused, then broke trunk:** {_named(briefing.catalog.signatures[escape.signature])}, on {excused}."
        )
    if briefing.queue:
        signature, jobs = briefing.queue[0]
        lines.append(f"- One label would settle {counted(jobs, 'UNSURE job')}: {_named(signature)}.")
    yield from ("### Model health", "\n".join(lines))


def _named(signature: Signature) -> str:
    ticket = markdown_link("ticket", signature.ticket)
    suffix = (
        f" ({ticket if ticket != 'ticket' else markdown_text(_short(signature.ticket))})" if signature.ticket else ""
    )
    return f"{markdown_text(signature.id)} {markdown_text(_short(signature.title))}{suffix}"


def _where(signature: Signature) -> str:
    return "".join(f"; {markdown_sentence(_short(sentence))}" for sentence in signature.concentration)


def _short(text: str) -> str:
    return shorten(text, _LONGEST_TEXT)
