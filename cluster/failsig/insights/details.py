"""Everything about one signature: its spread, examples, members, relatives and corrections."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from failsig.history.timeline import Run
from failsig.insights.catalog import Catalog
from failsig.insights.likeness import Likeness
from failsig.insights.records import Example, Place, SignatureDetail
from failsig.insights.sightings import sighting_of
from failsig.insights.ticket import ticket_text
from failsig.records import Failure
from failsig.settings import Settings
from failsig.signatures.corrections import Correction, CorrectionKind
from failsig.store import Store
from failsig.store.jobs import failures_of_jobs

_MOST_PLACES = 8
_MOST_SIGHTINGS = 10
_MOST_EXAMPLES = 3
_EXAMPLES_TRIED = 4
_COMPARED_CHARACTERS = 60


def detail_of(catalog: Catalog, signature: str, store: Store, settings: Settings) -> SignatureDetail:
    return next(details_of(catalog, [catalog.find(signature).id], store, settings))


def details_of(catalog: Catalog, keys: Sequence[str], store: Store, settings: Settings) -> Iterator[SignatureDetail]:
    """Lazily, in the order of `keys`. The vectors and the tails of all are read in one go."""
    likeness = Likeness(catalog, keys, store, settings)
    candidates = {key: _example_candidates(catalog, key) for key in keys}
    with store.read() as db:
        failures = failures_of_jobs(db, list({run.key for own in candidates.values() for run, _ in own}))
    reviews = catalog.snapshot.reviews
    merged_from, split_into, split_from = defaultdict(list), defaultdict(list), {}
    for lineage in catalog.snapshot.lineages:
        if lineage.merged_into:
            merged_from[lineage.merged_into].append(lineage.id)
        elif lineage.split_from:
            split_from[lineage.id] = parent = reviews.aliases.get(lineage.split_from, lineage.split_from)
            split_into[parent].append(lineage.id)
    corrections = _corrections_by_signature(catalog)
    for key in keys:
        signature, runs = catalog.signatures[key], catalog.sightings[key]
        jobs, runners = _places(catalog, runs, signature.runs is not None)
        latest = tuple(sighting_of(run, catalog) for run in islice(_newest_of_each_change(runs), _MOST_SIGHTINGS))
        found = [(run, failures[run.key, own]) for run, own in candidates[key] if (run.key, own) in failures]
        with_tails = [pair for pair in found if pair[1].tail] or found[:1]
        first = next((run for run in runs if run.as_of), runs[0] if runs else None)
        yield SignatureDetail(
            signature=signature,
            review=reviews.signatures.get(key),
            variants=likeness.variants(key),
            jobs=jobs,
            runners=runners,
            first=sighting_of(first, catalog) if first else None,
            latest=latest,
            examples=tuple(_example(run, failure, catalog) for run, failure in with_tails[:_MOST_EXAMPLES]),
            related=likeness.related(key),
            merged_from=tuple(merged_from.get(key, ())),
            split_from=split_from.get(key),
            split_into=tuple(split_into.get(key, ())),
            corrections=tuple(corrections.get(key, ())),
            ticket_text=ticket_text(signature, jobs, latest),
        )


def _newest_of_each_change(runs: Sequence[Run]) -> Iterator[Run]:
    seen = set()
    for run in reversed(runs):
        if (run.repo, run.change) not in seen:
            seen.add((run.repo, run.change))
            yield run


def _example_candidates(catalog: Catalog, key: str) -> list[tuple[Run, str]]:
    """Recent jobs with the fingerprint that each had: different fingerprints first, to show the range."""
    recent = [
        (run, next(failure.fingerprint for failure in run.failures + run.retried if failure.signature == key))
        for run in islice(_newest_of_each_change(catalog.sightings[key]), _MOST_SIGHTINGS)
    ]
    newest = {fingerprint: run for run, fingerprint in reversed(recent)}
    return sorted(recent, key=lambda pair: newest[pair[1]] is not pair[0])[:_EXAMPLES_TRIED]


def _example(run: Run, failure: Failure, catalog: Catalog) -> Example:
    tail = tuple(failure.tail.split("\n")) if failure.tail else ()
    return Example(sighting_of(run, catalog), failure.text, tail, _failure_line(failure, tail))


def _failure_line(failure: Failure, tail: Sequence[str]) -> int | None:
    lines = [" ".join(line.split()) for line in tail]
    # A message can be put together from several lines, so its parts are tried too.
    message = " ".join(failure.message.split())
    for clue in (message, failure.text, message.partition(": ")[2], failure.error_type, message[:20], failure.test):
        start = clue[:_COMPARED_CHARACTERS]
        if start and (found := [number for number, line in enumerate(lines) if start in line]):
            return found[0]
    return None


def _places(catalog: Catalog, runs: Sequence[Run], with_runs: bool) -> tuple[tuple[Place, ...], tuple[Place, ...]]:
    denominators, start = catalog.denominators, runs[0].as_of if runs else 0.0
    jobs = Counter([(run.repo, run.family) for run in runs])
    runners = Counter([run.runner for run in runs if run.runner])
    several_repos = len({repo for repo, _ in jobs}) > 1
    return (
        tuple(
            Place(
                f"{job[0]}: {job[1]}" if several_repos else job[1],
                count,
                denominators.of_jobs([job], start) if job in denominators.with_passes else None,
            )
            for job, count in jobs.most_common(_MOST_PLACES)
        ),
        tuple(
            Place(runner, count, denominators.on_runner(jobs, runner, start) if with_runs else None)
            for runner, count in runners.most_common(_MOST_PLACES)
        ),
    )


def _corrections_by_signature(catalog: Catalog) -> dict[str, list[Correction]]:
    """A merge or split is listed with every signature that holds one of its fingerprints today."""
    reviews = catalog.snapshot.reviews
    named = {key for correction in reviews.corrections for key in correction.details.get("fingerprints", ())}
    holders = {m.id: m.signature for m in catalog.snapshot.members if m.id in named and m.signature}
    found = defaultdict(list)
    for correction in reviews.corrections:
        if correction.kind != CorrectionKind.JOB_LABEL:
            touched = {holders[key] for key in correction.details.get("fingerprints", ()) if key in holders}
            for key in touched | {reviews.aliases.get(correction.subject, correction.subject)}:
                found[key].append(correction)
    return found
