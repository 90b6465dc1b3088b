"""Clusters only ever grow, so that no failure loses its signature."""

from __future__ import annotations

from collections.abc import Mapping, Sequence, Set

from failsig.fingerprints.wording import is_bland
from failsig.signatures.clustering import Point, cluster_points, near_pairs, reaches
from failsig.signatures.members import Member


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
