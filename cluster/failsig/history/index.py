"""Earlier jobs, indexed for the questions that a verdict asks. No answer crosses repositories."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache, cached_property, lru_cache
from operator import attrgetter
from typing import Any, Protocol

import numpy as np

from failsig.fingerprints import digest
from failsig.history.jobs import DAY, FailureSummary, JobSummary, Outcome
from failsig.history.kinds import Kind, kind_of
from failsig.history.labelling import Labels, find_labels, stated_label
from failsig.history.labels import Basis, Label, standing
from failsig.history.runs import ROW, Rows, Runs, Tables, by_family, code_of, newest_of, tables_of
from failsig.history.sameness import Parts, Sighting, parts_of
from failsig.history.trunk import trunk_job
from failsig.history.whole_job import extent_of
from failsig.inputs.job_names import is_listed, parse_name

Key = tuple[str, str, str]
"""A topic, a repository and a name. Each topic has rows that begin with their time, or for `trunk` a `TrunkJob`.

    test, line              Each `Sighting` in a test, and of a line outside tests or of an outside fault.
    class, signature, job   The same, of which only the outcome is read.
    trunk                   A job's results on trunk.
    extent                  An `Extent` for each run of a shard that has an account.
    passes                  A day, and how often reports and runners named a test as passed on it.
    clock                   When the repository's `newest` job ended, or the last job of each day on `trunk`.
"""
TALLIES = ("class", "signature", "job")
_LAST_PART = re.compile(r"(?:::|#| [>›] |/)(?!.*(?:::|#| [>›] |/)).*|\.[a-z_]\w*(?:\[\*\])?$")


class Index(Protocol):
    """Jobs in memory, or a model file. Each answer comes oldest first."""

    def rows(self, key: Key) -> Sequence[Any]: ...
    def sightings(self, key: Key, job: JobSummary, failure: FailureSummary) -> Sequence[Sighting]: ...
    def runs(self, repo: str, job_name: str) -> Rows: ...


class JobIndex:
    """`jobs` come oldest first. `by_name` may count more passes than they hold, and `counted` has rows of those."""

    def __init__(
        self,
        jobs: Sequence[JobSummary],
        follow_on_jobs: Collection[str] = (),
        by_name: Tables | None = None,
        counted: Mapping[Key, Sequence[Any]] | None = None,
    ) -> None:
        # They pass and fail with the jobs that they report on, and so prove nothing.
        self._follows = cache(lambda name: is_listed(name, follow_on_jobs))
        self.jobs = [job for job in jobs if not self._follows(job.name)] if follow_on_jobs else jobs
        self._counted = counted or {}
        self._by_name = tables_of(self.jobs) if by_name is None else by_name
        self.tables = by_family(self._by_name)

    def rows(self, key: Key) -> Sequence[Any]:
        return self.all_rows.get(key, ())

    def sightings(self, key: Key, job: JobSummary, failure: FailureSummary) -> Sequence[Sighting]:
        return self.rows(key)

    def runs(self, repo: str, job_name: str) -> Rows:
        return self.tables.get((repo, parse_name(job_name).family), np.empty(0, ROW))

    def label_of(self, job: JobSummary, failure: FailureSummary | None) -> Label | None:
        """With hindsight."""
        return standing(self.labels_of(job, failure))

    def labels_of(self, job: JobSummary, failure: FailureSummary | None) -> Sequence[Label]:
        """`failure` is None for a job that has no failure text."""
        found = self._found_labels.get((job.key, failure.fingerprint if failure else ""), ())
        stated = stated_label(job, failure)
        return (stated, *found) if stated and not self._follows(job.name) else found

    @cached_property
    def _found_labels(self) -> Labels:
        runs = cache(lambda repo, name: Runs([self.runs(repo, name)]))
        return find_labels(self.jobs, lambda job: runs(job.repo, job.name))

    @cached_property
    def all_rows(self) -> dict[Key, list[Any]]:
        rows: dict[Key, list[Any]] = defaultdict(list, {key: list(own) for key, own in self._counted.items()})
        # This loop runs for every failure ever stored, so what depends on the fingerprint alone is looked up once.
        known: dict[tuple[str, str], tuple[Parts, list[tuple[list[Sighting], bool]]]] = {}
        for job in sorted(self.jobs, key=attrgetter("as_of")):
            if job.trunk:
                rows["trunk", job.repo, job.family].append(trunk_job(job))
            if not job.as_of:
                # A sighting of unknown age is no evidence.
                continue
            failed = job.outcome == Outcome.FAILED
            for failure in job.failures + job.retried if failed else job.retried:
                if (own := known.get((job.repo, failure.fingerprint))) is None:
                    lists = [(rows[topic, job.repo, name], topic in TALLIES) for topic, name in _names(failure)]
                    own = known[job.repo, failure.fingerprint] = parts_of(failure), lists
                parts, lists = own
                sighting = self._sighting(job, failure, parts)
                evidence = _as_evidence(sighting)
                for sightings, is_tally in lists:
                    sightings.append(sighting if is_tally else evidence)
            if failed:
                alone = len(job.failures) == 1 and not job.retried
                whole = sighting if alone else Sighting(job.as_of, job.change, self._labels_of_job(job))
                rows["job", job.repo, job.family].append(whole)
            if job.account and (failed or job.outcome == Outcome.PASSED):
                rows["extent", job.repo, job.shard].append(extent_of(job.as_of, not failed, job.account))
        for key in self._counted:
            rows[key].sort(key=lambda row: row[0])
        return {**rows, **dict(self._clocks())}

    def _sighting(self, job: JobSummary, failure: FailureSummary, parts: Parts) -> Sighting:
        if parts.numbers != failure.numbers:
            parts = Parts._make((*parts[:-1], failure.numbers))
        labels = _earliest(self.labels_of(job, failure))
        at_base = bool(job.trials) and any(
            trial.where == "base" and 0 < trial.failures < trial.runs for trial in job.trials_of(failure)
        )
        where = job.trunk, job.voice, code_of(job.sha), code_of(job.base_sha), job.name
        more = job.attempts_of(failure), at_base, failure.signature, job.url
        return Sighting._make((job.as_of, job.change, labels, parts, *where, *more))

    def _labels_of_job(self, job: JobSummary) -> Sequence[Label]:
        """A job is real once any of its failures is, and flaky once each is."""
        of_failures = [_earliest(self.labels_of(job, failure)) for failure in job.failures or [None]]
        if len(of_failures) == 1:
            return of_failures[0]
        found = []
        for at in sorted({label.known_at for labels in of_failures for label in labels}):
            best = [standing(labels, math.nextafter(at, math.inf)) for labels in of_failures]
            if real := [label for label in best if label and not label.flaky]:
                found.append(min(real)._replace(known_at=at))
            elif all(best):
                # It replaces what was thought before, so it has to be trusted at least as much.
                found.append(min(label for label in best if label)._replace(known_at=at))
        return found

    def _clocks(self) -> Iterator[tuple[Key, list[tuple[float]]]]:
        by_repo = defaultdict(list)
        for (repo, _), table in self._by_name.items():
            by_repo[repo].append(table)
        for repo, tables in by_repo.items():
            table = np.concatenate(tables)
            yield ("clock", repo, "newest"), [(newest_of(table["time"]),)]
            times = np.sort(table["time"][table["trunk"]])
            last_of_day = times[np.diff(times // DAY, append=math.inf) > 0]
            yield ("clock", repo, "trunk"), [(time,) for time in last_of_day.tolist()]


@lru_cache(maxsize=100_000)
def class_of(test: str) -> str:
    """The class, file or suite that holds a test. A name with no such part stands for itself."""
    return _LAST_PART.sub("", test, count=1) or test


def line_of(failure: FailureSummary) -> str:
    """Its name under the topic `line`, which is the same in every test."""
    return digest("", failure.message)


def _names(failure: FailureSummary) -> list[tuple[str, str]]:
    if failure.generic:
        return []
    names = [("signature", failure.group)]
    if failure.test:
        names += [("test", failure.test), ("class", class_of(failure.test))]
    if not failure.test or kind_of(failure) is Kind.OUTSIDE:
        names.append(("line", line_of(failure)))
    return names


def _earliest(labels: Sequence[Label]) -> Sequence[Label]:
    """Of each basis."""
    return labels if len(labels) < 2 else list({label[:2]: label for label in sorted(labels, reverse=True)}.values())


def _as_evidence(sighting: Sighting) -> Sighting:
    """A new flake also goes with the next commit. That says something of its job, but nothing of the failure."""
    for label in sighting.labels:
        if label.basis == Basis.WENT_WITH_NEXT_COMMIT:
            return sighting._replace(labels=[other for other in sighting.labels if other is not label])
    return sighting
