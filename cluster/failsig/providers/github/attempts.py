"""Sorts out a run's list of jobs, in which every attempt repeats the jobs of the one before."""

from collections.abc import Sequence

from failsig.providers.github.runs import attempt_of
from failsig.providers.rest import Json
from failsig.records import FAILED_CONCLUSIONS

NOT_PASSED = FAILED_CONCLUSIONS | {"cancelled"}


def executions(listed: Sequence[Json]) -> list[Json]:
    """The jobs that really ran, oldest attempt first.

    A rerun copies the jobs that it does not repeat into the new attempt, with new ids and the old times.
    Taken as they are, a copied failure would count as having failed again.
    """
    first_attempts: dict[tuple[object, ...], int] = {}
    return [
        job
        for job in sorted(listed, key=lambda job: (attempt_of(job), job["id"]))
        if first_attempts.setdefault(execution_key(job), attempt_of(job)) == attempt_of(job)
    ]


def latest_executions(listed: Sequence[Json]) -> list[Json]:
    ran = executions(listed)
    latest = {job["name"]: attempt_of(job) for job in ran}
    return [job for job in ran if attempt_of(job) == latest[job["name"]]]


def execution_key(job: Json) -> tuple[object, ...]:
    """Equal for a job and its copies."""
    return tuple(job.get(field) for field in ("name", "started_at", "completed_at", "conclusion"))
