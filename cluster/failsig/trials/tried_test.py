"""One test under trial: what it has shown so far, and what follows from that."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from failsig.records import Failure, ScoredFailure, Trial, Verdict
from failsig.runners.base import TestName
from failsig.support.lazy_patterns import regex
from failsig.trials import odds
from failsig.trials.attempts import Errors
from failsig.trials.odds import Count

MOST_RUNS = 80
"""Alone, here and at the base each. That tells a rate of 30% from none, and more would cost too much for the rest."""
ENOUGH_TO_SEE_ALWAYS = 4
_VARYING = regex(r"0x[\da-f]+|[\da-f]{8,}|\d+")
_PATH = regex(r"(?:[A-Z]:)?(?:[/\\][\w.@-]+){2,}")


@dataclass
class TriedTest:
    id: str
    """As the runner names it. Empty for a failure outside the tests."""
    name: TestName | None
    """None if it cannot be run alone."""
    errors: Errors
    failures: Sequence[Failure] = ()
    """As it failed in a whole run. Empty for a test that passed, and is repeated because the change edited it."""
    scored: Sequence[ScoredFailure] = ()
    is_new: bool = False
    is_edited: bool = False
    is_touched: bool = False
    """Its file, or a file of its trace, was changed."""
    here: list[Errors] = field(default_factory=list)
    base: list[Errors] = field(default_factory=list)
    whole: Count = Count()  # noqa: RUF009
    """In the whole runs after the one in which it first failed."""
    no_control: str = ""
    """Why the base cannot excuse it, as a clause."""
    verdict: Verdict | None = None
    """None while it is open."""
    reason: str = ""

    @property
    def is_known(self) -> bool:
        """The gate would clear it as a flake."""
        return bool(self.scored) and all(own.verdict == Verdict.FLAKY and not own.blocking for own in self.scored)

    @property
    def is_expected(self) -> bool:
        """It is excused though it goes on failing, so a whole run has to pass without it."""
        at_base = self.count_at_base
        often = at_base.runs and 2 * at_base.failures >= at_base.runs > 1 and self.verdict == Verdict.FLAKY
        return self.verdict in (Verdict.BROKEN_TRUNK, Verdict.UNSTABLE) or bool(often)

    @property
    def count_here(self) -> Count:
        """A test that always fails alone, and in another way, needs the others. Those runs show nothing."""
        needs_company = all(run and not self.fails_alike(run) for run in self.here)
        return Count() if needs_company else Count().plus(map(bool, self.here))

    @property
    def count_at_base(self) -> Count:
        """Another error at the base is neither a pass nor this failure."""
        alike = {run for run in set(self.base) if run and self.fails_alike(run)}
        return Count().plus(bool(run) for run in self.base if not run or run in alike)

    @property
    def prior(self) -> float:
        """That the failure is the change's. The classifier moves it only so far, since a trial is to decide."""
        by_text = 1 - min((own.p_flaky for own in self.scored), default=0.5)
        low, high = (0.1, 0.3) if self.is_known else (0.7, 0.8) if self.is_edited else (0.4, 0.6)
        return min(max(by_text, low), high)

    @property
    def chance(self) -> float:
        sightings = (Count(own.runs_elsewhere, own.failures_elsewhere) for own in self.scored)
        history = min(sightings, key=lambda count: count.failures, default=Count())
        return odds.chance_of_the_change(self.prior, self.count_here, self.count_at_base, history)

    @property
    def next_trial(self) -> str:
        """`here`, `base`, or empty when no more runs alone would help."""
        here, base = self.count_here, self.count_at_base
        shows_nothing = len(self.here) >= ENOUGH_TO_SEE_ALWAYS and not here.runs
        if not self.name or shows_nothing or (here.runs and not odds.CLEAR < self.chance < odds.BLAME):
            return ""
        has_control = not self.no_control and (base.runs or len(self.base) < ENOUGH_TO_SEE_ALWAYS)
        if has_control and here.failures and len(self.base) < min(2 * here.runs, MOST_RUNS):
            return "base"
        always = here.failures == here.runs >= ENOUGH_TO_SEE_ALWAYS and (not has_control or not base.failures)
        return "" if always or len(self.here) >= MOST_RUNS else "here"

    @property
    def has_passed_enough(self) -> bool:
        """In whole runs. If it fails only there, its runs alone say nothing of its rate, so most must pass."""
        return self.whole.runs - self.whole.failures > (0 if self.count_here.failures else self.whole.failures)

    def fails_alike(self, errors: Errors) -> bool:
        """A value counts unless it is seen to vary: `99 == 100` at the base does not excuse `0 == 100` here."""
        if _shape(errors) != _shape(self.errors):
            return False
        sides = ((self.errors, *self.here), self.base)
        varies = any(len({_exact(run) for run in side if _shape(run) == _shape(errors)}) > 1 for side in sides)
        return varies or _exact(errors) == _exact(self.errors)

    def close(self, verdict: Verdict, reason: str) -> None:
        self.verdict, self.reason = verdict, reason

    def trials(self, test: str) -> list[Trial]:
        counts = {"alone": Count().plus(map(bool, self.here)), "whole": self.whole, "base": self.count_at_base}
        return [Trial(test, where, *count) for where, count in counts.items() if count.runs]

    def shown(self) -> str:
        """In words, such as "failed 6 of 20 here, 0 of 60 at the base"."""
        places = {"alone": "here", "base": "at the base", "whole": "in the whole command"}
        trials = sorted(self.trials(""), key=lambda trial: list(places).index(trial.where))
        return ", ".join(
            f"{'failed ' * (not n)}{own.failures} of {own.runs} {places[own.where]}" for n, own in enumerate(trials)
        )


@lru_cache(maxsize=1024)
def _exact(errors: Errors) -> frozenset[str]:
    """The base runs in another folder."""
    return frozenset(_PATH.sub("/", error) for error in errors)


@lru_cache(maxsize=1024)
def _shape(errors: Errors) -> frozenset[str]:
    return frozenset(_VARYING.sub("0", error) for error in _exact(errors))


def same_error(one: Errors, other: Errors) -> bool:
    return _shape(one) == _shape(other)
