"""Everything about one signature: its spread, examples, members, relatives and corrections."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from failsig.history.timeline import Run
from failsig.records import Failure
from failsig.report.insights.catalog import Catalog, name_of_test
from failsig.report.insights.likeness import Likeness
from failsig.report.insights.links import latest_of, sighting_of, source_url
from failsig.report.insights.records import CountedTest, Example, Place, SignatureDetail
from failsig.report.insights.ticket import ticket_text, ticket_title
from failsig.report.insights.track import Hit
from failsig.settings import Settings
from failsig.signatures.corrections import Correction, CorrectionKind
from failsig.store import Store
from failsig.store.jobs import failures_of_jobs

_MOST_PLACES = 8
_MOST_EXAMPLES = 3
_EXAMPLES_TRIED = 4
_COMPARED_CHARACTERS = 60


def detail_of(catalog: Catalog, signature: str, store: Store, settings: Settings) -> SignatureDetail:
    return next(details_of(catalog, [catalog.find(signature).id], store, settings))


def details_of(catalog: Catalog, keys: Sequence[str], store: Store, settings: Settings) -> Iterator[SignatureDetail]:
    """Lazily, in the order of `keys`. The vectors and the tails of all are read in one go."""
    likeness = Likeness(catalog, keys, store, settings)
    latest = {key: latest_of(catalog.tracks[key]) for key in keys}
    candidates = {key: _example_candidates(hits) for key, hits in latest.items()}
    with store.read() as db:
        failures = failures_of_jobs(db, list({hit.run.key for own in candidates.values() for hit in own}))
    reviews, rulebook = catalog.snapshot.reviews, catalog.rulebook
    merged_from, split_into, split_from = defaultdict(list), defaultdict(list), {}
    for lineage in catalog.snapshot.lineages:
        if lineage.merged_into:
            merged_from[lineage.merged_into].append(lineage.id)
        elif lineage.split_from:
            split_from[lineage.id] = parent = reviews.aliases.get(lineage.split_from, lineage.split_from)
            split_into[parent].append(lineage.id)
    corrections = _corrections_by_signature(catalog)
    for key in keys:
        signature, track = catalog.signatures[key], catalog.tracks[key]
        jobs, runners = _places(catalog, [hit.run for hit in track], signature.runs is not None)
        found = [(hit, own) for hit in candidates[key] if (own := failures.get((hit.run.key, hit.failure.fingerprint)))]
        first_of_each = {own.tail: hit for hit, own in reversed(found) if own.tail}
        with_tails = [(hit, own) for hit, own in found if first_of_each.get(own.tail) is hit] or found[:1]
        detail = SignatureDetail(
            signature=signature,
            review=rulebook.review_of(key) if key in rulebook.labels or key in rulebook.overrides else None,
            variants=likeness.variants(key),
            jobs=jobs,
            runners=runners,
            first=sighting_of((track.timed() or track)[0].run, catalog) if track else None,
            latest=tuple(sighting_of(hit.run, catalog, hit.retried) for hit in latest[key]),
            examples=tuple(_example(hit, failure, catalog) for hit, failure in with_tails[:_MOST_EXAMPLES]),
            related=likeness.related(key),
            merged_from=tuple(merged_from.get(key, ())),
            split_from=split_from.get(key),
            split_into=tuple(split_into.get(key, ())),
            corrections=tuple(corrections.get(key, ())),
            ticket_text="",
            tests=_tests(catalog, key),
            review_notes=tuple(rulebook.notes_on(key, catalog.members[key], catalog.today)),
        )
        yield replace(detail, ticket_title=ticket_title(detail), ticket_text=ticket_text(detail))


def _tests(catalog: Catalog, key: str) -> tuple[CountedTest, ...]:
    failures: Counter[str] = Counter()
    for member in catalog.members[key]:
        if member.test and (count := catalog.failures_by_fingerprint[member.id]):
            failures[name_of_test(member)] += count
    return tuple(
        CountedTest(name, count, source_url(name, catalog.checkout.file_of_test(name), catalog.tracks[key][-1].run))
        for name, count in failures.most_common()
    )


def _example_candidates(latest: Sequence[Hit]) -> list[Hit]:
    """Different fingerprints first, to show the range."""
    newest = {hit.failure.fingerprint: hit for hit in reversed(latest)}
    return sorted(latest, key=lambda hit: newest[hit.failure.fingerprint] is not hit)[:_EXAMPLES_TRIED]


def _example(hit: Hit, failure: Failure, catalog: Catalog) -> Example:
    tail = tuple(failure.tail.split("\n")) if failure.tail else ()
    return Example(sighting_of(hit.run, catalog, hit.retried), failure.text, tail, _failure_line(failure, tail))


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
