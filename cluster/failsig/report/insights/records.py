"""What is known of a signature, of a test, and of trunk."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import date, datetime
from enum import StrEnum
from typing import Literal, NamedTuple

from failsig.fingerprints import SEVERAL_PARAMETERS, Sighted
from failsig.records import Standing, Verdict
from failsig.signatures.category import CATEGORIES, UNKNOWN
from failsig.signatures.corrections import Correction, Review
from failsig.support.plurals import counted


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


class Cost(NamedTuple):
    """Of a period. The fields mean what those of `Signature` do."""

    changes: int
    prs: int
    failures: int
    runs: int | None
    minutes: float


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
    """Whether `verdict` is a reviewer's. One that covers only some of its fingerprints does not count."""
    p_flaky: float | None
    ticket: str
    owners: tuple[str, ...] = ()
    flaky: bool = False
    fixed: bool = False
    expires: date | None = None
    """The last day of a reviewer's `verdict`."""
    state: Standing = Standing.HEALTHY
    """The worst in any repository. `flaky` and `fixed` say whether it is one of these."""
    reason: str = ""
    """Why it has that state."""

    @property
    def alive(self) -> bool:
        return self.trend != Trend.GONE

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
    """For a runner each shard counts, since each has a runner of its own."""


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
    passed_on_retry: bool = False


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
    detail: str = ""
    """What tells it from the others with this test and message: its parameters, or where it was raised."""


@dataclass(frozen=True, slots=True)
class Related:
    id: str
    title: str
    similarity: float
    same_test: bool


@dataclass(frozen=True, slots=True)
class CountedTest:
    """A test, and how often it failed with the signature."""

    name: str
    failures: int
    source_url: str
    repo: str


@dataclass(frozen=True, slots=True)
class RateChange:
    """Where a signature's rate on trunk changed. One of `commits` is very likely the first with the new rate."""

    earliest: str
    latest: str
    commits: tuple[str, ...]
    """Those that trunk's jobs ran on, oldest first."""
    before: str
    """The commit that ran before `earliest`."""
    days: tuple[date, date]
    """When `earliest` and `latest` ran."""
    rate_before: float
    """The share of commits that had the failure."""
    rate_after: float
    repo: str
    compare_url: str

    @property
    def in_words(self) -> str:
        span = f"one of {len(self.commits):,} commits, {self.earliest[:10]} to {self.latest[:10]}"
        at = span if len(self.commits) > 1 else f"commit {self.earliest[:10]}"
        rates = f"from {self.rate_before:.1%} to {self.rate_after:.1%} of trunk's commits"
        return f"{rates}, beginning with {at} ({' to '.join(dict.fromkeys(map(str, self.days)))})"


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
    ticket_title: str = ""
    tests: tuple[CountedTest, ...] = ()
    """Commonest first."""
    review_notes: tuple[str, ...] = ()
    """Where a verdict that someone gave has expired, or is overruled by the overrides file."""
    category: str = UNKNOWN
    """What kind of fault its errors read like, as a key of `signatures.category.CATEGORIES`."""
    onset: RateChange | None = None
    """A steady flake has none."""
    improvement: RateChange | None = None
    """The last change of its rate, if that was a fall."""
    together: tuple[str, ...] = ()
    """The ids of the signatures that nearly always come with it."""
    commands: Mapping[str, str] = field(default_factory=dict)
    """By what they do. Each ends in the `--` after which the project's own test command goes."""

    @property
    def category_in_words(self) -> str:
        """Empty where it is not known."""
        return "" if self.category == UNKNOWN else CATEGORIES[self.category]


@dataclass(frozen=True, slots=True)
class Week:
    start: date
    failures: int
    passes: int
    runs: int


@dataclass(frozen=True, slots=True)
class TrackedTest:
    """A test that has failed. The fields that `Signature` has too mean the same."""

    name: str
    """Without its parameters."""
    state: Standing
    reason: str
    """Why it has that state, and is or is not in quarantine."""
    failures: int
    """The jobs in which it failed, also those in which it then passed on retry."""
    passed_on_retry: int
    runs: int | None
    changes: int
    prs: int
    minutes: float
    first_seen: datetime | None
    last_seen: datetime | None
    daily: Mapping[date, int]
    causes: Mapping[str, int]
    """Its failures by signature, commonest first."""
    file: str
    """From the repository's root. Empty where it is not known."""
    source_url: str
    owners: tuple[str, ...]
    quarantined: bool
    ticket: str
    expires: date | None
    """The last day on which a reviewer keeps it in quarantine, or out of it."""
    returned: bool
    """Whether it was fixed, and failed again within the last 30 days."""
    news: Literal["fixed", "back", ""]
    """Since the last nightly run."""
    titles: Mapping[str, str]
    """Of the signatures that are its causes."""
    latest: tuple[Occurrence, ...]
    """The newest job of each of the last changes."""
    corrections: tuple[Correction, ...]
    """Each time that a reviewer put it in quarantine or released it."""
    repo: str = ""
    quarantined_names: tuple[str, ...] = ()
    """What a runner is to skip: the test, or only those of its parameters that are flaky."""
    weeks: tuple[Week, ...] = ()
    """Up to the newest job. They are counted only for a test that is asked for by name."""

    @property
    def key(self) -> tuple[str, str]:
        return self.repo, self.name

    @property
    def rate(self) -> float | None:
        return self.failures / self.runs if self.runs else None


@dataclass(frozen=True, slots=True)
class Outage:
    """The failures that began on one commit of trunk, and that still last or were repaired by one commit."""

    repo: str
    jobs: tuple[str, ...]
    signatures: tuple[str, ...]
    errors: tuple[str, ...]
    """The titles of `signatures`, then the failures that have none yet. Empty if the cause is unknown."""
    tests: tuple[str, ...]
    owners: tuple[str, ...]
    last_good: str
    """A commit. Empty if none is stored."""
    first_bad: Occurrence
    latest: Occurrence
    commits: int
    compare_url: str
    flaky: bool
    """Whether known flakes are all that failed, or a rerun of the same commit passed."""
    repair: Occurrence | None
    earlier: int = 0
    """On how many of trunk's commits in the 30 days before it each of its signatures failed, at the least."""

    @property
    def doubt(self) -> str:
        """Why its first bad commit may be innocent."""
        return f"it also failed on {counted(self.earlier, 'earlier commit')}" if self.earlier else ""


@dataclass(frozen=True, slots=True)
class TrunkState:
    state: Literal["red", "green", "unknown"]
    broken: tuple[Outage, ...]
    """Newest first, and flaky ones last."""
    repaired: tuple[Outage, ...]
    """In the last 7 days, or since the last nightly run if that is longer ago. Newest first."""
    latest: Occurrence | None

    @property
    def headline(self) -> str:
        if self.state == "red":
            unknown = ", cause unknown" * all(not outage.errors for outage in self.broken)
            return "Trunk is red" + (", from known flakes" if self.broken[0].flaky else unknown)
        again = " again" * any(not outage.flaky for outage in self.repaired)
        return f"Trunk is green{again}" if self.state == "green" else "Trunk's state is unknown"


def name_of_test(failure: Sighted) -> str:
    return failure.test.removesuffix(SEVERAL_PARAMETERS)


def reach_of(counts: Signature | TrackedTest) -> str:
    """Such as "3 PRs and 1 commit"."""
    without_commits = isinstance(counts, Signature) and not counts.first_commit
    parts = ((counts.prs, "PR"), (counts.changes - counts.prs, "job" if without_commits else "commit"))
    return " and ".join(counted(count, noun) for count, noun in parts if count) or "no stored job"


def rate_of(counts: Signature | TrackedTest) -> str:
    if not counts.runs:
        return counted(counts.failures, "failure")
    return f"{counts.failures:,} of {counted(counts.runs, 'run')} ({counts.failures / counts.runs:.1%})"
