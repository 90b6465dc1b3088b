"""Everything about one signature: its spread, onset, examples, members, relatives and corrections."""

from __future__ import annotations

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import compress, islice

import numpy as np

from failsig.history import onset
from failsig.history.jobs import DAY, FINISHED, JobSummary
from failsig.history.statuses import Hit
from failsig.records import Failure
from failsig.report.insights.catalog import Catalog
from failsig.report.insights.formats import ticket_text, ticket_title
from failsig.report.insights.records import (
    CountedTest,
    Example,
    Place,
    RateChange,
    Related,
    SignatureDetail,
    Variant,
    name_of_test,
)
from failsig.report.insights.sightings import Sightings, compare_url, day_of, source_url
from failsig.report.scores.escaping import terminal_text
from failsig.signatures.category import UNKNOWN, categories_of
from failsig.signatures.corrections import Correction, CorrectionKind
from failsig.signatures.encoder import Floats
from failsig.signatures.members import Member
from failsig.signatures.vectors import unpack
from failsig.store.jobs import failures_of_jobs
from failsig.store.vectors import load_causes

_MOST_PLACES = 8
_MOST_EXAMPLES = 3
_EXAMPLES_TRIED = 4
_COMPARED_CHARACTERS = 60
_MOST_CANDIDATES = 4000
_COMPARED_AT_ONCE = 100
_MOST_RELATED = 5
_LEAST_SIMILARITY = 0.5
"""Half of what is telling in them is shared."""
_SAME_TEST_BONUS = 1.0


def detail_of(catalog: Catalog, signature: str) -> SignatureDetail:
    return next(details_of(catalog, [catalog.find(signature).id]))


def details_of(catalog: Catalog, keys: Sequence[str]) -> Iterator[SignatureDetail]:
    """Lazily, in the order of `keys`. The vectors and the tails of all are read in one go."""
    likeness, trunk = Likeness(catalog, keys), _TrunkCommits(catalog.jobs)
    sightings = {key: catalog.sightings_of(catalog.signature(key)) for key in keys}
    candidates = {key: _example_candidates(seen.latest()) for key, seen in sightings.items()}
    with catalog.store.read() as db:
        failures = failures_of_jobs(db, list({job.key for own in candidates.values() for job, _ in own}))
    reviews, decisions = catalog.snapshot.reviews, catalog.decisions
    merged_from, split_into, split_from = defaultdict(list), defaultdict(list), {}
    for lineage in catalog.snapshot.lineages:
        if lineage.merged_into:
            merged_from[lineage.merged_into].append(lineage.id)
        elif lineage.split_from:
            split_from[lineage.id] = parent = reviews.aliases.get(lineage.split_from, lineage.split_from)
            split_into[parent].append(lineage.id)
    corrections = _corrections_by_signature(catalog)
    for key, category in zip(keys, categories_of([catalog.members[key] for key in keys]), strict=True):
        signature, seen, members = catalog.signature(key), sightings[key], catalog.members[key]
        found = [(hit, own) for hit in candidates[key] if (own := failures.get((hit[0].key, hit[1].fingerprint)))]
        first_of_each = {own.tail: hit for hit, own in reversed(found) if own.tail}
        with_tails = [(hit, own) for hit, own in found if first_of_each.get(own.tail) is hit] or found[:1]
        began, improved = (None, None) if signature.generic else trunk.rate_changes(seen)
        tests = _tests(catalog, seen)
        detail = SignatureDetail(
            signature=signature,
            review=decisions.review_of(key) if key in decisions.labels or key in decisions.overrides else None,
            variants=likeness.variants(key),
            jobs=_jobs(catalog, seen),
            runners=_runners(catalog, seen.jobs, signature.runs is not None),
            first=catalog.occurrence((seen.since(1) or seen.jobs)[0]) if seen.jobs else None,
            latest=tuple(catalog.occurrence(*hit) for hit in seen.latest()),
            examples=tuple(_example(hit, failure, catalog) for hit, failure in with_tails[:_MOST_EXAMPLES]),
            related=likeness.related(key),
            merged_from=tuple(merged_from.get(key, ())),
            split_from=split_from.get(key),
            split_into=tuple(split_into.get(key, ())),
            corrections=tuple(corrections.get(key, ())),
            ticket_text="",
            tests=tests,
            review_notes=tuple(decisions.notes_on(key, members, catalog.today)),
            category=UNKNOWN if signature.generic else category,
            onset=began,
            improvement=improved,
            together=catalog.together.get(key, ()),
            commands=_commands(tests[0], began) if tests else {},
        )
        titles = {other: catalog.signature(other).title for other in detail.together}
        yield replace(detail, ticket_title=ticket_title(detail), ticket_text=ticket_text(detail, titles))


class _TrunkCommits:
    """The commits of trunk on which each job ran."""

    def __init__(self, jobs: Sequence[JobSummary]) -> None:
        self._times: dict[tuple[str, str], float] = {}
        self._by_job = defaultdict(set)
        for job in jobs:
            if job.trunk and job.sha and job.time and job.outcome in FINISHED:
                self._times.setdefault((job.repo, job.sha), job.time)
                self._by_job[job.repo, job.family].add(job.sha)

    def rate_changes(self, seen: Sightings) -> tuple[RateChange | None, RateChange | None]:
        """Its onset and its improvement, in the repository whose trunk had it last."""
        on_trunk = [job for job in seen.jobs if job.trunk and job.sha]
        if len(failed := {job.sha for job in on_trunk}) < 2:
            return None, None
        repo, url = on_trunk[-1].repo, on_trunk[-1].url
        ran = set().union(*(self._by_job[repo, family] for family in {job.family for job in seen.jobs}))
        commits = sorted(ran, key=lambda sha: (self._times[repo, sha], sha))

        def described(change: onset.RateChange | None) -> RateChange | None:
            if not change:
                return None
            before = commits[max(commits.index(change.earliest) - 1, 0)]
            first, last = (day_of(self._times[repo, sha] // DAY) for sha in (change.earliest, change.latest))
            return RateChange(
                *(change.earliest, change.latest, change.commits, before, (first, last)),
                *(round(change.rate_before, 4), round(change.rate_after, 4)),
                *(repo, compare_url(url, before, change.latest)),
            )

        changes = onset.rate_changes(commits, [sha in failed for sha in commits])
        return described(changes.onset), described(changes.improvement)


def _commands(test: CountedTest, began: RateChange | None) -> dict[str, str]:
    name = shlex.quote(terminal_text(test.name))
    commands = {"Reproduce it, or show that a fix works": f"failsig repeat {name} --"}
    if began and len(began.commits) > 1:
        good, bad = (shlex.quote(terminal_text(sha)) for sha in (began.before, began.latest))
        commands["Find the commit that brought it"] = f"failsig bisect {name} --good {good} --bad {bad} --"
    return commands


def _tests(catalog: Catalog, seen: Sightings) -> tuple[CountedTest, ...]:
    hits = [(job, name_of_test(own)) for job, own in seen.hits if own.test]
    urls, file_of = {(job.repo, name): job.url for job, name in hits}, catalog.checkout.file_of_test
    return tuple(
        CountedTest(name, count, source_url(urls[repo, name], name, file_of(name)), repo)
        for (repo, name), count in Counter([(job.repo, name) for job, name in reversed(hits)]).most_common()
    )


def _example_candidates(latest: Sequence[Hit]) -> list[Hit]:
    """Different fingerprints first, to show the range."""
    newest = {hit[1].fingerprint: hit for hit in reversed(latest)}
    return sorted(latest, key=lambda hit: newest[hit[1].fingerprint] is not hit)[:_EXAMPLES_TRIED]


def _example(hit: Hit, failure: Failure, catalog: Catalog) -> Example:
    tail = tuple(failure.tail.split("\n")) if failure.tail else ()
    return Example(catalog.occurrence(*hit), failure.text, tail, _failure_line(failure, tail))


def _failure_line(failure: Failure, tail: Sequence[str]) -> int | None:
    lines = [" ".join(line.split()) for line in tail]
    # A message can be put together from several lines, so its parts are tried too.
    message = " ".join(failure.message.split())
    for clue in (message, failure.text, message.partition(": ")[2], failure.error_type, message[:20], failure.test):
        start = clue[:_COMPARED_CHARACTERS]
        if start and (found := [number for number, line in enumerate(lines) if start in line]):
            return found[0]
    return None


def _jobs(catalog: Catalog, seen: Sightings) -> tuple[Place, ...]:
    """Runs are counted as for the signature's rate, so the shards of a job are one run."""
    found, by_repo = [], seen.by_repo
    for (repo, family), failures in Counter([(j.repo, j.family) for j in seen.jobs]).most_common(_MOST_PLACES):
        hits = by_repo[repo]
        runs = catalog.statuses.runs(repo, [hit for hit in hits if hit[0].family == family], hits[0][0].as_of)
        found.append(Place(f"{repo}: {family}" if len(by_repo) > 1 else family, failures, runs))
    return tuple(found)


def _runners(catalog: Catalog, failed: Sequence[JobSummary], rated: bool) -> tuple[Place, ...]:
    jobs = {(job.repo, job.family) for job in failed}
    return tuple(
        Place(runner, failures, catalog.placements.count(jobs, failed[0].as_of, runner=runner) if rated else None)
        for runner, failures in Counter([job.runner for job in failed if job.runner]).most_common(_MOST_PLACES)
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


class Likeness:
    """For the `wanted` signatures. Their relatives are sought among them, the top ranked, and those of their tests."""

    def __init__(self, catalog: Catalog, wanted: Sequence[str]) -> None:
        self._catalog = catalog
        self._by_test: dict[str, list[str]] = defaultdict(list)
        for key in catalog.ranking:
            if test := catalog.members[key][0].test:
                self._by_test[test].append(key)
        candidates = [*wanted, *islice(catalog.ranking, _MOST_CANDIDATES)]
        candidates += [other for key in wanted for other in self._of_same_test(key)]
        self._keys = [key for key in dict.fromkeys(candidates) if not catalog.members[key][0].generic]
        needed = {member.cause for key in wanted for member in catalog.members[key]}
        needed.update(catalog.members[key][0].cause for key in self._keys)
        with catalog.store.read() as db:
            embedded = load_causes(db, needed)
        # A cause that came after the last clustering has no vector yet.
        self._keys = [key for key in self._keys if catalog.members[key][0].cause in embedded]
        self._vectors = unpack([cause.vector for cause in embedded.values()])
        self._row = {cause: row for row, cause in enumerate(embedded)}
        self._position = {key: position for position, key in enumerate(self._keys)}
        self._centres = self._vectors[[self._row[catalog.members[key][0].cause] for key in self._keys]]
        self._cosines = lru_cache(maxsize=1)(self._cosines_of)

    def variants(self, key: str) -> tuple[Variant, ...]:
        members, counts = self._catalog.members[key], self._catalog.failures_by_fingerprint
        cosines = [1.0] * len(members)
        if len(members) > 1 and all(member.cause in self._row for member in members):
            vectors = self._vectors[[self._row[member.cause] for member in members]]
            cosines = (vectors @ vectors[0]).tolist()
        details = _details(members, self._catalog.sightings.get(key) or Sightings())
        found = [
            Variant(own.id, own.test, own.message, counts[own.id], round(cosine, 2), details.get(own.id, ""))
            for own, cosine in zip(members, cosines, strict=True)
        ]
        return tuple(sorted(found, key=lambda variant: variant.similarity))

    def related(self, key: str) -> tuple[Related, ...]:
        if key not in self._position:
            return ()
        block, row = divmod(self._position[key], _COMPARED_AT_ONCE)
        cosines = self._cosines(block)[row]
        same_test = [self._position[other] for other in self._of_same_test(key) if other in self._position]
        scores = cosines.copy()
        scores[same_test] += _SAME_TEST_BONUS
        scores[self._position[key]] = 0
        near = np.flatnonzero(scores >= _LEAST_SIMILARITY)
        best = near[np.argsort(-scores[near], kind="stable")[:_MOST_RELATED]].tolist()
        others = [(self._catalog.signature(self._keys[at]), at) for at in best]
        return tuple(Related(s.id, s.title, round(float(cosines[at]), 2), at in same_test) for s, at in others)

    def _cosines_of(self, block: int) -> Floats:
        """The wanted signatures come first, in the order in which they are asked for."""
        return self._centres[block * _COMPARED_AT_ONCE :][:_COMPARED_AT_ONCE] @ self._centres.T

    def _of_same_test(self, key: str) -> list[str]:
        others = (other for other in self._by_test.get(self._catalog.members[key][0].test, ()) if other != key)
        # Some room is left for signatures that are near in wording.
        return list(islice(others, _MOST_RELATED - 2))


def _details(members: Sequence[Member], seen: Sightings) -> dict[str, str]:
    """For the fingerprints that would read alike, the parts in which they differ."""
    parameters = {own.fingerprint: own.parameters for _, own in seen.hits}
    alike: dict[tuple[str, str], dict[str, tuple[str, ...]]] = defaultdict(dict)
    for own in members:
        alike[own.test, own.message][own.id] = parameters.get(own.id, ""), own.subject, own.place
    found: dict[str, str] = {}
    for parts in alike.values():
        differs = [len(set(values)) > 1 for values in zip(*parts.values(), strict=True)]
        found |= {key: " ".join(filter(None, compress(own, differs))) for key, own in parts.items()}
    return found
