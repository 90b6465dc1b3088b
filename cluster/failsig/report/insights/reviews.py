"""What reviewers have said: in the store's labels, in the overrides file, which wins, and of the quarantine."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from failsig.errors import InputError
from failsig.settings import Settings
from failsig.signatures.corrections import Correction, CorrectionKind, Review
from failsig.signatures.members import Member
from failsig.store.signatures import Reviews
from failsig.verdicts.overrides import read_overrides

_NO_REVIEW = Review()

logger = logging.getLogger("failsig")


@dataclass(frozen=True)
class Rulebook:
    labels: Mapping[str, Review]
    """By today's id."""
    overrides: Mapping[str, Review]
    """By today's id, or by a fingerprint."""
    quarantine: Mapping[str, Sequence[Correction]]
    """By test, oldest first, undone ones too."""

    @classmethod
    def read(cls, reviews: Reviews, settings: Settings) -> Rulebook:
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

    def decision_on(self, test: str) -> Correction | None:
        return next((done for done in reversed(self.quarantine.get(test, ())) if not done.undone_at), None)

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
        for member in members if self.overrides else ():
            if own := self.overrides.get(member.id) or self.overrides.get(member.line_id):
                until = f" until {own.expires}" if own.expires else ""
                yield f"For fingerprint {member.id}, {own.author} overrules all else with {own.verdict}{until}."
