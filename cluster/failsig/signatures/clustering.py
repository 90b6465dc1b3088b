"""HDBSCAN on a sparse graph of near causes, with hard splits and a cap on distance."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np

from failsig.embedding.vectors import Floats
from failsig.fingerprints.wording import say_the_same
from failsig.signatures.members import Cause

MAX_DISTANCE = 0.25
"""Cosine distance. Beyond it, two causes never share a signature."""
NEIGHBOURS = 16
MEMBERS_COMPARED = 16
_ALWAYS_NEAR = 0.15
_APART = 2.0

Edges = dict[tuple[int, int], float]


def cluster_causes(causes: Sequence[Cause], vectors: Floats) -> list[int]:
    """For each cause, the position of the oldest cause in its cluster.

    `causes` come oldest first, and `vectors` has shape (len(causes), dimensions).
    """
    edges = _near_pairs(causes, vectors)
    density = _hdbscan(edges)
    earlier = defaultdict(list)
    for (first, second), distance in edges.items():
        if density[first] == density[second] != -1:
            earlier[second].append((distance, first))
    # A short line can sit near two longer ones that differ, so each cause must agree with all of the cluster that it
    # joins. Taking the oldest first means that a newcomer never changes the clusters that were there before it.
    founders = list(range(len(causes)))
    lines = {number: [cause.line] for number, cause in enumerate(causes)}
    for number in sorted(earlier):
        for _, neighbour in sorted(earlier[number]):
            if agrees_with_all(causes[number].line, lines[founders[neighbour]][:MEMBERS_COMPARED]):
                founders[number] = founders[neighbour]
                lines[founders[number]].append(causes[number].line)
                break
    return founders


def agrees_with_all(line: str, others: Iterable[str]) -> bool:
    return all(say_the_same(line, other) for other in others)


def _near_pairs(causes: Sequence[Cause], vectors: Floats) -> Edges:
    blocks = defaultdict(list)
    for number, cause in enumerate(causes):
        blocks[cause.traits].append(number)
    edges: Edges = {}
    for block in blocks.values():
        if len(block) < 2:
            continue
        import faiss

        own = vectors[block]
        cosines, found = faiss.knn(own, own, min(NEIGHBOURS + 1, len(block)), faiss.METRIC_INNER_PRODUCT)
        for row, column in zip(*np.nonzero(cosines >= 1 - MAX_DISTANCE), strict=True):
            first, second = sorted((block[row], block[found[row, column]]))
            if first != second and say_the_same(causes[first].line, causes[second].line):
                edges[first, second] = round(1 - float(cosines[row, column]), 4)
    return edges


def _hdbscan(edges: Edges) -> dict[int, int]:
    """A label for each cause that has a neighbour; -1 is noise."""
    if not edges:
        return {}
    from hdbscan import HDBSCAN
    from scipy.sparse import coo_matrix
    from scipy.sparse.csgraph import connected_components

    nodes = sorted({node for pair in edges for node in pair})
    position = {node: number for number, node in enumerate(nodes)}
    # The floor stops a tight cluster from being cut finer. Two spare pairs let a lone cluster count as one.
    links = [(position[a], position[b], max(distance, _ALWAYS_NEAR)) for (a, b), distance in edges.items()]
    size = len(nodes) + 4
    links += [(size - 4, size - 3, _ALWAYS_NEAR), (size - 2, size - 1, _ALWAYS_NEAR)]

    def graph() -> coo_matrix:
        rows, columns, distances = zip(*links, strict=True)
        half = coo_matrix((distances, (rows, columns)), shape=(size, size))
        return half + half.T

    # hdbscan refuses a graph in pieces.
    _, starts = np.unique(connected_components(graph(), directed=False)[1], return_index=True)
    links += [(int(a), int(b), _APART) for a, b in pairwise(starts)]
    labels = HDBSCAN(min_cluster_size=2, min_samples=1, metric="precomputed").fit_predict(graph())
    return dict(zip(nodes, labels.tolist(), strict=False))
