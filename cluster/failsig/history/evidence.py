"""What the history said of a failure when its job ran. Training and scoring both ask here."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
from itertools import takewhile
from operator import and_
from typing import NamedTuple

from failsig.history.changed_files import touched_file
from failsig.history.executions import Executions
from failsig.history.fixes import SHORTEST_QUIET, is_fixed
from failsig.history.ledger import code_of
from failsig.history.marks import Mark, Sought, class_of
from failsig.history.natures import Nature, checks_the_source, nature_of
from failsig.history.past import Past, Sighting
from failsig.history.recurrence import voice_of
from failsig.history.signs import CONFIRMING, Label, Sign, standing
from failsig.history.timeline import DAY, Identity, Run
from failsig.history.track_records import Fates, Record
from failsig.history.trunk import Breakage

RATE_DAYS = 14
OUTAGE_HOURS = 6

_WORDINGS_TO_VARY = 3
_LONGEST_ROW = 20
_PASSED_AGAIN = (Sign.PASSED_ON_RERUN, Sign.PASSED_ON_RETRY)


class Change(NamedTuple):
    """All the sightings on one other change: one observation."""

    latest: Sighting
    label: Label | None
    independent: bool
    """It does not share unmerged code with the judged change, as far as authors and bases tell."""


class OwnChange(NamedTuple):
    """Earlier runs of the judged change. They can only count against it."""

    commits: int = 0
    """Its other commits that had this failure."""
    runs: int = 0
    failed_again: bool = False


class Evidence(NamedTuple):
    nature: Nature
    as_of: float
    known_until: float
    job: Record = Record()
    runs: int = 0
    """Of its job on other changes, lately."""
    failed_runs: int = 0
    on_trunk: bool = False
    in_lint_job: bool = False
    in_test: bool = False
    changes: Sequence[Change] = ()
    """Those with this very failure since it was last fixed, newest first."""
    runs_known: int = 0
    """Of its job, ever."""
    runs_since_first: int = 0
    in_a_row: int = 0
    """On how many changes its job's very latest runs had it, with no run between that did not."""
    most_on_one_commit: int = 0
    """The most runs that had it on any commit of another change."""
    just_now: Sequence[Change] = ()
    """The other changes that this outside fault has just hit."""
    fixed: bool = False
    other_errors: Record = Record()
    """Of its test."""
    new_error_type: bool = False
    """Its test has failed before, but never with an error of this type."""
    same_class: Record = Record()
    same_signature: Record = Record()
    here: OwnChange = OwnChange()
    touched: str = ""
    breakage: Breakage | None = None
    failed_every_retry: bool = False

    @property
    def confirmed(self) -> list[Change]:
        return [change for change in self.changes if _confirms(change.label)]

    def labelled(self, flaky: bool) -> list[Change]:
        return [change for change in self.changes if change.label and change.label.flaky == flaky]


def gather(past: Past, run: Run, failure: Identity | None, as_of: float) -> Evidence:
    """Leaves out whatever was not yet known at `as_of`, and lets nothing of the run's own change speak for it."""
    until = past.horizon(as_of) if past.horizon else as_of
    executions = past.executions(run.repo, run.shard)
    start, end = executions.position(as_of - RATE_DAYS * DAY), executions.position(until)

    def record(kind: str, name: str) -> Record:
        return past.fates((kind, run.repo, name), until).without(run.change)

    of_job = record("job", run.family), *executions.tally(min(start, end), end, run.change)
    if failure is None or failure.generic:
        return Evidence(Nature.WRAPPER, as_of, until, *of_job)
    nature, sought = nature_of(failure), past.sought(run, failure)
    in_test = past.known(until, ("test", run.repo, failure.test)) if failure.test else ()
    candidates, outside = in_test, nature is Nature.OUTSIDE
    if outside or not failure.test:
        names = filter(None, (sought.mark.line, sought.older_name))
        candidates = past.known(until, *(("line", run.repo, name) for name in names))
    same = _same(candidates, sought, run.change)
    elsewhere = [sighting for sighting in same if sighting.change != run.change]
    every = _by_change(elsewhere, run, until)
    changes = _since_fixed(every, executions, until)
    marks = {sighting.mark for sighting in same}
    others = [sighting for sighting in in_test if sighting.mark not in marks and sighting.change != run.change]
    return Evidence(
        nature,
        as_of,
        until,
        *of_job,
        run.trunk,
        checks_the_source(run.family),
        bool(failure.test),
        changes,
        runs_known=end,
        runs_since_first=end - executions.position(changes[-1].latest.time) if changes else 0,
        in_a_row=_in_a_row(same, executions, until),
        most_on_one_commit=max(Counter((s.change, s.commit) for s in elsewhere).values(), default=0),
        just_now=_by_change(_just_now(candidates, sought.mark, run, as_of), run, until) if outside else (),
        fixed=bool(every) and not changes,
        other_errors=Fates(((s.change, s.labels) for s in others), until).without(run.change),
        new_error_type=bool(others) and not every and all(s.mark.error != sought.mark.error for s in others),
        same_class=record("class", class_of(failure.test)) if failure.test else Record(),
        same_signature=record("signature", failure.group),
        here=_own_change([s for s in same if s.change == run.change], run, executions, until),
        touched=touched_file(failure, run.changed_files),
        breakage=past.trunk(run.repo, run.family).breakage(sought, run, until if past.horizon else math.inf),
        failed_every_retry=bool(failure.test and run.account and run.account.tests_retried),
    )


def count_alike(runs: Iterable[Run]) -> Counter[tuple[str, str, str]]:
    """How many shards have each failure on each commit, by `alike_key`."""
    shards = {(alike_key(run, failure), run.shard) for run in runs for failure in run.failures}
    return Counter(key for key, _ in shards)


def alike_key(run: Run, failure: Identity) -> tuple[str, str, str]:
    return run.repo, run.sha or run.change, failure.line_id


def _same(sightings: Sequence[Sighting], sought: Sought, change: str) -> list[Sighting]:
    varies = _differs_only_where_it_varies(sought.mark, sightings)
    alike = [
        s
        for s in sightings
        if sought.differs_at_most_in_parameters(s.mark) or (varies and s.mark.kind == sought.mark.kind)
    ]
    # What has come with several parameters does not depend on them.
    if len({s.mark.parameters for s in alike if s.change != change} - {0}) > 1:
        return alike
    return [s for s in alike if sought.has_parameters_of(s.mark)]


def _differs_only_where_it_varies(own: Mark, sightings: Sequence[Sighting]) -> bool:
    """Whether this error in this place is worded anew on most changes, around words that are most of its own."""
    alike = {s.change: s.mark for s in sightings if s.mark.kind == own.kind} if own.words else {}
    wordings = {mark.line: mark.words for mark in alike.values()}
    if len(wordings) < _WORDINGS_TO_VARY or 2 * len(wordings) <= len(alike):
        return False
    shared = reduce(and_, wordings.values())
    return shared & own.words == shared and 2 * shared.bit_count() > own.words.bit_count()


def _just_now(sightings: Iterable[Sighting], own: Mark, run: Run, as_of: float) -> Iterable[Sighting]:
    """Of an outside fault on other changes, in any test."""
    since = as_of - OUTAGE_HOURS * 3600
    return (s for s in sightings if s.time >= since and s.change != run.change and s.mark.subject == own.subject)


def _by_change(sightings: Iterable[Sighting], run: Run, until: float) -> list[Change]:
    by_change: dict[str, list[Sighting]] = {}
    for sighting in sightings:
        by_change.setdefault(sighting.change, []).append(sighting)
    unmerged = {s.commit for own in by_change.values() for s in own if not s.trunk} | {code_of(run.sha)}
    voice, base, changes = voice_of(run), code_of(run.base_sha), []
    for own in by_change.values():
        stacked = any((s.base and s.base in unmerged) or (base and s.commit == base) for s in own)
        label = standing([label for sighting in own for label in sighting.labels], until)
        changes.append(Change(own[0], label, own[0].trunk or not (stacked or own[0].voice == voice)))
    return changes


def _since_fixed(changes: Sequence[Change], executions: Executions, until: float) -> Sequence[Change]:
    """What came before a fix was another fault."""
    times = [change.latest.time for change in reversed(changes)]
    first = 0
    for count, now in enumerate([*times[1:], until] if times else (), 1):
        if now - times[count - 1] >= SHORTEST_QUIET and is_fixed(times[first:count], executions.passes_until, now):
            first = count
    return changes[: len(changes) - first]


def _confirms(label: Label | None) -> bool:
    return bool(label and label.flaky and label.sign in CONFIRMING)


def _in_a_row(sightings: Sequence[Sighting], executions: Executions, until: float) -> int:
    unexplained = {s.time: s.change for s in sightings[:_LONGEST_ROW] if not _confirms(standing(s.labels, until))}
    end = executions.position(until)
    latest = reversed(executions.times[max(end - len(unexplained), 0) : end])
    return len(set(map(unexplained.get, takewhile(unexplained.__contains__, latest))))


def _own_change(sightings: Sequence[Sighting], run: Run, executions: Executions, until: float) -> OwnChange:
    if not sightings:
        return OwnChange()
    commits = len({sighting.commit for sighting in sightings} - {code_of(run.sha)})
    signs = {label.sign for sighting in sightings for label in sighting.labels if label.known_at < until}
    runs = max(executions.on_change(run.change, executions.position(until)), commits)
    return OwnChange(commits, runs, Sign.FAILED_AGAIN in signs and signs.isdisjoint(_PASSED_AGAIN))
