"""The verdict on one failure: the first of `_RULES` that fits."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import NamedTuple

from failsig.history.evidence import Evidence, gather
from failsig.history.natures import Nature, outside_fault
from failsig.history.past import Past
from failsig.history.timeline import Identity, Run, moment
from failsig.records import Link, Verdict
from failsig.settings import Settings
from failsig.signatures.corrections import Review
from failsig.verdicts import clearing, reasons
from failsig.verdicts.classifier.features import Facts, Text, features_of, probability
from failsig.verdicts.classifier.weights import FLAKY_FROM, REAL_BELOW, Classifier

# What keeps turning up on other changes, with no word on any, is hardly this change's fault.
_RECURRING = 3
_RUNS_TO_KNOW = 10


@dataclass
class Ruling:
    failure: Identity | None
    verdict: Verdict
    blocking: bool
    """It lacks the evidence to be cleared. The gate has further questions for its job."""
    p_flaky: float
    reasons: list[str]
    links: list[Link] = field(default_factory=list)
    obstacle: str = ""
    """Why it blocks, as a fixed phrase."""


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
    evidence_of: Callable[[Run, Identity | None], Evidence] | None = None
    """A replay judges each failure many times, and gives what it has already gathered from `past`."""

    def judge(self, run: Run, failure: Identity | None, siblings: int = 0, failed_before: bool = False) -> Ruling:
        if self.evidence_of:
            evidence = self.evidence_of(run, failure)
        else:
            evidence = gather(self.past, run, failure, run.as_of or self.newest + 1)
        if failure and not failure.generic:
            text, others = self.text_of(run, failure), max(len(run.failures) - 1, 0)
            facts = Facts(failure, evidence, siblings, others, self.classifier.wording.logit(text))
            p_flaky = probability(self.classifier.weights.logit(text, features_of(facts)))
        else:
            # The job's own share of flaky failures, which never makes a verdict.
            facts, job = None, evidence.job
            p_flaky = min((job.flaky + 0.8) / (job.flaky + job.real + 2), FLAKY_FROM - 0.01)
        case = _Case(self, run, failure, evidence, facts, p_flaky, failed_before or evidence.here.failed_again)
        return next(ruling for rule in _RULES if (ruling := rule(case)))


class _Case(NamedTuple):
    rules: FailureRules
    run: Run
    failure: Identity | None
    evidence: Evidence
    facts: Facts | None
    p_flaky: float
    failed_again: bool

    def ruling(self, verdict: Verdict, obstacle: str, said: list[str], links: Sequence[Link] = ()) -> Ruling:
        return Ruling(self.failure, verdict, bool(obstacle), self.p_flaky, said, list(links), obstacle)

    def with_evidence(self, verdict: Verdict, obstacle: str = "", *conclusion: str) -> Ruling:
        breakage = self.evidence.breakage
        said = [reasons.of_breakage(breakage, self.run)] if breakage and obstacle else []
        said += reasons.of_evidence(self.facts) if self.facts else []
        return self.ruling(verdict, obstacle, [*said, *conclusion], reasons.links_of(self.evidence))

    def held(self, obstacle: str, conclusion: str) -> Ruling:
        """It cannot be excused, and the conclusion is grounds for blame if the classifier agrees."""
        return self.with_evidence(Verdict.REAL if self.p_flaky < REAL_BELOW else Verdict.UNSURE, obstacle, conclusion)


def _overridden(case: _Case) -> Ruling | None:
    if not (failure := case.failure) or not (overrides := case.rules.overrides):
        return None
    # A job's own time may come from a report that the change wrote, so it cannot turn the calendar back.
    run, newest = case.run, case.rules.newest
    known = run.as_of and newest and not run.dated_by_tests and moment(max(run.as_of, newest))
    day = (known or datetime.now(UTC)).date()
    for key in (failure.fingerprint, failure.line_id, failure.signature or ""):
        review = overrides.get(key)
        if review and review.verdict and day <= (review.expires or day) and review.covers(failure):
            obstacle = "" if review.verdict.excused else "a reviewer said so"
            return case.ruling(review.verdict, obstacle, [reasons.of_override(review)])
    return None


def _names_no_cause(case: _Case) -> Ruling | None:
    if case.evidence.nature is not Nature.WRAPPER:
        return None
    return case.ruling(Verdict.UNSURE, "no cause was found", [reasons.of_no_cause(case.run, case.failure)])


def _policy_check(case: _Case) -> Ruling | None:
    if case.evidence.nature is not Nature.POLICY:
        return None
    return case.ruling(Verdict.UNSURE, "it is a policy check", [reasons.POLICY])


def _broken_on_trunk(case: _Case) -> Ruling | None:
    if not (breakage := case.evidence.breakage) or not breakage.excuses:
        return None
    said = [reasons.of_breakage(breakage, case.run)]
    links = [Link(f"trunk {breakage.run.sha[:10]}", breakage.run.url)] if breakage.run.url else []
    if touched := case.evidence.touched:
        return case.ruling(Verdict.BROKEN_TRUNK, "the change touched it", [*said, reasons.of_touch(touched)], links)
    if case.evidence.nature is Nature.REMARK and not case.evidence.in_lint_job:
        return case.ruling(Verdict.BROKEN_TRUNK, "its line cannot be evidence", [*said, reasons.VAGUE_ON_TRUNK], links)
    return case.ruling(Verdict.BROKEN_TRUNK, "", said, links)


def _mistake(case: _Case) -> Ruling | None:
    evidence = case.evidence
    # What a lint job says in words of its own is a finding, unless other changes are getting the same.
    finding = evidence.in_lint_job and evidence.nature is Nature.REMARK and not evidence.changes
    if not (evidence.nature is Nature.MISTAKE or finding) or evidence.confirmed:
        return None
    return case.with_evidence(Verdict.REAL, "it reads like a mistake in the source", reasons.MISTAKE)


def _fails_more_here(case: _Case) -> Ruling | None:
    if not clearing.fails_more_here(case.evidence):
        return None
    obstacle, said = "it fails more often on this change", reasons.of_repeats(case.evidence.here)
    own = clearing.is_the_changes_own(case.evidence)
    return case.with_evidence(Verdict.REAL, obstacle, said) if own else case.held(obstacle, said)


def _widespread(case: _Case) -> Ruling | None:
    if not (case.facts and clearing.is_widespread(case.evidence, case.facts.siblings)):
        return None
    return case.held("it fails more often on this change", reasons.WIDESPREAD)


def _failed_again(case: _Case) -> Ruling | None:
    return case.held("it failed again on rerun", reasons.FAILED_AGAIN) if case.failed_again else None


def _touched(case: _Case) -> Ruling | None:
    touched = case.evidence.touched
    return case.held("the change touched it", reasons.of_touch(touched)) if touched else None


def _outage(case: _Case) -> Ruling | None:
    changes = clearing.outage(case.evidence)
    return case.with_evidence(Verdict.FLAKY, "", reasons.of_outage(len(changes))) if changes else None


def _flaky(case: _Case) -> Ruling | None:
    evidence, threshold = case.evidence, case.rules.classifier.threshold
    # The job's record alone says nothing of this failure, nor a test's record of an error that it never had.
    related = not evidence.new_error_type and (evidence.same_class.flaky or evidence.same_signature.flaky)
    by_its_words = evidence.nature is Nature.OUTSIDE or not evidence.in_test
    if case.p_flaky < FLAKY_FROM or not (evidence.changes or related or by_its_words):
        return None
    trusted = case.rules.settings.trust_text and not evidence.fixed and (by_its_words or evidence.labelled(flaky=True))
    if not trusted and (doubt := clearing.doubt_about(evidence)):
        return case.with_evidence(Verdict.FLAKY, *doubt)
    if case.p_flaky < threshold:
        return case.with_evidence(Verdict.FLAKY, "below the threshold", reasons.of_threshold(threshold))
    return case.with_evidence(Verdict.FLAKY)


def _real(case: _Case) -> Ruling | None:
    evidence = case.evidence
    if evidence.nature is Nature.REMARK and any(map(outside_fault, case.run.failures)):
        # It may be no more than the last thing that the job printed before its runner was lost.
        return None
    if evidence.changes:
        grounds = len(evidence.changes) < _RECURRING or bool(evidence.labelled(flaky=False))
    else:
        # That a test never failed before means something only once its job has been seen to run.
        grounds = not evidence.job.often_flaky and (not evidence.in_test or evidence.runs_known >= _RUNS_TO_KNOW)
    return case.with_evidence(Verdict.REAL, "it looks real") if grounds and case.p_flaky < REAL_BELOW else None


def _unsure(case: _Case) -> Ruling:
    doubt = clearing.doubt_about(case.evidence)
    return case.with_evidence(Verdict.UNSURE, doubt.obstacle if doubt else "below the threshold", reasons.RERUN)


_RULES = (
    _overridden,
    _names_no_cause,
    _policy_check,
    _broken_on_trunk,
    _mistake,
    _fails_more_here,
    _widespread,
    _failed_again,
    _touched,
    _outage,
    _flaky,
    _real,
    _unsure,
)
