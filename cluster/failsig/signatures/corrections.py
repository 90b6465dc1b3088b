"""What a reviewer has said, and what it adds up to."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from enum import StrEnum
from typing import Any

from failsig.fingerprints import Sighted, digest
from failsig.fingerprints.wording import is_bland, names_in
from failsig.records import Verdict
from failsig.signatures.members import Member


class CorrectionKind(StrEnum):
    JOB_LABEL = "job label"
    SIGNATURE_LABEL = "signature label"
    MERGE = "merge"
    SPLIT = "split"
    QUARANTINE = "quarantine"
    RELEASE = "release"


REGROUPINGS = (CorrectionKind.MERGE, CorrectionKind.SPLIT)


@dataclass(frozen=True)
class Correction:
    number: int
    """Pass it to `undo`."""
    time: datetime | None
    author: str
    kind: CorrectionKind
    subject: str
    """A signature's id, a job's, or a test's name."""
    details: Mapping[str, Any]
    undone_at: datetime | None = None
    undone_by: str | None = None

    @property
    def summary(self) -> str:
        if self.kind == CorrectionKind.MERGE:
            return f"merged {', '.join(self.details['merged'])} into {self.subject}"
        if self.kind == CorrectionKind.SPLIT:
            return f"split {len(self.details['fingerprints'])} of the fingerprints off {self.subject}"
        said = [f"{key} {value or '(none)'}" for key, value in self.details.items() if key not in ("job", "covers")]
        if self.kind in (CorrectionKind.QUARANTINE, CorrectionKind.RELEASE):
            return "; ".join([f"{self.kind.removesuffix('e')}ed test {self.subject}", *said])
        return f"labelled {self.kind.removesuffix(' label')} {self.subject}: {'; '.join(said)}"


@dataclass(frozen=True)
class Review:
    """The labels on one job or signature: of each field, the latest."""

    verdict: Verdict | None = None
    expires: date | None = None
    """The last day, in UTC, on which the verdict holds."""
    title: str = ""
    note: str = ""
    ticket: str = ""
    author: str = ""
    time: datetime | None = None
    _scope: frozenset[str] | None = field(default=None, repr=False)
    """None where the verdict holds for the whole signature, as one from the overrides file does."""

    def covers(self, failure: Sighted) -> bool:
        """Whether the verdict on a signature speaks for this failure in it.

        One that blocks always does. One that excuses reaches what the signature held, and newcomers of the same kind.
        """
        if self._scope is None or not (self.verdict and self.verdict.excused):
            return True
        own_id = digest(failure.test, failure.message, failure.subject, failure.place)
        return not self._scope.isdisjoint((own_id, failure.line_id, _kind(failure)))

    def updated(self, details: Mapping[str, Any], author: str, time: datetime | None) -> Review:
        changes: dict[str, Any] = {key: details[key] for key in ("title", "note", "ticket") if key in details}
        if "verdict" in details or "expires" in details:
            changes["expires"] = date.fromisoformat(details["expires"]) if details.get("expires") else None
        if "verdict" in details:
            changes["verdict"] = Verdict(details["verdict"])
            changes["_scope"] = frozenset(map(str, details["covers"])) if "covers" in details else None
        if "verdict" in details or not self.verdict:
            changes.update(author=author, time=time)
        return replace(self, **changes)

    def over(self, other: Review) -> Review:
        """This review, with the other's title and ticket where it has none."""
        return replace(self, title=self.title or other.title, ticket=self.ticket or other.ticket)

    def widened(self, scope: Iterable[str]) -> Review:
        return self if self._scope is None else replace(self, _scope=self._scope.union(scope))

    def details(self) -> dict[str, Any]:
        """What `updated` reads."""
        said = {key: str(v) for key in ("verdict", "expires", "title", "note", "ticket") if (v := getattr(self, key))}
        return said if self._scope is None else {**said, "covers": sorted(self._scope)}


def signature_reviews(corrections: Iterable[Correction], resolve: Callable[[str], str]) -> dict[str, Review]:
    """By today's id: a label follows its signature into a merge."""
    reviews: dict[str, Review] = {}
    standing = [correction for correction in corrections if not correction.undone_at]
    merged = {key for correction in standing for key in correction.details.get("merged", ())}
    former: dict[str, set[str]] = defaultdict(set)
    for correction in standing:
        key, details = correction.subject, correction.details
        if correction.kind == CorrectionKind.SIGNATURE_LABEL:
            reviews[key] = reviews.get(key, Review()).updated(details, correction.author, correction.time)
            if key not in merged and resolve(key) != key:
                former[resolve(key)].add(key)
            # Ids also meet without a merge, as when a split is undone. A later verdict replaces theirs too.
            for old in former[key] & reviews.keys() if "verdict" in details else ():
                reviews[old] = replace(reviews[old], verdict=None)
        elif correction.kind == CorrectionKind.MERGE:
            met = [reviews.pop(own) for own in (key, *details["merged"]) if own in reviews]
            reviews |= {key: _combined(met).widened(details.get("covers", ()))} if met else {}
    today = defaultdict(list)
    for key, review in reviews.items():
        today[resolve(key)].append(review)
    return {key: _combined(met) for key, met in today.items()}


def job_reviews(corrections: Iterable[Correction]) -> dict[int, Review]:
    """By the job's key."""
    reviews: dict[int, Review] = {}
    for correction in corrections:
        if correction.kind == CorrectionKind.JOB_LABEL and not correction.undone_at:
            key = correction.details["job"]
            reviews[key] = reviews.get(key, Review()).updated(correction.details, correction.author, correction.time)
    return reviews


def lessons_of(corrections: Iterable[Correction]) -> dict[str, Correction]:
    """By error: the merge in which a reviewer said that it is one cause in any test."""
    return {error: own for own in corrections if not own.undone_at for error in own.details.get("teaches", ())}


def _combined(reviews: Sequence[Review]) -> Review:
    """Of signatures that became one. A verdict that blocks outranks one that excuses; among equals the first wins."""
    ranked = sorted(reviews, key=lambda review: review.verdict.excused if review.verdict else 2)
    texts = {key: next(filter(None, (getattr(own, key) for own in reviews)), "") for key in ("title", "note", "ticket")}
    return ranked[0].updated(texts, ranked[0].author, ranked[0].time)


def scope_of(members: Iterable[Member]) -> list[str]:
    """Their ids, and their kinds."""
    return sorted({key for member in members for key in (member.id, _kind(member))})


def _kind(failure: Sighted) -> str:
    # Any two assertions have the same type and no subject, so something must stand in for one.
    about = failure.subject or (failure.test if is_bland(failure.message) else " ".join(names_in(failure.message)))
    return digest("kind", failure.error_type or failure.message, about)


def error_of(failure: Sighted) -> str:
    """The same in every test and place."""
    return digest("error", failure.message, failure.subject)


def shared_errors(members: Iterable[Member]) -> list[str]:
    """The errors that these fingerprints have in more than one signature, each in a test."""
    signatures = defaultdict(set)
    for member in members:
        if member.test and member.message:
            signatures[error_of(member)].add(member.signature)
    return sorted(error for error, own in signatures.items() if len(own) > 1)
