"""The one place that decides whether a job blocks the merge.

It fails closed: a job that went wrong is let through only if none of `_QUESTIONS` finds an objection.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from failsig.history.timeline import Run, State
from failsig.records import Verdict
from failsig.settings import Settings
from failsig.support.plurals import counted
from failsig.verdicts.failure_rules import Ruling

# So many flakes at once are likelier one fault of the change that shows in many places.
MOST_FLAKY_SIGNATURES = 10


class Objection(NamedTuple):
    obstacle: str
    """A fixed phrase, by which `evaluate` counts the jobs that block."""
    reason: str = ""
    """Empty where the verdict's own reasons say it."""


class Plea(NamedTuple):
    """A job with its verdict, as it comes before the gate."""

    run: Run
    verdict: Verdict
    rulings: Sequence[Ruling]
    settings: Settings
    flakes_on_commit: int
    follows: bool
    """It took the verdict of another job, which answered the gate's questions for it."""


def objection_to(plea: Plea) -> Objection | None:
    if plea.run.state == State.PASSED:
        return None
    return next(filter(None, (question(plea) for question in _QUESTIONS)), None)


def left_over(run: Run) -> str:
    """The first thing that went wrong in it and is not among its failures, as a clause."""
    if not (account := run.account):
        return ""
    if (account.failed_tests or 0) > account.picked_tests:
        tally = counted(account.failed_tests or 0, "failed test")
        return f"the runner counts {tally}, and {account.picked_tests} could be read"
    return next(iter(account.left_over), "")


def flakes_of(run: Run, rulings: Sequence[Ruling]) -> set[str]:
    flaky = [ruling.failure for ruling in rulings if ruling.verdict == Verdict.FLAKY]
    return {failure.group for failure in flaky if failure and failure not in run.retried}


def _is_never_excused(plea: Plea) -> Objection | None:
    reason = f"The entry {plea.run.barred!r} of never_excuse fits it, so it blocks until it passes."
    return Objection("never_excuse lists it", reason) if plea.run.barred else None


def _lacks_evidence(plea: Plea) -> Objection | None:
    blocking = sorted((ruling for ruling in plea.rulings if ruling.blocking), key=lambda r: r.verdict != plea.verdict)
    return Objection(blocking[0].obstacle) if blocking else None


def _is_not_accounted_for(plea: Plea) -> Objection | None:
    """Each of its failures is excused and the job is not, so the rules found something left over."""
    return None if plea.verdict.excused else Objection("something is left over")


def _has_too_many_flakes(plea: Plea) -> Objection | None:
    if plea.flakes_on_commit <= MOST_FLAKY_SIGNATURES or not flakes_of(plea.run, plea.rulings):
        return None
    reason = f"This change has {plea.flakes_on_commit} flaky signatures, too many for chance, so it blocks."
    return Objection("too many flakes at once", reason)


def _is_unfinished(plea: Plea) -> Objection | None:
    if plea.settings.excuse_unfinished or plea.follows or plea.verdict == Verdict.UNSTABLE:
        return None
    why = _why_unfinished(plea.run)
    remedy = "rebase once trunk is fixed" if plea.verdict == Verdict.BROKEN_TRUNK else "rerun it"
    return (
        Objection("the tests did not finish", f"It blocks because not all was tested ({why}): {remedy}.")
        if why
        else None
    )


def _why_unfinished(run: Run) -> str:
    if run.conclusion == "timed_out":
        return "the job ran into its time limit"
    if run.state == State.CANCELLED:
        return "the job was cancelled"
    if not (account := run.account):
        return ""
    tested = account.tests_ran or any(failure.test for failure in run.failures)
    return account.unfinished or ("" if tested else "the job failed before any tests had run to their end")


_QUESTIONS = (_is_never_excused, _lacks_evidence, _is_not_accounted_for, _has_too_many_flakes, _is_unfinished)
