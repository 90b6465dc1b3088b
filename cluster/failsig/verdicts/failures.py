"""The verdict on one failure: that of the first of `_RULES` that fits."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import NamedTuple

from failsig.history.changed_files import touched_file
from failsig.history.jobs import FailureSummary, JobSummary, moment
from failsig.history.kinds import Kind, kind_of, wording_of
from failsig.history.labels import Basis
from failsig.history.lookup import History
from failsig.history.reviews import QuarantineDecision, is_quarantined, verdict_on
from failsig.history.states import Change, voices
from failsig.records import Link, Standing, Verdict
from failsig.settings import Settings
from failsig.signatures.corrections import Review
from failsig.verdicts import reasons
from failsig.verdicts.classifier.features import Text, Weights, features_of, probability
from failsig.verdicts.evidence import Batch, Evidence, gather

FLAKY_FROM = 0.7
REAL_BELOW = 0.3
OUTAGE_HOURS = 6
# Clearing by `trust_text` asks for more than naming a flake, since a wrong name only costs a rerun.
_TRUSTED_FROM = 0.8
_CHANGES_IN_AN_OUTAGE = 3
# So that two failures in a row always block, even at the highest rate that a flake may have.
_SUSPICIOUS = 0.25
_BEYOND_DOUBT = 0.01
# What keeps turning up on other changes, with no word on any, is hardly this change's fault.
_RECURRING = 3
_RUNS_TO_KNOW = 10


class FailureVerdict(NamedTuple):
    verdict: Verdict
    obstacle: str
    """Why it blocks, as a fixed phrase. Empty if it does not; the gate has further questions for its job."""
    reasons: Sequence[str]
    links: Sequence[Link] = ()
    quarantined: bool = False
    p_flaky: float = 1.0
    failure: FailureSummary | None = None
    evidence: Evidence | None = None

    @property
    def blocking(self) -> bool:
        return bool(self.obstacle)


@dataclass(frozen=True)
class Rules:
    history: History
    weights: Weights
    text_of: Callable[[JobSummary, FailureSummary], Text]
    reviews: Mapping[str, Review]
    """Labels and overrides, by fingerprint or by today's signature id."""
    quarantine: Sequence[QuarantineDecision]
    settings: Settings
    horizon: Callable[[float], float] | None = None
    """In a replay, it gives the time at which the model that a job would have met was written."""
    gathered: dict[tuple[JobSummary, FailureSummary | None], Evidence] = field(default_factory=dict)
    """A replay judges each failure several times."""
    now: float = 0
    """Given where the jobs are known to have just run."""

    def evidence(self, batch: Batch, job: JobSummary, failure: FailureSummary | None) -> Evidence:
        if (job, failure) not in self.gathered:
            horizon = self.horizon(job.as_of) if self.horizon else None
            self.gathered[job, failure] = gather(self.history, batch, job, failure, horizon, self.now)
        return self.gathered[job, failure]

    def judge(self, batch: Batch, job: JobSummary, failure: FailureSummary | None) -> FailureVerdict:
        evidence = self.evidence(batch, job, failure)
        if failure and not failure.generic:
            logit = self.weights.logit(self.text_of(job, failure), features_of(evidence))
            # Repeats weigh as their odds do. But an outage outlasts reruns, and a remark may have had two causes.
            luck = 1.0 if evidence.kind in (Kind.OUTSIDE, Kind.REMARK) else evidence.repeats.odds_of_luck
            p_flaky = probability(logit + math.log(luck + math.ulp(0)))
        else:
            # The job's own share of flaky failures, which never makes a verdict.
            p_flaky = min((evidence.job.flaky + 0.8) / (evidence.job.flaky + evidence.job.real + 2), FLAKY_FROM - 0.01)
        found = next(filter(None, (rule(self, job, evidence, p_flaky) for rule in _RULES)))
        return found._replace(p_flaky=p_flaky, failure=failure, evidence=evidence)

    def judge_retried(self, job: JobSummary, failure: FailureSummary) -> FailureVerdict:
        """A pass on retry shows a flake, but not whose. Trials that saw it at the base do."""
        touched = touched_file(failure, job.changed_files)
        if touched and not job.trunk and not any(t.where == "base" and t.failures for t in job.trials_of(failure)):
            said = [reasons.of_touched_retry(touched)]
            return FailureVerdict(Verdict.FLAKY, "the change touched it", said, failure=failure)
        return FailureVerdict(Verdict.FLAKY, "", [reasons.RETRIED], failure=failure)

    def day_of(self, job: JobSummary) -> date:
        """A job's own time may come from a report that the change wrote, so it cannot turn the calendar back."""
        newest = self.history.clock(job.repo, "newest", math.inf)
        time = job.as_of if self.horizon else max(job.as_of, newest)
        return ((job.as_of and newest and not job.dated_by_tests and moment(time)) or datetime.now(UTC)).date()


def _with_evidence(job: JobSummary, evidence: Evidence, verdict: Verdict, obstacle: str, *end: str) -> FailureVerdict:
    streak = evidence.reading.streak
    said = [reasons.of_past_streak(streak)] if streak and streak.repair and obstacle and not job.base_sha else []
    return FailureVerdict(verdict, obstacle, [*said, *reasons.of_evidence(evidence), *end], reasons.links_of(evidence))


def _reviewed(rules: Rules, job: JobSummary, evidence: Evidence, p_flaky: float) -> FailureVerdict | None:
    if not (evidence.failure and rules.reviews):
        return None
    review = verdict_on(evidence.failure, evidence.reading.sightings, rules.reviews, rules.day_of(job))
    if not (review and review.verdict):
        return None
    said = [reasons.of_review(review)]
    if not review.verdict.excused:
        return FailureVerdict(review.verdict, "a reviewer said so", said)
    if evidence.touched:
        return FailureVerdict(Verdict.UNSURE, "the change touched it", [reasons.of_touch(evidence.touched), *said])
    return FailureVerdict(review.verdict, "", said)


def _names_no_cause(rules: Rules, job: JobSummary, evidence: Evidence, p_flaky: float) -> FailureVerdict | None:
    if evidence.kind is Kind.POLICY:
        return FailureVerdict(Verdict.UNSURE, "it is a policy check", [reasons.POLICY])
    if evidence.kind is Kind.WRAPPER:
        return FailureVerdict(Verdict.UNSURE, "no cause was found", [reasons.of_no_cause(job, evidence.failure)])
    return None


def _broken_on_trunk(rules: Rules, job: JobSummary, evidence: Evidence, p_flaky: float) -> FailureVerdict | None:
    if not (evidence.reading.on_broken_trunk and (streak := evidence.reading.streak)):
        return None
    last = streak.jobs[-1]
    said, links = [reasons.of_streak(streak, job)], [Link(f"trunk {last.commit[:10]}", last.url)] * bool(last.url)
    if evidence.touched:
        said.append(reasons.of_touch(evidence.touched))
        return FailureVerdict(Verdict.BROKEN_TRUNK, "the change touched it", said, links)
    if evidence.kind is Kind.REMARK:
        return FailureVerdict(Verdict.BROKEN_TRUNK, "its line cannot be evidence", [*said, reasons.VAGUE], links)
    return FailureVerdict(Verdict.BROKEN_TRUNK, "", said, links)


def _in_quarantine(rules: Rules, job: JobSummary, evidence: Evidence, p_flaky: float) -> FailureVerdict | None:
    failure, known = evidence.failure, evidence.reading.changes and not evidence.touched
    if failure and known and is_quarantined(failure, job.repo, rules.quarantine, rules.day_of(job)):
        return _with_evidence(job, evidence, Verdict.FLAKY, "", reasons.QUARANTINED)._replace(quarantined=True)
    return None


def _mistake(rules: Rules, job: JobSummary, evidence: Evidence, p_flaky: float) -> FailureVerdict | None:
    excusable = (c.latest.trunk or (c.label and c.label.confirmed) for c in evidence.reading.changes)
    if evidence.kind is not Kind.MISTAKE or any(excusable):
        return None
    return _with_evidence(job, evidence, Verdict.REAL, "it reads like a mistake in the source", reasons.MISTAKE)


def _points_at_the_change(rules: Rules, job: JobSummary, evidence: Evidence, p_flaky: float) -> FailureVerdict | None:
    """It cannot be excused, and is blamed if the classifier agrees."""
    repeats, verdict = evidence.repeats, Verdict.REAL if p_flaky < REAL_BELOW else Verdict.UNSURE
    if repeats.odds_of_luck < _SUSPICIOUS:
        proven = repeats.odds_of_luck < _BEYOND_DOUBT and repeats.failures > 2 and evidence.kind is not Kind.OUTSIDE
        obstacle, said = "it fails more often on this change", reasons.of_repeats(repeats)
        return _with_evidence(job, evidence, Verdict.REAL if proven else verdict, obstacle, said)
    if evidence.touched:
        return _with_evidence(job, evidence, verdict, "the change touched it", reasons.of_touch(evidence.touched))
    return None


def _outage(rules: Rules, job: JobSummary, evidence: Evidence, p_flaky: float) -> FailureVerdict | None:
    since = evidence.as_of - OUTAGE_HOURS * 3600
    now = [change for change in evidence.reading.changes if change.latest.time >= since and not _stated_real(change)]
    if evidence.kind is not Kind.OUTSIDE or voices(now) < _CHANGES_IN_AN_OUTAGE:
        return None
    return _with_evidence(job, evidence, Verdict.FLAKY, "", reasons.of_outage(len(now), OUTAGE_HOURS))


def _known_flake(rules: Rules, job: JobSummary, evidence: Evidence, p_flaky: float) -> FailureVerdict | None:
    return _with_evidence(job, evidence, Verdict.FLAKY, "") if evidence.reading.state == Standing.FLAKY else None


def _unproven(rules: Rules, job: JobSummary, evidence: Evidence, p_flaky: float) -> FailureVerdict:
    """History cannot settle it, so it blocks, and the classifier says what to try first."""
    reading, in_test = evidence.reading, bool(evidence.failure and evidence.failure.test)
    assert reading.doubt
    by_its_words = evidence.kind is Kind.OUTSIDE or not in_test
    if p_flaky >= FLAKY_FROM and (reading.changes or by_its_words or _points_to_a_flake(evidence)):
        trusted = rules.settings.trust_text and p_flaky >= _TRUSTED_FROM and not reading.before_fix
        if trusted and (by_its_words or reading.labelled(flaky=True)) and reading.state != Standing.BROKEN:
            return _with_evidence(job, evidence, Verdict.FLAKY, "")
        return _with_evidence(job, evidence, Verdict.FLAKY, reading.doubt.obstacle, reasons.of_doubt(reading))
    if p_flaky < REAL_BELOW and _has_grounds_for_blame(job, evidence):
        return _with_evidence(job, evidence, Verdict.REAL, "it looks real")
    return _with_evidence(job, evidence, Verdict.UNSURE, reading.doubt.obstacle, reasons.of_doubt(reading))


def _points_to_a_flake(evidence: Evidence) -> bool:
    """Of a test's first sighting. Its job's record says nothing of it, nor its test's of an error that it never had."""
    if evidence.new_error_type or not evidence.failure:
        return False
    wording = wording_of(evidence.failure.message, True)
    return bool(evidence.same_class.flaky or evidence.same_signature.flaky) or wording.logic + wording.mistake < 0.5


def _has_grounds_for_blame(job: JobSummary, evidence: Evidence) -> bool:
    # A remark may be no more than the last thing that the job printed before its runner was lost.
    if evidence.kind is Kind.REMARK and any(kind_of(other) is Kind.OUTSIDE for other in job.failures):
        return False
    if not (changes := evidence.reading.changes):
        # That it never failed before means something only once its job has been seen to run.
        return not evidence.job.often_flaky and evidence.runs_known >= _RUNS_TO_KNOW
    on_trunk = any(change.latest.trunk for change in changes)
    return not on_trunk and (len(changes) < _RECURRING or bool(evidence.reading.labelled(flaky=False)))


def _stated_real(change: Change) -> bool:
    return bool(change.label and not change.label.flaky and change.label.basis <= Basis.GIVEN)


_RULES = (
    _reviewed,
    _names_no_cause,
    _broken_on_trunk,
    _in_quarantine,
    _mistake,
    _points_at_the_change,
    _outage,
    _known_flake,
    _unproven,
)
