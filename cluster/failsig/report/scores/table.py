"""Verdicts for a terminal. Lines are left unwrapped, so that addresses stay whole and grep works."""

from collections.abc import Iterator

from failsig.records import Scores
from failsig.report.scores.escaping import terminal_text
from failsig.report.scores.groups import INCOMPLETE, Group, group_jobs, headline, job_label, spans_pull_requests
from failsig.support.plurals import counted

_MAX_JOBS = 5
_MAX_OTHER_LINES = 3


def render_table(scores: Scores) -> str:
    with_pull_request = spans_pull_requests(scores)
    blocks = ["\n".join(_rows(group, with_pull_request)) for group in group_jobs(scores.jobs)]
    # Last, where the eye lands. The other warnings are on stderr already.
    ending = f"{headline(scores)}." if scores.complete else f"{headline(scores)}. {INCOMPLETE}"
    return "\n\n".join([*blocks, ending])


def _rows(group: Group, with_pull_request: bool) -> Iterator[str]:
    effect = "blocks" if group.blocking else "excused"
    yield f"{group.verdict:<14}{effect}, {counted(len(group.jobs), 'job')} ({terminal_text(group.origin)})"
    jobs = [job_label(job, with_pull_request) for job in group.jobs]
    columns = {
        "title": [group.title],
        "failure": [group.line],
        "also": _first(group.other_lines, _MAX_OTHER_LINES),
        "why": group.reasons,
        "evidence": [f"{link.text} {link.url}" for link in group.links],
        "ticket": [group.ticket],
        "job": _first(jobs, _MAX_JOBS),
    }
    for label, texts in columns.items():
        yield from (f"  {label:<12}{terminal_text(text)}" for text in texts if text)


def _first(texts: list[str], count: int) -> list[str]:
    return texts if len(texts) <= count + 1 else [*texts[:count], f"and {len(texts) - count:,} more"]
