"""Sort faces into people by average linkage on calibrated scores, under what the user has said.

A *cluster* is a set of faces that look alike. A *party* is a set of clusters that are one person, which the user may
have said of clusters that do not look alike, such as a child and the adult. Each round finds the nearest clusters of
those that have changed, and joins the pairs that pass their threshold, the surest first.
"""

from collections.abc import Collection, Hashable, Sequence

import numpy as np

from captionface.gallery.neighbours import nearest
from captionface.gallery.pools import VECTOR, PoolScorer

NEIGHBOURS = 10
PAIRS_AT_ONCE = 10_000


class Sets:
    """Disjoint sets of the numbers below `count`."""

    def __init__(self, count: int) -> None:
        self.parents = list(range(count))

    def root(self, item: int) -> int:
        """Return the number that stands for the item's set."""
        parents = self.parents
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item

    def roots(self) -> np.ndarray:
        """Return the root of each number."""
        return np.array(list(map(self.root, range(len(self.parents)))), int)


def join_clusters(
    scorer: PoolScorer,
    sums: np.ndarray,
    changed: np.ndarray,
    parties: np.ndarray,
    scenes: Sequence[set[Hashable]],
    settled: Collection[int] = (),
) -> tuple[np.ndarray, np.ndarray]:
    """Join clusters until no pair passes its threshold.

    Args:
        scorer: Decides each pair.
        sums: A row of sums for each cluster. It is changed in place.
        changed: Whether each cluster is new. Two that are not are only compared once one of them grows.
        parties: The index of each cluster's party.
        scenes: For each party, the photos or moments in which it appears. Two that share one are never joined.
            It is changed in place.
        settled: The parties that the user has named or corrected. No two of them are joined.

    Returns:
        For each cluster, the one that it is now part of; and the same for each party. A settled party stays itself.
    """
    clusters, people, party_of, held = Sets(len(sums)), Sets(len(scenes)), parties.tolist(), list(scenes)
    fixed, alive = set(settled), np.flatnonzero(sums.any(axis=1))
    active = alive[changed[alive]]
    while len(active):
        grown: set[int] = set()
        for pair in _candidates(scorer, sums, alive, active):
            a, b = map(clusters.root, pair)
            if a == b:
                continue
            keeper, other = people.root(party_of[a]), people.root(party_of[b])
            if keeper != other and ((keeper in fixed and other in fixed) or not held[keeper].isdisjoint(held[other])):
                continue
            if (a in grown or b in grown) and scorer.margins(sums[a], sums[b]) <= 0:
                continue
            clusters.parents[b] = a
            sums[a] += sums[b]
            grown.add(a)
            if keeper != other:
                keeper, other = (other, keeper) if other in fixed else (keeper, other)
                smaller, larger = sorted((held[keeper], held[other]), key=len)
                larger |= smaller
                people.parents[other], held[keeper] = keeper, larger
        alive = alive[np.array(clusters.parents)[alive] == alive]
        active = np.intersect1d(alive, list(grown)).astype(int)
    return clusters.roots(), people.roots()


def _candidates(scorer: PoolScorer, sums: np.ndarray, alive: np.ndarray, active: np.ndarray) -> list[list[int]]:
    """Return the pairs of an active cluster and a neighbour that pass their threshold, the surest first."""
    directions = sums[alive, VECTOR]
    directions /= np.sqrt(np.vecdot(directions, directions))[:, None]
    found = nearest(directions[np.searchsorted(alive, active)], directions, NEIGHBOURS + 1)
    a, b = active.repeat(found.shape[1]), alive[found.ravel()]
    codes = np.unique((np.minimum(a, b) * len(sums) + np.maximum(a, b))[(found.ravel() >= 0) & (a != b)])
    pairs = np.column_stack(np.divmod(codes, len(sums)))
    parts = np.array_split(pairs, len(pairs) // PAIRS_AT_ONCE + 1)
    margins = np.concatenate([scorer.margins(sums[part[:, 0]], sums[part[:, 1]]) for part in parts])
    return pairs[np.argsort(-margins, kind="stable")[: np.count_nonzero(margins > 0)]].tolist()
