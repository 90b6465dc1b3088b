"""Whether trunk is red: since which commit, with which failures, and what has been repaired."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from failsig.history.recurrence import RUNS_OF_A_BREAKAGE
from failsig.history.timeline import DAY, Identity, Run, State, seconds
from failsig.inputs.job_names import is_listed, says_unstable
from failsig.report.insights.catalog import Catalog, name_of_test
from failsig.report.insights.links import compare_url, sighting_of
from failsig.report.insights.records import Outage, TrunkState
from failsig.report.insights.trends import RECENT
from failsig.report.insights.wording import title_of
from failsig.settings import Settings

# A job that has not run for this long, while others have, was most likely renamed or removed.
_RETIRED = 3 * DAY


class _Streak(NamedTuple):
    """Failed results of one shard in a row, and the results on either side."""

    before: Run | None
    runs: Sequence[Run]
    repair: Run | None
    flaky: bool
    breaking: Sequence[Identity]
    """The failures of its last result that are not known flakes."""


def trunk_of(catalog: Catalog) -> TrunkState:
    shards, newest = defaultdict(list), {}
    for run in catalog.snapshot.runs:
        if run.trunk and run.time and run.state in (State.PASSED, State.FAILED):
            shards[run.repo, run.shard].append(run)
            newest[run.repo] = run
    groups = defaultdict(list)
    for (repo, _), results in shards.items():
        if _decides(results[-1], catalog.settings):
            retired = results[-1].time < newest[repo].time - _RETIRED
            for streak in _streaks(results, catalog):
                if streak.repair or not retired:
                    groups[repo, streak.runs[0].change].append(streak)
    outages = [_outage(streaks, catalog) for streaks in groups.values()]
    broken = sorted((o for o in outages if not o.repair), key=lambda o: (o.flaky, -seconds(o.first_bad.time), o.jobs))
    repaired = sorted((o for o in outages if o.repair), key=lambda o: (o.repair and o.repair.time, o.jobs))
    latest = max(newest.values(), key=lambda run: run.time, default=None)
    if not latest:
        return TrunkState("unknown", (), (), None)
    return TrunkState("red" if broken else "green", tuple(broken), tuple(repaired[::-1]), sighting_of(latest, catalog))


def _decides(run: Run, settings: Settings) -> bool:
    listed = is_listed(run.name, settings.unstable_jobs + settings.follow_on_jobs)
    return not (listed or run.allowed_to_fail or says_unstable(run.name))


def _streaks(results: list[Run], catalog: Catalog) -> Iterator[_Streak]:
    """Those that still last, or that ended lately."""
    # By each commit's first run, so that a late rerun does not make an old commit the newest.
    started = {run.change: run.time for run in reversed(results)}
    results = sorted(results, key=lambda run: (started[run.change], run.change, run.attempt or 1))
    end, since = len(results), min(catalog.snapshot.newest - RECENT, catalog.last_run)
    for failed, group in groupby(reversed(results), key=lambda run: run.state == State.FAILED):
        start = end - sum(1 for _ in group)
        repair = results[end] if end < len(results) else None
        if failed:
            if repair and repair.as_of < since:
                return
            yield _streak(results[start - 1] if start else None, results[start:end], repair, catalog)
        end = start


def _streak(before: Run | None, runs: list[Run], repair: Run | None, catalog: Catalog) -> _Streak:
    commits = list({run.change: {failure.group for failure in run.failures} for run in runs}.values())
    lasting = set.intersection(*commits[-RUNS_OF_A_BREAKAGE:]) if len(commits) >= RUNS_OF_A_BREAKAGE else ()

    def is_flake(failure: Identity) -> bool:
        signature = catalog.signatures.get(failure.signature or "")
        return bool(signature and signature.flaky and not signature.generic and failure.group not in lasting)

    def only_flakes(run: Run) -> bool:
        return bool(run.failures) and all(map(is_flake, run.failures))

    # A flake on the commit before a breakage must not get that commit the blame.
    first = next((at for at, run in enumerate(runs) if not only_flakes(run)), None)
    if first:
        before, runs = runs[first - 1], runs[first:]
    flaky = first is None or bool(repair and repair.change == runs[0].change)
    return _Streak(before, runs, repair, flaky, [failure for failure in runs[-1].failures if not is_flake(failure)])


def _outage(streaks: Sequence[_Streak], catalog: Catalog) -> Outage:
    """It is repaired once each of its jobs is. Until then it speaks of those that are not."""
    streaks = [streak for streak in streaks if not streak.repair] or streaks
    streaks = sorted(streaks, key=lambda streak: (streak.flaky, not streak.breaking, streak.runs[0].name))
    first, last = streaks[0].runs[0], streaks[0].runs[-1]
    failures = [failure for s in streaks for failure in (*s.breaking, *s.runs[-1].failures) if not failure.generic]
    signatures = [catalog.signatures[key] for key in dict.fromkeys(f.signature for f in failures) if key]
    errors = [s.title for s in signatures] + [title_of(f.message, [f]) for f in failures if not f.signature]
    good = max(filter(None, (streak.before for streak in streaks)), key=lambda run: run.time, default=None)
    repair = max(filter(None, (streak.repair for streak in streaks)), key=lambda run: run.as_of, default=None)
    return Outage(
        repo=first.repo,
        jobs=tuple(dict.fromkeys(streak.runs[-1].name for streak in streaks)),
        signatures=tuple(signature.id for signature in signatures),
        errors=tuple(dict.fromkeys(errors)),
        tests=tuple(dict.fromkeys(name_of_test(f) for streak in streaks for f in streak.breaking if f.test)),
        owners=tuple(dict.fromkeys(owner for signature in signatures for owner in signature.owners)),
        last_good=good.sha if good else "",
        first_bad=sighting_of(first, catalog),
        latest=sighting_of(last, catalog),
        commits=max(len({run.change for run in streak.runs}) for streak in streaks),
        compare_url=compare_url(good.sha, first) if good else "",
        flaky=streaks[0].flaky,
        repair=sighting_of(repair, catalog) if repair else None,
    )
