"""Signatures for a terminal. Lines are left unwrapped, so that addresses stay whole and grep works."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from failsig.insights.records import Example, Occurrence, Place, Signature, SignatureDetail
from failsig.insights.wording import rate_of, reach_of
from failsig.output.escaping import terminal_text
from failsig.support.plurals import counted

_HEADINGS = ("ID", "TREND", "PRS", "CHANGES", "FAILED/RUNS", "MINUTES", "VERDICT", "P_FLAKY", "LAST SEEN")
_DAYS_SHOWN = 14


def list_text(signatures: Sequence[Signature], total: int) -> str:
    if not signatures:
        return "No signature matches."
    rows = [_HEADINGS, *map(_cells, signatures)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    titles = ["TITLE", *(terminal_text(signature.title) for signature in signatures)]
    lines = ["  ".join([*map(str.ljust, row, widths), title]) for row, title in zip(rows, titles, strict=True)]
    count = counted(total, "signature")
    if total > len(signatures):
        count = f"{len(signatures):,} of {count}; --limit lists more"
    return "\n".join([*lines, "", f"{count}. `failsig signatures ID` shows one."])


def detail_text(detail: SignatureDetail) -> str:
    signature, review = detail.signature, detail.review
    reach = [(signature.authors, "author"), (signature.jobs, "job name"), (signature.runners, "runner")]
    first_commit = f" at {signature.first_commit}" if signature.first_commit else ""
    days = [f"{day} ({count:,})" for day, count in signature.daily.items()]
    fields = {
        "template": [signature.template],
        "trend": ["generic: this line names no cause" if signature.generic else signature.trend],
        "verdict": [_verdict(detail)],
        "ticket": [signature.ticket],
        "note": [review.note if review else ""],
        "hit": [", ".join([reach_of(signature), *(counted(*pair) for pair in reach if pair[0])])],
        "rate": [rate_of(signature)],
        "lost": [counted(round(signature.minutes), "CI minute") if signature.minutes else ""],
        "first seen": [f"{signature.first_seen:%Y-%m-%d %H:%M} UTC{first_commit}" if signature.first_seen else ""],
        "last seen": [f"{signature.last_seen:%Y-%m-%d %H:%M} UTC" if signature.last_seen else ""],
        "by day": [("…, " if len(days) > _DAYS_SHOWN else "") + ", ".join(days[-_DAYS_SHOWN:])],
        "mostly": signature.concentration,
        "job": list(map(_place, detail.jobs)),
        "runner": list(map(_place, detail.runners)),
        "latest": list(map(_sighting, detail.latest)),
        "related": [f"{other.id} ({other.similarity:.2f}) {other.title}" for other in detail.related],
        "merged from": [", ".join(detail.merged_from)],
        "split from": [detail.split_from or ""],
        "split off": [", ".join(detail.split_into)],
        "correction": [
            f"{c.number}. {c.time:%Y-%m-%d %H:%M} {c.author}: {c.summary}{' (undone)' if c.undone_at else ''}"
            for c in detail.corrections
        ],
    }
    lines = [terminal_text(f"{signature.id} {signature.title}")]
    lines += [f"  {label:<13}{terminal_text(text)}" for label, texts in fields.items() for text in texts if text]
    lines += ["", f"Fingerprints, least alike first. To move some out: failsig split {signature.id} FINGERPRINT..."]
    for variant in detail.variants:
        text = terminal_text(" - ".join(filter(None, (variant.test, variant.message))))
        lines.append(f"  {variant.fingerprint}  {variant.similarity:.2f}  {variant.failures:>5,}x  {text}")
    return "\n".join([*lines, *(line for example in detail.examples[:1] for line in _example(example))])


def _cells(s: Signature) -> tuple[str, ...]:
    return (
        *(terminal_text(s.id), "generic" if s.generic else s.trend, f"{s.prs:,}", f"{s.changes:,}"),
        *(f"{s.failures:,}/{s.runs:,}" if s.runs else f"{s.failures:,}", f"{s.minutes:,.0f}" if s.minutes else "-"),
        *(s.verdict or "-", "-" if s.p_flaky is None else f"{s.p_flaky:.2f}"),
        f"{s.last_seen:%Y-%m-%d}" if s.last_seen else "-",
    )


def _verdict(detail: SignatureDetail) -> str:
    signature, review = detail.signature, detail.review
    if signature.reviewed and review:
        return f"{signature.verdict}, set by {review.author}" + (f" until {review.expires}" if review.expires else "")
    return f"{signature.verdict} on a new PR (p_flaky {signature.p_flaky:.2f})" if signature.verdict else ""


def _place(place: Place) -> str:
    return f"{place.name}: {place.failures:,}" + (f" of {counted(place.runs, 'run')}" if place.runs else "")


def _sighting(job: Occurrence) -> str:
    change = f"PR {job.pr}" if job.pr else job.commit[:10]
    time = f"{job.time:%Y-%m-%d %H:%M}" if job.time else ""
    return ", ".join(filter(None, (time, change, job.name, job.url or job.job_id)))


def _example(example: Example) -> Iterator[str]:
    yield from ("", terminal_text(f"Example, from job {example.sighting.job_id}:"))
    if example.failure_line is None:
        yield f"  > {terminal_text(example.text)}"
    for number, line in enumerate(example.tail):
        yield f"  {'>' if number == example.failure_line else '|'} {terminal_text(line)}"
