"""Finds the runner or the job on which a signature sits more than chance explains."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence

from failsig.history.timeline import Run
from failsig.report.insights.chance import at_least
from failsig.report.insights.denominators import Denominators, JobKey

FEWEST_CHANGES = 4
_LEAST_LIFT = 1.5
_CHANCE = 0.001


def concentration(runs: Sequence[Run], jobs: Collection[JobKey], denominators: Denominators) -> tuple[str, ...]:
    """`runs` come oldest first. They are set against the runs of the same jobs while the signature was about."""
    span = runs[0].as_of, runs[-1].as_of
    found = []
    if placed := [run for run in runs if run.runner]:
        runner, count = Counter([run.runner for run in placed]).most_common(1)[0]
        if count >= FEWEST_CHANGES and 2 * count >= len(placed):
            # Job by job, or a test that runs only on the GPU runner would be blamed on that runner.
            shares = {job: _share_of_runner(job, runner, span, denominators) for job in jobs}
            share = sum(shares[run.repo, run.family] for run in placed) / len(placed)
            if _beyond_chance([(run, run.runner == runner) for run in placed], share):
                found.append(
                    f"{count:,} of {len(placed):,} on runner {runner}, which ran {_percent(share)} of these jobs"
                )
    if len(jobs) > 1:
        job, count = Counter([(run.repo, run.family) for run in runs]).most_common(1)[0]
        if count >= FEWEST_CHANGES and 2 * count >= len(runs):
            share = denominators.of_jobs([job], *span) / denominators.of_jobs(jobs, *span)
            if _beyond_chance([(run, (run.repo, run.family) == job) for run in runs], share):
                found.append(f"{count:,} of {len(runs):,} in job {job[1]}, which made {_percent(share)} of the runs")
    return tuple(found)


def _share_of_runner(job: JobKey, runner: str, span: tuple[float, float], denominators: Denominators) -> float:
    with_a_runner = denominators.of_jobs([job], *span) - denominators.on_runner([job], "", *span)
    return denominators.on_runner([job], runner, *span) / max(with_a_runner, 1)


def _beyond_chance(trials: Sequence[tuple[Run, bool]], share: float) -> bool:
    # The jobs of one change fail together, so each change has one vote on each side.
    votes = {(run.repo, run.change, hit) for run, hit in trials}
    hits = sum(hit for _, _, hit in votes)
    if hits < FEWEST_CHANGES or hits < _LEAST_LIFT * share * len(votes):
        return False
    # The top place was picked after looking, from about 1 / share like it.
    return at_least(hits, len(votes), share) < _CHANCE * share


def _percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.01 else "under 1%"
