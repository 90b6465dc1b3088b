"""Verdicts for people: a table for a terminal, and Markdown for a PR comment or a step summary."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from datetime import timedelta

from failsig.records import Scores, Verdict
from failsig.report.scores.escaping import markdown_link, markdown_sentence, markdown_text, terminal_text
from failsig.report.scores.groups import (
    INCOMPLETE,
    Group,
    group_jobs,
    headline,
    job_label,
    shared_reasons,
    spans_pull_requests,
    warnings_of,
)
from failsig.support.plurals import counted

_MAX_JOBS_IN_TABLE = 5
# GitHub refuses a comment over 65,536 characters. The rest is room for what a caller adds.
COMMENT_BYTES = 62_000

_MAX_WARNINGS = 5
_MAX_UNFOLDED_JOBS = 3
_JOBS_LISTED = (50, 3)
_ROOM_FOR_ENDING = 200
# An excuse that is given in haste should lapse by itself.
_EXCUSE_LASTS = timedelta(days=30)
_LONGEST_ID = 64
_IF_IT_BLOCKS = {
    Verdict.REAL: "Fix it in this change. A rerun is unlikely to help.",
    Verdict.UNSURE: "Rerun the job. If it fails in the same way again, take the failure as this change's.",
    Verdict.FLAKY: "Rerun the job. It blocks until it passes.",
    Verdict.BROKEN_TRUNK: "Rebase once trunk is fixed. It blocks until it passes.",
    Verdict.UNSTABLE: "Rerun the job. It blocks until it passes.",
}
_IF_EXCUSED = {
    Verdict.FLAKY: "Nothing. Rerun the job if you want to see it pass.",
    Verdict.BROKEN_TRUNK: "Nothing. It goes away when you rebase on a trunk that is fixed.",
    Verdict.UNSTABLE: "Nothing, unless this change is meant to fix this job.",
}


def render_table(scores: Scores) -> str:
    with_pull_request, groups = spans_pull_requests(scores), group_jobs(scores.jobs)
    shared = shared_reasons(groups)
    blocks = ["\n".join(_rows(group, with_pull_request, shared)) for group in groups]
    blocks += ["\n".join(f"Each of these: {terminal_text(reason)}" for reason in shared)] * bool(shared)
    # Last, where the eye lands. The other warnings are on stderr already.
    ending = f"{headline(scores)}." if scores.complete else f"{headline(scores)}. {INCOMPLETE}"
    return "\n\n".join([*blocks, ending])


def _rows(group: Group, with_pull_request: bool, shared: Sequence[str]) -> Iterator[str]:
    effect = "blocks" if group.blocking else "excused"
    yield f"{group.verdict:<14}{effect}, {counted(len(group.jobs), 'job')} ({terminal_text(group.origin)})"
    others, more = group.others()
    jobs = [job_label(job, with_pull_request) for job in group.jobs]
    if len(jobs) > _MAX_JOBS_IN_TABLE + 1:
        jobs[_MAX_JOBS_IN_TABLE:] = [f"and {len(jobs) - _MAX_JOBS_IN_TABLE:,} more"]
    rows = [
        ("title", [group.title]),
        ("failure", [group.line]),
        ("why", [group.conflict, *(reason for reason in group.reasons if reason not in shared)]),
        ("evidence", [f"{link.text} {link.url}" for link in group.links]),
        ("ticket", [group.ticket]),
    ]
    for other in others:
        rows += [("also", [f"{other.verdict}: {line}" for line in other.lines]), ("  why", other.reasons)]
    for label, texts in [*rows, ("also", [counted(more, "more failure")] * bool(more)), ("job", jobs)]:
        yield from (f"  {label:<12}{terminal_text(text)}" for text in texts if text)


def render_markdown(
    scores: Scores, max_bytes: int = COMMENT_BYTES, notes: Sequence[str] = (), how_to_correct: str = ""
) -> str:
    """To fit `max_bytes`, job lists are shortened first, then the last groups are left out.

    `notes` are paragraphs of trusted Markdown, put under the heading. For `how_to_correct`, see `_dispute`.
    """
    warnings = [f"> **Warning:** {markdown_sentence(warning)}" for warning in warnings_of(scores)[:_MAX_WARNINGS]]
    groups = group_jobs(scores.jobs)
    shared = shared_reasons(groups)
    of_all = [f"Each of these: {markdown_sentence(reason)}" for reason in shared]
    opening = [f"### failsig: {headline(scores)}", *notes, *warnings, *of_all]
    room = max_bytes - sum(map(_size, opening)) - _ROOM_FOR_ENDING
    with_pull_request = spans_pull_requests(scores)
    for max_jobs in _JOBS_LISTED:
        sections = ["\n".join(_section(own, shared, max_jobs, with_pull_request, how_to_correct)) for own in groups]
        if sum(map(_size, sections)) <= room:
            return "\n\n".join([*opening, *sections])
    kept = 0
    while (room := room - _size(sections[kept])) >= 0:
        kept += 1
    blocking = sum(group.blocking for group in groups[kept:])
    ending = f"Left out for length: {counted(len(groups) - kept, 'more problem')}, {blocking:,} of them blocking."
    return "\n\n".join([*opening, *sections[:kept], ending])


def _section(
    group: Group, shared: Sequence[str], max_jobs: int, with_pull_request: bool, how_to_correct: str
) -> Iterator[str]:
    effect = "Blocks" if group.blocking else "Excused"
    yield f"#### {effect}: {group.verdict}, {counted(len(group.jobs), 'job')}\n"
    origin = markdown_sentence(group.origin)
    yield f"{markdown_text(group.line)} ({origin})\n" if group.line else f"({origin})\n"
    if group.title:
        yield f"- Known as {markdown_text(group.title)}"
    yield from (
        f"- {markdown_sentence(reason)}" for reason in (group.conflict, *group.reasons) if reason not in ("", *shared)
    )
    if group.links:
        yield "- Evidence: " + ", ".join(markdown_link(markdown_sentence(link.text), link.url) for link in group.links)
    if group.ticket:
        yield f"- Ticket: {markdown_link(markdown_text(group.ticket), group.ticket)}"
    others, more = group.others()
    for other in others:
        yield f"- Also failed, {other.verdict}. {markdown_sentence(' '.join(other.reasons))}".rstrip()
        yield from (f"  - {markdown_text(line)}" for line in other.lines)
    if more:
        yield f"- And {counted(more, 'more failure')}"
    yield f"- **Next:** {_next_step(group)} {_dispute(group, how_to_correct)}"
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


def _next_step(group: Group) -> str:
    if group.verdict == Verdict.UNSURE and all((scored.job.run_attempt or 1) > 1 for scored in group.jobs):
        return "It has been rerun already. Read its log, and take the failure as this change's until you know better."
    return _IF_IT_BLOCKS[group.verdict] if group.blocking else _IF_EXCUSED.get(group.verdict, "Nothing.")


def _dispute(group: Group, how_to_correct: str) -> str:
    """As Markdown. `how_to_correct` is trusted, and has `{}` where a correction goes."""
    failure = group.failure
    names_no_cause = failure is None or failure.generic
    if not group.blocking and (names_no_cause or group.verdict == Verdict.UNSTABLE):
        return "If it should block, add the job to `never_excuse` in `failsig.toml`."
    if failure is None or failure.generic:
        return "If its log does name the cause, add a pattern for that line to `patterns.pick` in `failsig.toml`."
    excusing = group.blocking and not failure.verdict.excused
    doubt, verdict = ("If it is a flake", Verdict.FLAKY) if excusing else ("If it is a real fault", Verdict.REAL)
    named = re.sub("[^0-9A-Za-z]", "", failure.signature or failure.fingerprint)[:_LONGEST_ID]
    if not (how_to_correct or failure.signature):
        return f"{doubt}, give {markdown_text(named)} the verdict {verdict} in `failsig-overrides.toml`."
    correction = f"label {named} {verdict}"
    if excusing and (ran := group.jobs[0].job.time):
        correction += f" --expires {(ran + _EXCUSE_LASTS).date()}"
    return f"{doubt}, {(how_to_correct or 'run `failsig {}`').format(correction)}."
