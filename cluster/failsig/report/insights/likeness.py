"""How alike a signature's members are, and which other signatures are near it, by the stored vectors."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from itertools import compress, islice

import numpy as np

from failsig.report.insights.catalog import Catalog
from failsig.report.insights.records import Related, Variant
from failsig.report.insights.sightings import Sightings
from failsig.signatures.members import Member
from failsig.signatures.vectors import unpack
from failsig.store.vectors import load_causes

_MOST_CANDIDATES = 4000
_MOST_RELATED = 5
_LEAST_SIMILARITY = 0.5
"""Half of what is telling in them is shared."""
_SAME_TEST_BONUS = 1.0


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
        centres = self._vectors[[self._row[catalog.members[key][0].cause] for key in self._keys]]
        own = [key for key in wanted if key in self._position]
        self._cosines = dict(zip(own, centres[[self._position[key] for key in own]] @ centres.T, strict=True))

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
        if key not in self._cosines:
            return ()
        cosines = self._cosines[key]
        same_test = [self._position[other] for other in self._of_same_test(key) if other in self._position]
        scores = cosines.copy()
        scores[same_test] += _SAME_TEST_BONUS
        scores[self._position[key]] = 0
        near = np.flatnonzero(scores >= _LEAST_SIMILARITY)
        best = near[np.argsort(-scores[near], kind="stable")[:_MOST_RELATED]].tolist()
        others = [(self._catalog.signature(self._keys[at]), at) for at in best]
        return tuple(Related(s.id, s.title, round(float(cosines[at]), 2), at in same_test) for s, at in others)

    def _of_same_test(self, key: str) -> list[str]:
        others = (other for other in self._by_test.get(self._catalog.members[key][0].test, ()) if other != key)
        # Some room is left for signatures that are near in wording.
        return list(islice(others, _MOST_RELATED - 2))


def _details(members: Sequence[Member], seen: Sightings) -> dict[str, str]:
    """For the fingerprints that would read alike, the parts in which they differ."""
    parameters = {own.fingerprint: own.parameters for hits in seen.by_repo.values() for _, own in hits}
    alike: dict[tuple[str, str], dict[str, tuple[str, ...]]] = defaultdict(dict)
    for own in members:
        alike[own.test, own.message][own.id] = parameters.get(own.id, ""), own.subject, own.place
    found = {}
    for parts in alike.values():
        differs = [len(set(values)) > 1 for values in zip(*parts.values(), strict=True)]
        found |= {key: " ".join(filter(None, compress(own, differs))) for key, own in parts.items()}
    return found
