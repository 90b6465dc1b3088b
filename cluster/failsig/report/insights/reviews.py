"""What reviewers have said: in the store's labels, in the overrides file, which wins, and of the quarantine."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import NamedTuple

from failsig.errors import InputError
from failsig.records import Verdict
from failsig.settings import Settings
from failsig.signatures.corrections import Correction, CorrectionKind, Review
from failsig.signatures.members import Member
from failsig.store.signatures import Reviews
from failsig.support.plurals import counted
from failsig.verdicts.overrides import read_overrides

_NO_REVIEW = Review()

logger = logging.getLogger("failsig")


class QuarantineDecision(NamedTuple):
    quarantined: bool
    author: str
    ticket: str
    expires: date | None

    def holds_on(self, day: date) -> bool:
        return self.expires is None or day <= self.expires

    def in_words(self, today: date) -> str:
        did = "put it in quarantine" if self.quarantined else "released it from quarantine"
        until = f" until {self.expires}" if self.expires else ""
        return f"{self.author} {did}{until}{'' if self.holds_on(today) else ', which has passed'}."


@dataclass(frozen=True)
class Decisions:
    labels: Mapping[str, Review]
    """By today's id."""
    overrides: Mapping[str, Review]
    """By today's id, or by a fingerprint."""
    quarantine: Mapping[str, Sequence[Correction]]
    """By test, oldest first, undone ones too."""

    @classmethod
    def read(cls, reviews: Reviews, settings: Settings) -> Decisions:
        try:
            overrides = read_overrides(Path(settings.overrides))
        except InputError as error:
            # `score` refuses such a file. Here it would cost the night its report.
            logger.warning("The overrides are not shown: %s", error)
            overrides = {}
        quarantine: dict[str, list[Correction]] = {}
        for correction in reviews.corrections:
            if correction.kind in (CorrectionKind.QUARANTINE, CorrectionKind.RELEASE):
                quarantine.setdefault(correction.subject, []).append(correction)
        return cls(reviews.signatures, {reviews.aliases.get(k, k): own for k, own in overrides.items()}, quarantine)

    def review_of(self, signature: str) -> Review:
        label = self.labels.get(signature, _NO_REVIEW)
        return self.overrides[signature].over(label) if signature in self.overrides else label

    def verdict_on(self, signature: str, today: date) -> Verdict | None:
        review = self.review_of(signature)
        return None if review.expires and review.expires < today else review.verdict

    def corrections_of(self, repo: str, test: str) -> list[Correction]:
        """A decision that names no repository is for all of them."""
        return [done for done in self.quarantine.get(test, ()) if done.details.get("repo", repo) == repo]

    def on_test(self, repo: str, test: str) -> QuarantineDecision | None:
        for done in reversed(self.corrections_of(repo, test)):
            if not done.undone_at:
                said, quarantined = done.details, done.kind == CorrectionKind.QUARANTINE
                expires = date.fromisoformat(said["expires"]) if "expires" in said else None
                return QuarantineDecision(quarantined, done.author, said.get("ticket", ""), expires)
        return None

    def notes_on(self, signature: str, members: Sequence[Member], today: date) -> Iterator[str]:
        """Where a verdict that someone gave does not hold."""
        label, override = self.labels.get(signature, _NO_REVIEW), self.overrides.get(signature)
        if override and label.verdict and (label.verdict, label.expires) != (override.verdict, override.expires):
            yield (
                f"The label {label.verdict} by {label.author} has no effect: {override.author} overrules it with "
                f"{override.verdict}. Change or remove that entry."
            )
        if (review := override or label).expires and review.expires < today:
            yield f"The verdict {review.verdict} by {review.author} expired on {review.expires}."
        elif review.verdict and (covered := sum(map(review.covers, members))) < len(members):
            yield (
                f"The verdict {review.verdict} by {review.author} holds for {covered:,} of its "
                f"{counted(len(members), 'fingerprint')}, since the others came later. Give it again to cover all."
            )
        for member in members if self.overrides else ():
            if own := self.overrides.get(member.id) or self.overrides.get(member.line_id):
                until = f" until {own.expires}" if own.expires else ""
                yield f"For fingerprint {member.id}, {own.author} overrules all else with {own.verdict}{until}."
