"""HDBSCAN on a sparse graph of near causes. docs/figures.md has the measurements behind the distances."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from failsig.fingerprints import topic_of
from failsig.fingerprints.wording import is_bland, is_symptom
from failsig.signatures.encoder import Floats
from failsig.signatures.members import Member
from failsig.signatures.vectors import Points

ALWAYS_NEAR = 0.04
"""Cosine distance. Nearer than this, two causes are as good as one."""
HORIZON = 0.22
"""Causes that are further apart are no neighbours, however lonely they are."""
ONE_OFF_HORIZON = 0.18
"""The same for two causes that were each seen once."""
FURTHEST_REACH = 0.14
"""Shorter again, since a newcomer is placed before it is known whether it recurs, and is never taken out."""
_NEIGHBOURS = 16
_LONGEST_CHAIN = 32
"""One cause has a handful of wordings. A cluster with more links causes that each differ a little from the last."""
_DISTANCES_AT_ONCE = 4_000_000

Edges = dict[tuple[int, int], float]
_Link = tuple[int, int, float]


class Point(NamedTuple):
    """A cause, as clustering sees it."""

    traits: str
    vector: bytes
    recurs: bool


def grow(
    members: Sequence[Member], placed: Mapping[str, str], points: Mapping[str, Point], fixed: Set[str]
) -> tuple[dict[str, str], dict[str, float]]:
    """The cluster of each fingerprint, and the reach of each cause in `points`. `members` come oldest first.

    `placed` has the clusters that fingerprints are in already, and `points` the causes that HDBSCAN is to decide on. A
    cluster that is not `fixed` goes whole wherever its oldest cause goes.
    """
    edges = near_pairs(list(points.values()))
    labels = dict(zip(points, cluster_points(list(points.values()), edges), strict=True))
    names: dict[int, str] = {}
    moves = {cluster: cluster for cluster in fixed}
    clusters = {}
    for member in members:
        if (cluster := placed.get(member.id)) is None:
            clusters[member.id] = names.setdefault(labels[member.cause], member.id)
            continue
        if cluster not in moves:
            moves[cluster] = names.setdefault(labels[member.cause], cluster) if member.cause in labels else cluster
        clusters[member.id] = moves[cluster]
    # A bland line has nothing to be embedded by, so it follows the same line of the same test that has a trace.
    detailed = {m.line_id: clusters[m.id] for m in reversed(members) if m.test and m.id != m.line_id}
    clusters |= {
        m.id: detailed[m.id] for m in members if m.id in detailed and m.id not in placed and is_bland(m.message)
    }
    of_cause = {member.cause: clusters[member.id] for member in members}
    return clusters, dict(zip(points, reaches([of_cause[cause] for cause in points], edges), strict=True))


def join_companions(
    members: Sequence[Member], clusters: Mapping[str, str], companions: Mapping[str, Sequence[str]], fixed: Set[str]
) -> dict[str, str]:
    """Joins clusters that come in the same jobs, if they have the same error, or if one is only the other's symptom.

    Two different errors can come together for weeks and need two fixes, so those stay apart.
    """
    if not companions:
        return dict(clusters)
    errors = defaultdict(set)
    for member in members:
        if clusters[member.id] not in fixed:
            errors[clusters[member.id]].add((member.message, topic_of(member.subject)))
    symptoms = {own for own in companions if all(is_symptom(message) for message, _ in errors.get(own, ()))}
    node = {cluster: number for number, cluster in enumerate(errors)}
    links = []
    for own in companions.keys() & node.keys():
        others = [other for other in companions[own] if other in node]
        causes = [other for other in others if other not in symptoms] if own in symptoms else []
        alike = [other for other in others if own in companions.get(other, ()) and errors[own] & errors[other]]
        links += [(node[own], node[other], 1.0) for other in (causes if len(causes) == 1 else alike)]
    first: dict[int, str] = {}
    moves = {own: first.setdefault(part, own) for own, part in zip(node, _parts(links, len(node)), strict=True)}
    return {fingerprint: moves.get(cluster, cluster) for fingerprint, cluster in clusters.items()}


def near_pairs(points: Sequence[Point]) -> Edges:
    """Each point's nearest neighbours within the horizon, among those with its traits."""
    blocks = defaultdict(list)
    for number, point in enumerate(points):
        blocks[point.traits].append(number)
    edges: Edges = {}
    for block in (block for block in blocks.values() if len(block) > 1):
        vectors = [points[number].vector for number in block]
        for own, distances in zip(block, distance_rows(vectors, Points(vectors), len(block)), strict=True):
            near = np.flatnonzero(distances <= HORIZON)
            if len(near) > _NEIGHBOURS:
                near = near[np.argsort(distances[near], kind="stable")[:_NEIGHBOURS]]
            for column, distance in zip(near.tolist(), distances[near].tolist(), strict=True):
                other = block[column]
                if other != own and (distance <= ONE_OFF_HORIZON or points[own].recurs or points[other].recurs):
                    edges[min(own, other), max(own, other)] = distance
    return edges


def distance_rows(vectors: Sequence[bytes], others: Points, count: int) -> Iterator[Floats]:
    """From each vector to the `count` others, without holding the whole matrix."""
    step = max(_DISTANCES_AT_ONCE // count, 1)
    for start in range(0, len(vectors), step):
        yield from others.distances(vectors[start : start + step])


def cluster_points(points: Sequence[Point], edges: Edges) -> list[int]:
    """For each point, the position of the first point in its cluster."""
    if not edges:
        return list(range(len(points)))
    knots = _parts([(*pair, 1.0) for pair, distance in edges.items() if distance <= ALWAYS_NEAR], len(points)).tolist()
    between: Edges = {}
    for (a, b), distance in edges.items():
        if (pair := (min(knots[a], knots[b]), max(knots[a], knots[b])))[0] != pair[1]:
            between[pair] = min(distance, between.get(pair, distance))
    labels = _hdbscan(between, {knot for knot, point in zip(knots, points, strict=True) if point.recurs})
    first: dict[tuple[bool, int], int] = {}
    return [first.setdefault((knot in labels, labels.get(knot, knot)), number) for number, knot in enumerate(knots)]


def reaches(clusters: Sequence[object], edges: Edges) -> list[float]:
    """How near a newcomer must be to each point to join its cluster: within half the way to any other cluster."""
    found = [FURTHEST_REACH] * len(clusters)
    for (a, b), distance in edges.items():
        if clusters[a] != clusters[b]:
            for number in (a, b):
                found[number] = max(min(found[number], distance / 2), ALWAYS_NEAR)
    return found


def _hdbscan(edges: Edges, recurring: Set[int]) -> dict[int, int]:
    """A label for each knot that is not noise. A knot is a point, or several that are always near."""
    if not edges:
        return {}
    from hdbscan import HDBSCAN
    from scipy.sparse.csgraph import minimum_spanning_tree

    node = {knot: number for number, knot in enumerate(sorted({knot for pair in edges for knot in pair}))}
    links = [
        (node[a], node[b], distance if a in recurring and b in recurring else _loosened(distance))
        for (a, b), distance in edges.items()
    ]
    # A cause that recurs stands twice, and so is dense by itself. It then takes a far shorter distance to join it
    # to another such than to a one-off. This is what keeps apart a family of errors from one template.
    twins = [node[knot] for knot in node if knot in recurring]
    links += [(own, len(node) + count, ALWAYS_NEAR) for count, own in enumerate(twins)]
    # Two spare pairs let a lone cluster count as one, and hdbscan refuses a graph in pieces.
    size = len(node) + len(twins) + 4
    links += [(size - 4, size - 3, ALWAYS_NEAR), (size - 2, size - 1, ALWAYS_NEAR)]
    _, starts = np.unique(_parts(links, size), return_index=True)
    links += [(int(a), int(b), HORIZON * 1.001) for a, b in pairwise(starts)]
    # Only these links matter to it, and it visits each in Python.
    tree = minimum_spanning_tree(_graph(links, size))
    clusterer = HDBSCAN(min_cluster_size=2, min_samples=1, max_cluster_size=_LONGEST_CHAIN, metric="precomputed")
    labels = clusterer.fit_predict(tree + tree.T).tolist()
    return {knot: labels[number] for knot, number in node.items() if labels[number] >= 0}


def _loosened(distance: float) -> float:
    """One sighting says little of where its cause lies, so one-offs are never dense. Their order is kept."""
    return max(distance, 0.9 * ONE_OFF_HORIZON + 0.1 * distance)


def _parts(links: Sequence[_Link], size: int) -> NDArray[np.intp]:
    from scipy.sparse.csgraph import connected_components

    parts: NDArray[np.intp] = connected_components(_graph(links, size), directed=False)[1]
    return parts


def _graph(links: Sequence[_Link], size: int) -> Any:
    from scipy.sparse import coo_matrix

    rows, columns, distances = np.array(links).reshape(-1, 3).T
    return coo_matrix((distances, (rows.astype(int), columns.astype(int))), shape=(size, size))
