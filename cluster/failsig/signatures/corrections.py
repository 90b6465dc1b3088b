"""What a reviewer has said, and what it adds up to."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from enum import StrEnum
from typing import Any

from failsig.records import Verdict


class CorrectionKind(StrEnum):
    JOB_LABEL = "job label"
    SIGNATURE_LABEL = "signature label"
    MERGE = "merge"
    SPLIT = "split"


REGROUPINGS = (CorrectionKind.MERGE, CorrectionKind.SPLIT)


@dataclass(frozen=True)
class Correction:
    number: int
    """Pass it to `undo`."""
    time: datetime | None
    author: str
    kind: CorrectionKind
    subject: str
    """A signature's id, or a job's."""
    details: Mapping[str, Any]
    undone_at: datetime | None = None
    undone_by: str | None = None

    @property
    def summary(self) -> str:
        if self.kind == CorrectionKind.MERGE:
            return f"merged {', '.join(self.details['merged'])} into {self.subject}"
        if self.kind == CorrectionKind.SPLIT:
            return f"split {len(self.details['fingerprints'])} of the fingerprints off {self.subject}"
        said = "; ".join(f"{key} {value or '(none)'}" for key, value in self.details.items() if key != "job")
        return f"labelled {self.kind.removesuffix(' label')} {self.subject}: {said}"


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

    def updated(self, details: Mapping[str, Any], author: str, time: datetime | None) -> Review:
        changes: dict[str, Any] = {key: details[key] for key in ("title", "note", "ticket") if key in details}
        if "verdict" in details:
            expires = details.get("expires")
            changes.update(verdict=Verdict(details["verdict"]), expires=expires and date.fromisoformat(expires))
        if "verdict" in details or not self.verdict:
            changes.update(author=author, time=time)
        return replace(self, **changes)

    def over(self, other: Review) -> Review:
        """This review, with the other's title and ticket where it has none."""
        return replace(self, title=self.title or other.title, ticket=self.ticket or other.ticket)

    def details(self) -> dict[str, str]:
        """What `updated` reads."""
        return {key: str(v) for key in ("verdict", "expires", "title", "note", "ticket") if (v := getattr(self, key))}


def signature_reviews(corrections: Iterable[Correction], resolve: Callable[[str], str]) -> dict[str, Review]:
    """By today's id: a label follows its signature into a merge."""
    return _reviews(corrections, CorrectionKind.SIGNATURE_LABEL, lambda correction: resolve(correction.subject))


def job_reviews(corrections: Iterable[Correction]) -> dict[int, Review]:
    """By the job's key."""
    return _reviews(corrections, CorrectionKind.JOB_LABEL, lambda correction: correction.details["job"])


def _reviews(
    corrections: Iterable[Correction], kind: CorrectionKind, key_of: Callable[[Correction], Any]
) -> dict[Any, Review]:
    reviews: dict[Any, Review] = {}
    for correction in corrections:
        if correction.kind == kind and not correction.undone_at:
            key = key_of(correction)
            reviews[key] = reviews.get(key, Review()).updated(correction.details, correction.author, correction.time)
    return reviews
