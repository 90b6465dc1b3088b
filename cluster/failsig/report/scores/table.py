"""Verdicts for a terminal. Lines are left unwrapped, so that addresses stay whole and grep works."""

from collections.abc import Iterator, Sequence

from failsig.records import Scores
from failsig.report.scores.escaping import terminal_text
from failsig.report.scores.groups import (
    INCOMPLETE,
    Group,
    group_jobs,
    headline,
    job_label,
    shared_reasons,
    spans_pull_requests,
)
from failsig.support.plurals import counted

_MAX_JOBS = 5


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
    if len(jobs) > _MAX_JOBS + 1:
        jobs[_MAX_JOBS:] = [f"and {len(jobs) - _MAX_JOBS:,} more"]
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
