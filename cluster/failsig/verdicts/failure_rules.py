"""The verdict on one failure: the first of `_RULES` that fits."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from failsig.classifier.features import Text, evidence_features, probability
from failsig.classifier.weights import LOWEST_THRESHOLD, Classifier, verdict_from
from failsig.history.evidence import Evidence, gather
from failsig.history.past import Past
from failsig.history.timeline import Identity, Run, moment
from failsig.history.trunk import Breakage, find_breakage
from failsig.records import Link, Verdict
from failsig.settings import Settings
from failsig.signatures.corrections import Review
from failsig.verdicts import reasons


@dataclass
class Ruling:
    failure: Identity | None
    verdict: Verdict
    blocking: bool
    p_flaky: float
    reasons: list[str]
    links: list[Link] = field(default_factory=list)


@dataclass
class FailureRules:
    past: Past
    classifier: Classifier
    text_of: Callable[[Run, Identity], Text]
    overrides: Mapping[str, Review]
    """By fingerprint, or by today's signature id."""
    settings: Settings
    newest: float
    """Stands in for the time of a job that has none."""

    def judge(self, run: Run, failure: Identity | None, siblings: int = 0, failed_before: bool = False) -> Ruling:
        as_of = run.as_of or self.newest + 1
        evidence = gather(self.past, run, failure, as_of)
        if failure and not failure.generic:
            text = self.text_of(run, failure)
            text_logit = self.classifier.starter.logit(text)
            p_flaky = self.classifier.p_flaky(text, evidence_features(evidence, siblings, text_logit))
            said = reasons.of_evidence(evidence, failure, siblings, probability(text_logit), as_of)
            breakage = find_breakage(self.past.commits(run.repo, run.family), failure.group, run, as_of)
        else:
            # The job's own share of flaky failures, which never reaches the threshold.
            share = (evidence.job.flaky + 0.8) / (evidence.job.flaky + evidence.job.real + 2)
            p_flaky, said, breakage = min(share, LOWEST_THRESHOLD - 0.01), [], None
        case = _Case(self, run, failure, evidence, breakage, failed_before or evidence.failed_again_here, p_flaky, said)
        return next(ruling for rule in _RULES if (ruling := rule(case)))


class _Case(NamedTuple):
    rules: FailureRules
    run: Run
    failure: Identity | None
    evidence: Evidence
    breakage: Breakage | None
    failed_again: bool
    p_flaky: float
    said: list[str]

    def ruling(self, verdict: Verdict, said: list[str], links: Sequence[Link] = ()) -> Ruling:
        return Ruling(self.failure, verdict, not verdict.excused, self.p_flaky, said, list(links))


def _overridden(case: _Case) -> Ruling | None:
    day = (moment(case.run.as_of) or datetime.now(UTC)).date()
    for key in (case.failure.fingerprint, case.failure.signature or "") if case.failure else ():
        if (review := case.rules.overrides.get(key)) and review.verdict and day <= (review.expires or day):
            return case.ruling(review.verdict, [reasons.of_override(review)])
    return None


def _names_no_cause(case: _Case) -> Ruling | None:
    named = case.failure and not case.failure.generic
    return None if named else case.ruling(Verdict.UNSURE, [reasons.of_no_cause(case.run, case.failure)])


def _broken_on_trunk(case: _Case) -> Ruling | None:
    if not (breakage := case.breakage) or not breakage.excuses:
        return None
    links = [Link(f"trunk {breakage.run.sha[:10]}", breakage.run.url)] if breakage.run.url else []
    return case.ruling(Verdict.BROKEN_TRUNK, [reasons.of_breakage(breakage, case.run)], links)


def _classified(case: _Case) -> Ruling:
    evidence, threshold, again = case.evidence, case.rules.classifier.threshold, case.failed_again
    verdict = verdict_from(case.p_flaky, threshold, evidence.allows_flaky and not again, evidence.allows_real or again)
    blocks = verdict != Verdict.FLAKY or not (evidence.backs_flaky or case.rules.settings.trust_text)
    first = [reasons.of_breakage(case.breakage, case.run)] if case.breakage and blocks else []
    last = [reasons.FAILED_AGAIN] if again else reasons.of_doubt(verdict, case.p_flaky >= threshold) * blocks
    return Ruling(case.failure, verdict, blocks, case.p_flaky, first + case.said + last, reasons.links_of(evidence))


_RULES = (_overridden, _names_no_cause, _broken_on_trunk, _classified)
