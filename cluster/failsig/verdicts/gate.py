"""The one place that decides whether a job blocks the merge."""

from __future__ import annotations

from collections.abc import Sequence

from failsig.history.timeline import Run
from failsig.records import Verdict
from failsig.verdicts.failure_rules import Ruling

MOST_FLAKY_SIGNATURES = 10


def flakes_of(run: Run, rulings: Sequence[Ruling]) -> set[str]:
    flaky = [ruling.failure for ruling in rulings if ruling.verdict == Verdict.FLAKY]
    return {failure.group for failure in flaky if failure and failure not in run.retried}


def decide(run: Run, rulings: Sequence[Ruling], flakes_on_commit: int) -> tuple[bool, list[str]]:
    """Whether it blocks, and why, where its rulings do not say so."""
    if any(ruling.blocking for ruling in rulings):
        return True, []
    if flakes_on_commit > MOST_FLAKY_SIGNATURES and flakes_of(run, rulings):
        return True, [f"This change has {flakes_on_commit} flaky signatures, too many for chance, so it blocks."]
    return False, []
