"""Signs that the verdicts cannot be trusted."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from failsig.history.timeline import DAY, Run, State
from failsig.records import Verdict
from failsig.report.insights.catalog import Catalog
from failsig.report.insights.links import sighting_of
from failsig.report.insights.records import Occurrence

_NEAR = 7 * DAY
_FEWEST_BROKEN_COMMITS = 2


class Coverage(NamedTuple):
    failed: int
    only_generic: int
    no_text: int


class Escape(NamedTuple):
    """A signature that was excused on a PR and then broke trunk."""

    signature: str
    excused: Occurrence
    broke: Occurrence
    commits: int
    """How many of trunk's it failed in a row."""


def coverage_of(catalog: Catalog) -> Coverage:
    vague = [run.failures for run in catalog.failed if not run.failures or run.failures[0].generic]
    only_generic = sum(all(failure.generic for failure in failures) for failures in vague if failures)
    return Coverage(len(catalog.failed), only_generic, vague.count(()))


def escapes_of(catalog: Catalog) -> list[Escape]:
    """Newest first. A flake also turns up on trunk, so it must be absent there before, and then fail in a row."""
    excused: dict[str, list[Run]] = {}
    for run in catalog.failed:
        judged = catalog.findings.verdicts.get(run.key)
        if judged and run.pr and judged.verdict in (Verdict.FLAKY, Verdict.UNSTABLE) and not judged.blocking:
            for key in {failure.signature for failure in run.failures if not failure.generic}:
                excused.setdefault(key or "", []).append(run)

    found, trunk = [], defaultdict(list)
    for run in catalog.snapshot.runs if excused else ():
        if run.trunk:
            trunk[run.repo, run.family].append(run)
    for key, runs in excused.items():
        previous: dict[str, float] = {}
        for broke in (hit.run for hit in catalog.tracks.get(key, ()) if hit.run.trunk):
            quiet, previous[broke.repo] = broke.time - previous.get(broke.repo, 0.0) > _NEAR, broke.time
            before = [r for r in runs if r.repo == broke.repo and 0 < broke.time - r.time <= _NEAR] if quiet else []
            if before and (commits := _streak(key, broke, trunk[broke.repo, broke.family])) >= _FEWEST_BROKEN_COMMITS:
                found.append((broke.time, key, before[-1], broke, commits))
    found.sort(key=lambda entry: (-entry[0], entry[1]))
    return [Escape(key, sighting_of(pr, catalog), sighting_of(broke, catalog), n) for _, key, pr, broke, n in found]


def _streak(key: str, start: Run, trunk: Sequence[Run]) -> int:
    commits = set()
    for run in trunk[trunk.index(start) :]:
        if any(failure.signature == key for failure in run.failures):
            commits.add(run.change)
        elif run.shard == start.shard and run.state == State.PASSED:
            break
    return len(commits)
