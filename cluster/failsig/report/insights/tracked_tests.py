"""Each test that has failed: its record, its state, and whether it is in quarantine."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields
from datetime import date
from heapq import nlargest

from failsig.history.natures import Nature, nature_of
from failsig.history.recurrence import HORIZON_DAYS, RUNS_OF_A_BREAKAGE
from failsig.history.timeline import moment
from failsig.records import Verdict
from failsig.report.insights.catalog import Catalog
from failsig.report.insights.links import latest_of, sighting_of, source_url
from failsig.report.insights.overview import PRIORITY_DAYS
from failsig.report.insights.records import Standing, TrackedTest, TrackedTestDetail
from failsig.report.insights.track import Hit, Progress, Track
from failsig.signatures.corrections import Correction, CorrectionKind
from failsig.support.plurals import counted

_MOST_LISTED = 2000
_WORST_FIRST = (Standing.BROKEN, Standing.FLAKY, Standing.FIXED, Standing.HEALTHY)
# On fewer changes, or on fewer days, one mistake that several branches share would explain it as well.
_SUSPICIOUS_CHANGES = _SUSPICIOUS_DAYS = 3


def most_failing(catalog: Catalog) -> list[str]:
    tracks, start = catalog.test_tracks, catalog.start_of(HORIZON_DAYS)
    return nlargest(_MOST_LISTED, tracks, key=lambda n: (len(tracks[n].since(start)), tracks[n][-1].time, n))


def tests_of(catalog: Catalog, wanted: Iterable[str]) -> dict[str, TrackedTest]:
    """These, and all that are broken or that a reviewer has decided on."""
    broken = {test for outage in catalog.trunk.broken for test in outage.tests}
    names = sorted({*wanted, *broken, *filter(catalog.rulebook.decision_on, catalog.rulebook.quarantine)})
    tracks, start = {name: catalog.test_tracks.get(name, Track()) for name in names}, catalog.start_of(PRIORITY_DAYS)
    tests = [_describe(name, track, broken, catalog) for name, track in tracks.items()]
    lately = {name: len({hit.change for hit in track.since(start)}) for name, track in tracks.items()}
    tests.sort(key=lambda test: (_WORST_FIRST.index(test.state), -lately[test.name], -test.changes))
    return {test.name: test for test in tests}


def detail_of_test(catalog: Catalog, test: TrackedTest) -> TrackedTestDetail:
    hits = latest_of(catalog.test_tracks.get(test.name, Track()))
    latest = tuple(sighting_of(hit.run, catalog, hit.retried) for hit in hits)
    own = {field.name: getattr(test, field.name) for field in fields(test)}
    titles = {key: catalog.signatures[key].title for key in test.causes}
    corrections = tuple(catalog.rulebook.quarantine.get(test.name, ()))
    return TrackedTestDetail(**own, titles=titles, latest=latest, corrections=corrections)


def _describe(name: str, track: Track, broken: Collection[str], catalog: Catalog) -> TrackedTest:
    # A full disk or an import error fails whichever test is running, and says nothing of that test.
    own = Track([_reviewed(hit, catalog) for hit in track if nature_of(hit.failure) == Nature.TEST])
    progress = own.progress(catalog.denominators, catalog.last_run, catalog.snapshot.newest)
    cost, timed, file = track.cost(catalog.denominators), track.timed(), catalog.checkout.file_of_test(name)
    came_back = not progress.fixed_by and progress.returned >= max(catalog.start_of(PRIORITY_DAYS), 1)
    returned = came_back and _was_trouble([hit for hit in own if hit.time < progress.returned])
    if name in broken or _never_passes(track, catalog):
        state, quarantined, reason = Standing.BROKEN, False, "It fails on trunk now, and not as a known flake does."
    else:
        state, quarantined, reason = _standing(own, progress, returned, catalog.snapshot.newest, cost.runs is not None)
    causes = Counter([hit.failure.signature for hit in track if hit.failure.signature]).most_common()
    decision = catalog.rulebook.decision_on(name)
    said = decision.details if decision else {}
    expires = date.fromisoformat(said["expires"]) if "expires" in said else None
    holds = decision is not None and (expires is None or catalog.today <= expires)
    if decision:
        quarantined = decision.kind == CorrectionKind.QUARANTINE if holds else quarantined
        reason += f" {_decision_in_words(decision, holds)}"
    newly_fixed = state == Standing.FIXED and progress.fixed_by > catalog.last_run
    tickets = (catalog.signatures[key].ticket for key, _ in causes)
    return TrackedTest(
        name=name,
        state=state,
        reason=reason,
        **cost._asdict(),
        passed_on_retry=sum([hit.retried for hit in track]),
        first_seen=moment(timed[0].time) if timed else None,
        last_seen=moment(timed[-1].time) if timed else None,
        daily=track.daily(),
        causes=dict(causes),
        file=file,
        source_url=source_url(name, file, track[-1].run) if track else "",
        owners=catalog.checkout.owners_of(file),
        quarantined=quarantined,
        ticket=said.get("ticket") or next(filter(None, tickets), ""),
        expires=expires if holds else None,
        returned=returned,
        news="fixed" if newly_fixed else "back" if returned and progress.returned > catalog.last_run else "",
    )


def _reviewed(hit: Hit, catalog: Catalog) -> Hit:
    """A reviewer's verdict on a signature stands for each of the failures that it covers."""
    signature = catalog.signatures.get(hit.failure.signature or "")
    if signature and signature.reviewed and signature.verdict in (Verdict.FLAKY, Verdict.REAL):
        covered = catalog.rulebook.review_of(signature.id).covers(hit.failure)
        return hit._replace(flaky=signature.verdict == Verdict.FLAKY, confirmed=True) if covered else hit
    return hit


def _never_passes(track: Track, catalog: Catalog) -> bool:
    """This finds what is broken in a job that is allowed to fail, and so does not turn trunk red."""
    last = [hit for hit in track.since(catalog.start_of(PRIORITY_DAYS)) if hit.run.trunk][-RUNS_OF_A_BREAKAGE:]
    if (
        len({hit.change for hit in last if not hit.retried}) < RUNS_OF_A_BREAKAGE
        or not catalog.denominators.with_passes
    ):
        return False
    passes = catalog.denominators.passes_of(last[-1].run)
    return passes(last[0].time) == passes(catalog.snapshot.newest)


def _was_trouble(hits: Sequence[Hit]) -> bool:
    """A test that only ever caught a PR's mistake had nothing to be fixed."""
    return any(hit.flaky or hit.run.trunk for hit in hits)


def _standing(
    own: Track, progress: Progress, returned: bool, now: float, has_passes: bool
) -> tuple[Standing, bool, str]:
    """Its state, whether that puts it in quarantine, and why."""
    if not own:
        return Standing.HEALTHY, False, "It has not failed, but for outside faults or mistakes in the source."
    if progress.fixed_by and _was_trouble(own):
        return Standing.FIXED, False, "Its job has passed more often since its last failure than its old rate allows."
    if flaky := progress.flaky:
        shown = f"Reruns, retries, trunk's history or labels show it flaky on {counted(flaky, 'change')}."
        # The one change may be what makes it flaky, and a quarantine would let that change in.
        if flaky == 1:
            return Standing.FLAKY, False, f"{shown} A second would put it in quarantine."
        return Standing.FLAKY, True, shown
    if returned:
        return Standing.HEALTHY, False, "It was fixed, so its new failure counts as real until a rerun shows otherwise."
    if not (own := Track(own.lately(now))):
        return Standing.HEALTHY, False, f"It has not failed for {HORIZON_DAYS} days."
    changes, has_signs = len({hit.change for hit in own}), any(hit.flaky is not None for hit in own)
    if not (has_passes or has_signs) and changes >= _SUSPICIOUS_CHANGES and len(own.daily()) >= _SUSPICIOUS_DAYS:
        seen = f"It failed on {counted(changes, 'change')} and on several days, as a flake does."
        return Standing.FLAKY, False, f"{seen} No passed run is stored to prove that, so it is not in quarantine."
    return Standing.HEALTHY, False, f"It failed on {counted(changes, 'change')} lately, and is not shown to be flaky."


def _decision_in_words(decision: Correction, holds: bool) -> str:
    did = "put it in quarantine" if decision.kind == CorrectionKind.QUARANTINE else "released it from quarantine"
    until = f" until {decision.details['expires']}" if "expires" in decision.details else ""
    return f"{decision.author} {did}{until}{'' if holds else ', which has passed'}."
