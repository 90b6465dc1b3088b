"""Signatures and tests as JSON, as text for a terminal, and as a ticket.

Lines are left unwrapped, so that addresses stay whole and grep works. What comes from logs stays inert.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Any

import orjson

from failsig.records import Standing
from failsig.report.insights.records import (
    CountedTest,
    Example,
    Occurrence,
    Place,
    RateChange,
    Signature,
    SignatureDetail,
    TrackedTest,
    rate_of,
    reach_of,
)
from failsig.report.insights.wording import PACKAGE, VARYING
from failsig.report.scores.escaping import markdown_link, markdown_sentence, markdown_text, shorten, terminal_text
from failsig.signatures.corrections import Correction
from failsig.support.plurals import counted

_HEADINGS = ("ID", "TREND", "PRS", "CHANGES", "FAILED/RUNS", "MINUTES", "VERDICT", "P_FLAKY", "LAST SEEN")
_TEST_HEADINGS = ("STATE", "QUARANTINE", "CHANGES", "FAILED/RUNS", "RETRIED", "LAST SEEN")
_DAYS_SHOWN = 14
_TESTS_SHOWN = 10
_MOST_NAMED = 3
_MOST_TESTS = 5
_LONGEST_NAME = 160
_LONGEST_TITLE = 240
"""GitHub and GitLab take 255 characters."""
_LONGEST_LINE = 300
_EXAMPLE_LINES = 40


def signatures_to_json(signatures: Sequence[Signature], total: int) -> dict[str, Any]:
    return {"total": total, "signatures": list(map(_signature_to_json, signatures))}


def _signature_to_json(signature: Signature) -> dict[str, Any]:
    return as_plain(signature) | {"rate": signature.rate, "recurring": signature.recurring}


def detail_to_json(detail: SignatureDetail) -> dict[str, Any]:
    corrections = _corrections_to_json(detail.corrections)
    return as_plain(detail) | {"signature": _signature_to_json(detail.signature), "corrections": corrections}


def tracked_tests_to_json(tests: Sequence[TrackedTest], total: int) -> dict[str, Any]:
    listed = [
        as_plain(test) | {"rate": test.rate, "corrections": _corrections_to_json(test.corrections)} for test in tests
    ]
    return {"total": total, "tests": listed}


def _corrections_to_json(corrections: Sequence[Correction]) -> list[dict[str, Any]]:
    return [as_plain(correction) | {"summary": correction.summary} for correction in corrections]


def as_plain(record: object) -> dict[str, Any]:
    options = orjson.OPT_NON_STR_KEYS | orjson.OPT_UTC_Z | orjson.OPT_OMIT_MICROSECONDS
    plain: dict[str, Any] = orjson.loads(orjson.dumps(record, option=options))
    return plain


def list_text(signatures: Sequence[Signature], total: int) -> str:
    rows = [(*_cells(signature), " ".join(signature.owners), signature.title) for signature in signatures]
    return _table((*_HEADINGS, "OWNERS", "TITLE"), rows, total, "signature", "`failsig signatures ID` shows one.")


def tracked_list_text(tests: Sequence[TrackedTest], total: int) -> str:
    several_repos = len({test.repo for test in tests}) > 1
    rows = [
        (
            *(
                test.state,
                f"until {test.expires}" if test.quarantined and test.expires else "yes" if test.quarantined else "-",
            ),
            *(f"{test.changes:,}", _failed_of_runs(test), f"{test.passed_on_retry:,}", _day(test.last_seen)),
            *(test.repo * several_repos, " ".join(test.owners), test.name),
        )
        for test in tests
    ]
    return _table((*_TEST_HEADINGS, "REPO", "OWNERS", "TEST"), rows, total, "test", "`failsig tests NAME` shows one.")


def tracked_detail_text(test: TrackedTest) -> str:
    fields = {
        "state": [f"{test.state}{', in quarantine' * test.quarantined}. {test.reason}"],
        "skipped": test.quarantined_names if test.quarantined_names != (test.name,) else (),
        "owners": [" ".join(test.owners)],
        "file": [test.file],
        "source": [test.source_url],
        "ticket": [test.ticket],
        "rate": [rate_of(test) + (f"; {test.passed_on_retry:,} passed on retry" if test.passed_on_retry else "")],
        "lost": [counted(round(test.minutes), "CI minute") if test.minutes else ""],
        "by day": [_days(test.daily)],
        "week of": [
            f"{w.start}: {counted(w.runs, 'run')}, {w.passes:,} passed, {w.failures:,} failed" for w in test.weeks
        ],
        "cause": [f"{key} {count:,}x {test.titles[key]}" for key, count in test.causes.items()],
        "latest": list(map(_sighting, test.latest)),
        "correction": list(map(_correction, test.corrections)),
    }
    return "\n".join(_fields(test.name, fields))


def detail_text(detail: SignatureDetail) -> str:
    signature, review = detail.signature, detail.review
    reach = [(signature.authors, "author"), (signature.jobs, "job name"), (signature.runners, "runner")]
    first_commit = f" at {signature.first_commit}" if signature.first_commit else ""
    fields = {
        "template": [signature.template],
        "trend": ["generic: this line names no cause" if signature.generic else _trend(signature)],
        "state": [f"{signature.state}. {signature.reason}"],
        "category": [detail.category_in_words],
        "onset": [f"{detail.onset.in_words} {detail.onset.compare_url}" if detail.onset else ""],
        "better": [detail.improvement.in_words if detail.improvement else ""],
        "comes with": [", ".join(detail.together)],
        "verdict": [_verdict(detail), *detail.review_notes],
        "owners": [" ".join(signature.owners)],
        "ticket": [signature.ticket],
        "note": [review.note if review else ""],
        "hit": [", ".join([reach_of(signature), *(counted(*pair) for pair in reach if pair[0])])],
        "rate": [rate_of(signature)],
        "lost": [counted(round(signature.minutes), "CI minute") if signature.minutes else ""],
        "first seen": [f"{signature.first_seen:%Y-%m-%d %H:%M} UTC{first_commit}" if signature.first_seen else ""],
        "last seen": [f"{signature.last_seen:%Y-%m-%d %H:%M} UTC" if signature.last_seen else ""],
        "by day": [_days(signature.daily)],
        "mostly": signature.concentration,
        "test": [f"{test.name}: {test.failures:,}" for test in detail.tests[:_TESTS_SHOWN]],
        "job": [_place(job, "run") for job in detail.jobs],
        "runner": [_place(runner, "job") for runner in detail.runners],
        "latest": list(map(_sighting, detail.latest)),
        "related": [f"{other.id} ({other.similarity:.2f}) {other.title}" for other in detail.related],
        "merged from": [", ".join(detail.merged_from)],
        "split from": [detail.split_from or ""],
        "split off": [", ".join(detail.split_into)],
        "correction": list(map(_correction, detail.corrections)),
        "try": [f"{command} COMMAND" for command in detail.commands.values()],
    }
    lines = _fields(f"{signature.id} {signature.title}", fields)
    lines += ["", f"Fingerprints, least alike first. To move some out: failsig split {signature.id} FINGERPRINT..."]
    for variant in detail.variants:
        text = terminal_text(" - ".join(filter(None, (variant.test, variant.message, variant.detail))))
        lines.append(f"  {variant.fingerprint}  {variant.similarity:.2f}  {variant.failures:>5,}x  {text}")
    return "\n".join([*lines, *(line for example in detail.examples[:1] for line in _example(example))])


def _table(headings: Sequence[str], rows: Sequence[Sequence[str]], total: int, noun: str, hint: str) -> str:
    """A column that is empty in every row is left out."""
    if not rows:
        return f"No {noun} matches."
    columns = [list(map(terminal_text, cells)) for cells in zip(headings, *rows, strict=True) if any(cells[1:])]
    widths = [max(map(len, column)) for column in columns]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in zip(*columns, strict=True)]
    count = (
        f"{len(rows):,} of {counted(total, noun)}; --limit lists more" if total > len(rows) else counted(total, noun)
    )
    return "\n".join([*lines, "", f"{count}. {hint}"])


def _fields(heading: str, fields: Mapping[str, Sequence[str]]) -> list[str]:
    lines = [f"  {label:<13}{terminal_text(text)}" for label, texts in fields.items() for text in texts if text]
    return [terminal_text(heading), *lines]


def _cells(s: Signature) -> tuple[str, ...]:
    return (
        *(s.id, "generic" if s.generic else _trend(s), f"{s.prs:,}", f"{s.changes:,}", _failed_of_runs(s)),
        *(f"{s.minutes:,.0f}" if s.minutes else "-", s.verdict or "-"),
        *("-" if s.p_flaky is None else f"{s.p_flaky:.2f}", _day(s.last_seen)),
    )


def _trend(signature: Signature) -> str:
    return signature.state if signature.state in (Standing.FIXED, Standing.BROKEN) else signature.trend


def _failed_of_runs(found: Signature | TrackedTest) -> str:
    return f"{found.failures:,}/{found.runs:,}" if found.runs else f"{found.failures:,}"


def _day(time: datetime | None) -> str:
    return f"{time:%Y-%m-%d}" if time else "-"


def _days(daily: Mapping[date, int]) -> str:
    days = [f"{day} ({count:,})" for day, count in daily.items()]
    return ("…, " if len(days) > _DAYS_SHOWN else "") + ", ".join(days[-_DAYS_SHOWN:])


def _correction(done: Correction) -> str:
    return (
        f"{done.number}. {done.time:%Y-%m-%d %H:%M} {done.author}: {done.summary}{' (undone)' * bool(done.undone_at)}"
    )


def _verdict(detail: SignatureDetail) -> str:
    signature, review = detail.signature, detail.review
    if signature.reviewed and review:
        return f"{signature.verdict}, set by {review.author}" + (f" until {review.expires}" if review.expires else "")
    return f"{signature.verdict} on a new PR (p_flaky {signature.p_flaky:.2f})" if signature.verdict else ""


def _place(place: Place, unit: str) -> str:
    return f"{place.name}: {place.failures:,}" + (f" of {counted(place.runs, unit)}" if place.runs else "")


def _sighting(job: Occurrence) -> str:
    change = f"PR {job.pr}" if job.pr else job.commit[:10]
    time = f"{job.time:%Y-%m-%d %H:%M}" if job.time else ""
    return ", ".join(
        filter(None, (time, change, job.name, job.url or job.job_id, "passed on retry" * job.passed_on_retry))
    )


def _example(example: Example) -> Iterator[str]:
    yield from ("", terminal_text(f"Example, from job {example.sighting.job_id}:"))
    if example.failure_line is None:
        yield f"  > {terminal_text(example.text)}"
    for number, line in enumerate(example.tail):
        yield f"  {'>' if number == example.failure_line else '|'} {terminal_text(line)}"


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
    return "\n".join([*lines, *(line for example in detail.examples[:1] for line in _quoted_example(example))])


def _rate_change(change: RateChange | None) -> str:
    link = f" ({markdown_link('changes', change.compare_url)})" if change and change.compare_url else ""
    return markdown_sentence(change.in_words) + link if change else ""


def _quoted_example(example: Example) -> Iterator[str]:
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
