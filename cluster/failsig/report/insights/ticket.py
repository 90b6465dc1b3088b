"""Text to paste into an issue. What comes from logs stays inert in Markdown."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from failsig.report.insights.records import (
    CountedTest,
    Example,
    Occurrence,
    RateChange,
    SignatureDetail,
    rate_of,
    reach_of,
)
from failsig.report.insights.wording import PACKAGE, VARYING
from failsig.report.scores.escaping import markdown_link, markdown_sentence, markdown_text, shorten, terminal_text
from failsig.support.plurals import counted

_MOST_NAMED = 3
_MOST_TESTS = 5
_LONGEST_NAME = 160
_LONGEST_TITLE = 240
"""GitHub and GitLab take 255 characters."""
_LONGEST_LINE = 300
_EXAMPLE_LINES = 40


def ticket_title(detail: SignatureDetail) -> str:
    """Plain text, without the marks of what varies. An example's line would name only one of several tests."""
    title = detail.signature.title
    if VARYING.search(title):
        alone = detail.examples and len(detail.tests) < 2
        title = PACKAGE.sub("", detail.examples[0].text) if alone else VARYING.sub("…", title)
    return shorten(f"{'Flaky' if detail.signature.flaky else 'CI failure'}: {terminal_text(title)}", _LONGEST_TITLE)


def ticket_text(detail: SignatureDetail, together: Mapping[str, str]) -> str:
    """`together` has the titles of the signatures that come with it."""
    signature = detail.signature
    lost = f"; {counted(round(signature.minutes), 'CI minute')} lost" if signature.minutes >= 1 else ""
    seen = ""
    if signature.first_seen and signature.last_seen and (first := detail.first):
        commit = f" at {markdown_link(markdown_text(first.commit[:10]), first.commit_url)}" if first.commit else ""
        seen = f"first on {signature.first_seen:%Y-%m-%d}{commit}, last on {signature.last_seen:%Y-%m-%d}"
    facts = {
        "Owners": ", ".join(map(_name, signature.owners)),
        "Tests": _some(list(map(_test, detail.tests[:_MOST_TESTS])), len(detail.tests)),
        "Category": detail.category_in_words,
        "Impact": f"{rate_of(signature)}, on {reach_of(signature)}{lost}",
        "Seen": seen,
        "Onset": _rate_change(detail.onset),
        "Getting better": _rate_change(detail.improvement),
        "Comes with": _some(
            [f"`{key}` {_name(title)}" for key, title in together.items()][:_MOST_NAMED], len(together)
        ),
        "Jobs": _some([_name(job.name) for job in detail.jobs[:_MOST_NAMED]], signature.jobs),
        "Mostly": "; ".join(map(markdown_sentence, signature.concentration)),
        "Latest": ", ".join(map(_job, detail.latest[:_MOST_NAMED])),
        "More": f"`failsig signatures {signature.id}`",
    }
    lines = [markdown_text(ticket_title(detail)), "", *(f"- {name}: {said}" for name, said in facts.items() if said)]
    for purpose, command in detail.commands.items():
        lines += ["", f"{purpose}, with your test command at the end:", "", f"    {command} COMMAND"]
    return "\n".join([*lines, *(line for example in detail.examples[:1] for line in _example(example))])


def _rate_change(change: RateChange | None) -> str:
    link = f" ({markdown_link('changes', change.compare_url)})" if change and change.compare_url else ""
    return markdown_sentence(change.in_words) + link if change else ""


def _example(example: Example) -> Iterator[str]:
    # The tail holds the whole chain of causes, which may begin well before the failure's own line.
    start = max(min((example.failure_line or 0) - _EXAMPLE_LINES // 2, len(example.tail) - _EXAMPLE_LINES), 0)
    quoted = [example.text] * (example.failure_line is None) + list(example.tail[start:][:_EXAMPLE_LINES])
    yield from ("", f"Example, from {_job(example.sighting)}:", "")
    # An indented block, which no line of a log can end as it could a fenced one.
    for line in quoted:
        yield " " * (6 if line[:1].isspace() else 4) + shorten(terminal_text(line), _LONGEST_LINE)


def _test(test: CountedTest) -> str:
    return markdown_link(_name(test.name), test.source_url)


def _job(job: Occurrence) -> str:
    # Not "#12", which would make each ticket a mention on that PR.
    change = f"PR {job.pr}" if job.pr else "trunk" if job.trunk else ""
    link = markdown_link(f"job {_name(job.job_id)}", job.url)
    return f"{link} on {change}" if change else link


def _some(named: Sequence[str], total: int) -> str:
    return ", ".join(named) + (f" and {total - len(named):,} more" if total > len(named) else "")


def _name(text: str) -> str:
    return markdown_text(shorten(text, _LONGEST_NAME))
