"""The verdict on one failure: the first rule that fits."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from failsig.classifier.features import Text, evidence_features, probability
from failsig.classifier.weights import LOWEST_THRESHOLD, REAL_BELOW, Classifier
from failsig.history.evidence import Evidence, gather
from failsig.history.past import Past
from failsig.history.timeline import Identity, Run, moment
from failsig.history.trunk import find_breakage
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


def verdict_from(p_flaky: float, threshold: float, allows_flaky: bool, allows_real: bool) -> Verdict:
    if p_flaky >= threshold and allows_flaky:
        return Verdict.FLAKY
    return Verdict.REAL if p_flaky < REAL_BELOW and allows_real else Verdict.UNSURE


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
        if failure is None or failure.generic:
            explained = any(not other.generic for other in run.failures)
            reason = reasons.UNEXPLAINED if explained else reasons.GENERIC if failure else reasons.NO_TEXT
            finding = Ruling(failure, Verdict.UNSURE, True, _p_without_text(evidence), [reason])
        else:
            finding = self._classify(run, failure, evidence, siblings, failed_before, as_of)
            self._compare_with_trunk(finding, run, failure, as_of)
        if failure and (review := self._override(run, failure)) and review.verdict:
            reason = reasons.of_override(review)
            return Ruling(failure, review.verdict, not review.verdict.excused, finding.p_flaky, [reason])
        return finding

    def _classify(
        self, run: Run, failure: Identity, evidence: Evidence, siblings: int, failed_before: bool, as_of: float
    ) -> Ruling:
        failed_before |= evidence.failed_again_here
        text = self.text_of(run, failure)
        text_logit = self.classifier.starter.logit(text)
        p_flaky = self.classifier.p_flaky(text, evidence_features(evidence, siblings, text_logit))
        allows_flaky, allows_real = evidence.allows_flaky and not failed_before, evidence.allows_real or failed_before
        verdict = verdict_from(p_flaky, self.classifier.threshold, allows_flaky, allows_real)
        said = reasons.of_evidence(evidence, failure, siblings, probability(text_logit), as_of)
        unbacked = verdict == Verdict.FLAKY and not (evidence.backs_flaky or self.settings.trust_text)
        if failed_before:
            said.append(reasons.FAILED_AGAIN)
        elif verdict == Verdict.UNSURE:
            said += [reasons.NOT_IN_THIS_TEST] * (p_flaky >= self.classifier.threshold) + [reasons.RERUN]
        elif unbacked:
            said.append(reasons.TEXT_ALONE)
        return Ruling(failure, verdict, unbacked or not verdict.excused, p_flaky, said, reasons.links_of(evidence))

    def _compare_with_trunk(self, finding: Ruling, run: Run, failure: Identity, as_of: float) -> None:
        breakage = find_breakage(self.past.commits(run.repo, run.family), failure.group, run, as_of)
        if breakage is None:
            return
        links = [Link(f"trunk {breakage.run.sha[:10]}", breakage.run.url)] if breakage.run.url else []
        if breakage.excuses:
            finding.verdict, finding.blocking = Verdict.BROKEN_TRUNK, False
            finding.reasons, finding.links = [reasons.of_breakage(breakage, run)], links
        elif finding.blocking:
            finding.reasons.insert(0, reasons.of_breakage(breakage, run))

    def _override(self, run: Run, failure: Identity) -> Review | None:
        for key in (failure.fingerprint, failure.signature or ""):
            review = self.overrides.get(key)
            if review and review.verdict:
                day = (moment(run.as_of) or datetime.now(UTC)).date()
                if not review.expires or day <= review.expires:
                    return review
        return None


def _p_without_text(evidence: Evidence) -> float:
    """The job's own share of flaky failures, which never reaches the threshold."""
    return min((evidence.job.flaky + 0.8) / (evidence.job.flaky + evidence.job.real + 2), LOWEST_THRESHOLD - 0.01)
