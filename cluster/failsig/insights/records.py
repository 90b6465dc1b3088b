"""What is known of a signature."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum

from failsig.records import Verdict
from failsig.signatures.corrections import Correction, Review


class Trend(StrEnum):
    NEW = "new"
    GROWING = "growing"
    BACK = "back"
    STEADY = "steady"
    GONE = "gone"


class Order(StrEnum):
    """Largest or latest first."""

    PRS = "prs"
    MINUTES = "minutes"
    FAILURES = "failures"
    RATE = "rate"
    FLAKY = "flaky"
    LAST_SEEN = "last-seen"
    FIRST_SEEN = "first-seen"


@dataclass(frozen=True, slots=True)
class Signature:
    id: str
    title: str
    template: str
    """The error, with what varies in angle brackets: `<n>`, `<path>` and so on, and `<*>` where members differ."""
    generic: bool
    trend: Trend
    failures: int
    """The jobs that had it."""
    runs: int | None
    """Runs of those jobs since its first sighting. None where the store has no passed run of them."""
    changes: int
    """PRs, and commits outside any PR."""
    prs: int
    authors: int
    jobs: int
    """Job names, without shard and runner."""
    runners: int
    minutes: float
    """The length of the jobs that it failed. A job with several signatures is shared equally among them."""
    first_seen: datetime | None
    last_seen: datetime | None
    first_commit: str
    daily: Mapping[date, int]
    """Failures by day in UTC, without the days that had none."""
    concentration: tuple[str, ...]
    """Where it sits more than chance explains, in words."""
    verdict: Verdict | None
    """A reviewer's, while it holds; else what the last training would give it on a new PR."""
    reviewed: bool
    """Whether `verdict` is a reviewer's."""
    p_flaky: float | None
    ticket: str

    @property
    def recurring(self) -> bool:
        return self.changes > 1

    @property
    def rate(self) -> float | None:
        return self.failures / self.runs if self.runs else None


@dataclass(frozen=True, slots=True)
class Place:
    """A job name or a runner, and how often the signature was seen there."""

    name: str
    failures: int
    runs: int | None


@dataclass(frozen=True, slots=True)
class Occurrence:
    """One job that had the signature."""

    job_id: str
    name: str
    repo: str
    time: datetime | None
    url: str
    pr: int | None
    pr_url: str
    commit: str
    commit_url: str
    trunk: bool
    runner: str
    verdict: Verdict | None
    """None if the last trainings did not judge it."""


@dataclass(frozen=True, slots=True)
class Example:
    sighting: Occurrence
    text: str
    tail: tuple[str, ...]
    failure_line: int | None
    """Its position in `tail`."""


@dataclass(frozen=True, slots=True)
class Variant:
    """One of a signature's fingerprints. `test` and `message` are masked."""

    fingerprint: str
    test: str
    message: str
    failures: int
    similarity: float
    """The cosine between its vector and that of the commonest fingerprint."""


@dataclass(frozen=True, slots=True)
class Related:
    id: str
    title: str
    similarity: float
    same_test: bool


@dataclass(frozen=True, slots=True)
class SignatureDetail:
    signature: Signature
    review: Review | None
    variants: tuple[Variant, ...]
    """Every fingerprint, least alike first."""
    jobs: tuple[Place, ...]
    """Those with the most failures, as `runners` are."""
    runners: tuple[Place, ...]
    first: Occurrence | None
    latest: tuple[Occurrence, ...]
    """The newest job of each of the last changes."""
    examples: tuple[Example, ...]
    related: tuple[Related, ...]
    merged_from: tuple[str, ...]
    """Old ids that resolve to this one."""
    split_from: str | None
    split_into: tuple[str, ...]
    corrections: tuple[Correction, ...]
    ticket_text: str
    """Markdown for an issue."""
