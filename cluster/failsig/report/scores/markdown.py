"""Verdicts for a PR comment or a step summary."""

from collections.abc import Iterator, Sequence

from failsig.records import Scores
from failsig.report.scores.escaping import markdown_link, markdown_sentence, markdown_text
from failsig.report.scores.groups import Group, group_jobs, headline, job_label, spans_pull_requests, warnings_of
from failsig.report.scores.next_steps import dispute, next_step
from failsig.support.plurals import counted

# GitHub refuses a comment over 65,536 characters. The rest is room for what a caller adds.
COMMENT_BYTES = 62_000

_MAX_WARNINGS = 5
_MAX_OTHER_LINES = 3
_MAX_UNFOLDED_JOBS = 3
_JOBS_LISTED = (50, 3)
_ROOM_FOR_ENDING = 200


def render_markdown(
    scores: Scores, max_bytes: int = COMMENT_BYTES, notes: Sequence[str] = (), how_to_correct: str = ""
) -> str:
    """To fit `max_bytes`, job lists are shortened first, then the last groups are left out.

    `notes` are paragraphs of trusted Markdown, put under the heading. For `how_to_correct`, see `dispute`.
    """
    warnings = [f"> **Warning:** {markdown_sentence(warning)}" for warning in warnings_of(scores)[:_MAX_WARNINGS]]
    opening = [f"### failsig: {headline(scores)}", *notes, *warnings]
    room = max_bytes - sum(map(_size, opening)) - _ROOM_FOR_ENDING
    groups = group_jobs(scores.jobs)
    with_pull_request = spans_pull_requests(scores)
    for max_jobs in _JOBS_LISTED:
        sections = ["\n".join(_section(group, max_jobs, with_pull_request, how_to_correct)) for group in groups]
        if sum(map(_size, sections)) <= room:
            return "\n\n".join([*opening, *sections])
    kept = 0
    while (room := room - _size(sections[kept])) >= 0:
        kept += 1
    blocking = sum(group.blocking for group in groups[kept:])
    ending = f"Left out for length: {counted(len(groups) - kept, 'more problem')}, {blocking:,} of them blocking."
    return "\n\n".join([*opening, *sections[:kept], ending])


def _section(group: Group, max_jobs: int, with_pull_request: bool, how_to_correct: str) -> Iterator[str]:
    effect = "Blocks" if group.blocking else "Excused"
    yield f"#### {effect}: {group.verdict}, {counted(len(group.jobs), 'job')}\n"
    origin = markdown_sentence(group.origin)
    yield f"{markdown_text(group.line)} ({origin})\n" if group.line else f"({origin})\n"
    if group.title:
        yield f"- Known as {markdown_text(group.title)}"
    yield from (f"- {markdown_sentence(reason)}" for reason in group.reasons)
    if group.links:
        yield "- Evidence: " + ", ".join(markdown_link(markdown_sentence(link.text), link.url) for link in group.links)
    if group.ticket:
        yield f"- Ticket: {markdown_link(markdown_text(group.ticket), group.ticket)}"
    others = group.other_lines
    yield from (f"- Also failed: {markdown_text(line)}" for line in others[:_MAX_OTHER_LINES])
    if len(others) > _MAX_OTHER_LINES:
        yield f"- And {counted(len(others) - _MAX_OTHER_LINES, 'more failure')}"
    yield f"- **Next:** {next_step(group)} {dispute(group, how_to_correct)}"
    jobs = [
        markdown_link(markdown_text(job_label(scored, with_pull_request)), scored.job.html_url)
        for scored in group.jobs[:max_jobs]
    ]
    if len(group.jobs) <= _MAX_UNFOLDED_JOBS:
        yield from (f"- Job: {job}" for job in jobs)
        return
    yield f"\n<details><summary>{counted(len(group.jobs), 'job')}</summary>\n"
    yield from (f"- {job}" for job in jobs)
    if len(group.jobs) > max_jobs:
        yield f"- and {len(group.jobs) - max_jobs:,} more"
    yield "\n</details>"


def _size(paragraph: str) -> int:
    return len(paragraph.encode()) + len("\n\n")
