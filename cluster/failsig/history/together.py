"""Finds the failures that come in the same jobs."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from itertools import islice

_NEARLY_ALWAYS = 0.8
_LEAST_IN_RETURN = 0.5
"""A failure that is in every job for a while, as on a broken trunk, stands beside all others by chance."""
_FEWEST_CHANGES = 3
"""One bad change can break any two things at once."""


def together(jobs: Iterable[tuple[Hashable, Collection[str]]]) -> dict[str, tuple[str, ...]]:
    """For each key that has any, the others that nearly always come with it.

    `jobs` gives each failed job's change, and the keys of its failures, such as their signatures.
    """
    listed = list(jobs)
    jobs_of: dict[str, set[int]] = {key: set() for _, keys in listed if len(keys) > 1 for key in keys}
    for number, (_, keys) in enumerate(listed if jobs_of else ()):
        for key in jobs_of.keys() & keys:
            jobs_of[key].add(number)
    # Hundreds of tests can fail in the very same jobs, and are then compared once.
    alike = defaultdict(list)
    for key, numbers in jobs_of.items():
        if len(numbers) >= _FEWEST_CHANGES:
            alike[frozenset(numbers)].append(key)
    group_of = {key: own for own, keys in alike.items() for key in keys}

    def comes_with(own: frozenset[int], other: frozenset[int]) -> bool:
        shared = own & other
        enough = len(shared) >= max(_NEARLY_ALWAYS * len(own), _LEAST_IN_RETURN * len(other))
        return enough and len({listed[number][0] for number in shared}) >= _FEWEST_CHANGES

    found: dict[str, tuple[str, ...]] = {}
    for own, keys in alike.items():
        # What is missing from all of these jobs is missing too often.
        sample = islice(own, int((1 - _NEARLY_ALWAYS) * len(own)) + 2)
        others = {group_of[key] for number in sample for key in listed[number][1] if key in group_of}
        companions = sorted(key for other in others if comes_with(own, other) for key in alike[other])
        if len(companions) > 1:
            found |= {key: tuple(other for other in companions if other != key) for key in keys}
    return found
