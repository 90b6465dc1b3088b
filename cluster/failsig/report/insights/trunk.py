"""Puts history's breakages as a reader wants them: each failure once, and those of one commit together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from math import inf

from failsig.history.jobs import DAY, JobSummary, seconds
from failsig.history.statuses import Breakage
from failsig.report.insights.records import Occurrence, Outage, Signature, TrunkState, name_of_test
from failsig.report.insights.sightings import Sightings, compare_url
from failsig.report.insights.wording import title_of

Describe = Callable[[JobSummary], Occurrence]
_EARLIER = 30 * DAY


def trunk_of(
    breakages: Iterable[Breakage],
    latest: JobSummary | None,
    signature_of: Callable[[str], Signature],
    sightings: Mapping[str, Sightings],
    describe: Describe,
) -> TrunkState:
    groups: dict[tuple[str, str, str | None, bool], list[Breakage]] = defaultdict(list)
    for own in _by_failure(breakages):
        first, repair = own[0].jobs[0], _repair_of(own)
        groups[first.repo, first.change, repair.change if repair else None, _is_a_flake(own, signature_of)] += own
    outages = [_outage(own, flaky, signature_of, sightings, describe) for (*_, flaky), own in groups.items()]
    broken = sorted((o for o in outages if not o.repair), key=lambda o: (o.flaky, -seconds(o.first_bad.time), o.jobs))
    repaired = sorted((o for o in outages if o.repair), key=lambda o: (o.repair and o.repair.time, o.jobs))
    if not latest:
        return TrunkState("unknown", (), (), None)
    return TrunkState("red" if broken else "green", tuple(broken), tuple(repaired[::-1]), describe(latest))


def _by_failure(breakages: Iterable[Breakage]) -> Iterator[list[Breakage]]:
    """One failure that is in several jobs at the same time is one breakage. The job that had it first comes first."""
    lasting: dict[object, list[Breakage]] = {}
    for breakage in sorted(breakages, key=lambda own: (own.jobs[0].time, own.jobs[0].name)):
        first = breakage.jobs[0]
        key = first.repo, breakage.failure.group if breakage.failure else first.family
        if key in lasting and first.time > (repair.time if (repair := _repair_of(lasting[key])) else inf):
            yield lasting.pop(key)
        lasting.setdefault(key, []).append(breakage)
    yield from lasting.values()


def _is_a_flake(breakages: Sequence[Breakage], signature_of: Callable[[str], Signature]) -> bool:
    """What failed one commit and is a known flake today was no breakage, whatever the gate knew then."""
    key = breakages[0].failure and breakages[0].failure.signature
    brief = _repair_of(breakages) and len({job.change for own in breakages for job in own.jobs}) == 1
    return all(own.flaky for own in breakages) or bool(key and brief and signature_of(key).flaky)


def _repair_of(breakages: Sequence[Breakage]) -> JobSummary | None:
    """They are repaired once each of them is."""
    repairs = [own.repair for own in breakages if own.repair]
    return max(repairs, key=lambda job: job.as_of) if len(repairs) == len(breakages) else None


def _outage(
    breakages: Sequence[Breakage],
    flaky: bool,
    signature_of: Callable[[str], Signature],
    sightings: Mapping[str, Sightings],
    describe: Describe,
) -> Outage:
    """Until it is repaired, it names only the jobs that still fail."""
    first, good, repair = breakages[0].jobs[0], breakages[0].last_good, _repair_of(breakages)
    lasting = [own for own in breakages if not own.repair] or breakages
    failures = [own.failure for own in lasting if own.failure and not own.failure.generic]
    known = [signature_of(key) for key in dict.fromkeys(failure.signature for failure in failures) if key]
    errors = [own.title for own in known] + [title_of(own.message, [own]) for own in failures if not own.signature]
    return Outage(
        repo=first.repo,
        jobs=tuple(sorted({own.jobs[-1].name for own in lasting})),
        signatures=tuple(signature.id for signature in known),
        errors=tuple(dict.fromkeys(errors)),
        tests=tuple(dict.fromkeys(name_of_test(own.failure) for own in lasting if own.failure and own.failure.test)),
        owners=tuple(dict.fromkeys(owner for signature in known for owner in signature.owners)),
        last_good=good,
        first_bad=describe(first),
        latest=describe(max((own.jobs[-1] for own in lasting), key=lambda job: job.as_of)),
        commits=len({job.change for own in breakages for job in own.jobs}),
        compare_url=compare_url(first.url, good, first.sha),
        flaky=flaky,
        repair=describe(repair) if repair else None,
        earlier=min((_commits_before(first, sightings[signature.id]) for signature in known), default=0),
    )


def _commits_before(first: JobSummary, seen: Sightings) -> int:
    jobs = (job for job in seen.since(first.time - _EARLIER) if job.as_of < first.time)
    return len({job.change for job in jobs if job.trunk and job.repo == first.repo} - {first.change})
