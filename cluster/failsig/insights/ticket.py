"""Text to paste into an issue. What comes from logs stays inert in Markdown."""

from __future__ import annotations

from collections.abc import Sequence

from failsig.insights.records import Occurrence, Place, Signature
from failsig.insights.wording import rate_of, reach_of
from failsig.output.escaping import markdown_link, markdown_sentence, markdown_text, shorten
from failsig.support.plurals import counted

_MOST_NAMED = 3
_LONGEST_NAME = 120


def ticket_text(signature: Signature, jobs: Sequence[Place], latest: Sequence[Occurrence]) -> str:
    lost = f"; {counted(round(signature.minutes), 'CI minute')} lost" if signature.minutes >= 1 else ""
    lines = [
        f"CI failure: {markdown_text(signature.title)}",
        "",
        f"- Signature: {markdown_text(signature.id)} ({signature.trend})",
        f"- Error: {markdown_text(signature.template)}",
        f"- Impact: {rate_of(signature)}, on {reach_of(signature)}{lost}",
    ]
    if signature.first_seen and signature.last_seen:
        commit = f" at {markdown_text(signature.first_commit[:10])}" if signature.first_commit else ""
        lines.append(f"- First seen {signature.first_seen:%Y-%m-%d}{commit}; last seen {signature.last_seen:%Y-%m-%d}")
    if jobs:
        more = f" and {signature.jobs - _MOST_NAMED:,} more" if signature.jobs > _MOST_NAMED else ""
        lines.append(f"- Jobs: {', '.join(_name(job.name) for job in jobs[:_MOST_NAMED])}{more}")
    lines += [f"- {markdown_sentence(sentence)}" for sentence in signature.concentration]
    if linked := [markdown_link(_name(job.job_id), job.url) for job in latest[:_MOST_NAMED] if job.url]:
        lines.append(f"- Latest jobs: {', '.join(linked)}")
    return "\n".join(lines)


def _name(text: str) -> str:
    return markdown_text(shorten(text, _LONGEST_NAME))
