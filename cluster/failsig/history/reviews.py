"""What reviewers have decided, as it bears on one failure on one day."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from datetime import date
from typing import NamedTuple

from failsig.history.jobs import FailureSummary
from failsig.history.sameness import Sighting
from failsig.signatures.corrections import Correction, CorrectionKind, Review


class QuarantineDecision(NamedTuple):
    """Model files hold these fields, in this order."""

    test: str
    repo: str
    """Empty for every repository."""
    quarantined: bool
    expires: str
    """Its last day, or empty."""


def verdict_on(
    failure: FailureSummary, sightings: Iterable[Sighting], reviews: Mapping[str, Review], day: date
) -> Review | None:
    """`reviews` are by fingerprint or signature, and the narrowest wins.

    A verdict that blocks also reaches each failure that the reviewed ones would be evidence for.
    """

    def in_force(keys: Iterable[str | None]) -> list[Review]:
        found = (reviews.get(key or "") for key in keys)
        return [review for review in found if review and review.verdict and day <= (review.expires or day)]

    own = [r for r in in_force((failure.fingerprint, failure.line_id, failure.signature)) if r.covers(failure)]
    others = in_force(dict.fromkeys(sighting.signature for sighting in sightings))
    return next(iter(own or [review for review in others if review.verdict and not review.verdict.excused]), None)


def quarantine_decisions(corrections: Iterable[Correction]) -> list[QuarantineDecision]:
    """Oldest first."""
    kinds = {CorrectionKind.QUARANTINE: True, CorrectionKind.RELEASE: False}
    return [
        QuarantineDecision(own.subject, own.details.get("repo", ""), kinds[own.kind], own.details.get("expires", ""))
        for own in corrections
        if own.kind in kinds and not own.undone_at
    ]


def is_quarantined(failure: FailureSummary, repo: str, decisions: Sequence[QuarantineDecision], day: date) -> bool:
    names = (failure.test, failure.test + failure.parameters)
    last = next((own for own in reversed(decisions) if own.test in names and own.repo in ("", repo)), None)
    return bool(last and last.quarantined and str(day) <= (last.expires or str(day)))
