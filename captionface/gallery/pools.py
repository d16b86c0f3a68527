"""Score a set of faces against another by the mean of their pairs, with a threshold from the calibrated ones.

The mean of the pairs' cosines is the inner product of the two mean vectors, and the offsets and the thresholds by
quality average in the same way. So a set is kept as one row of sums, and two sets join by adding their rows.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from captionface.fusion.thresholds import QUALITIES, Thresholds, kind_of_pair
from captionface.gallery.record import StoredFace, vectors_of
from captionface.migration import shipped_map

# The columns of a row of sums
VECTOR, OFFSET, QUALITY = slice(0, -1 - len(QUALITIES)), -1 - len(QUALITIES), slice(-len(QUALITIES), None)
RELIEF, MOST_VARIETY = 8, 0.2  # see `PoolScorer`; chosen on CelebA's train and validation identities
DOUBLINGS = 4  # those have up to about 16 faces each, so nothing is known of a lower threshold for a larger set
ESTABLISHED, SAME_DIRECTION = 4, 0.74  # the means of two halves of 99% of those identities have at least this cosine


def rows_of(faces: Sequence[StoredFace], thresholds: Thresholds, screen: bool = True) -> np.ndarray:
    """Make each of at least one face a set of its own.

    Args:
        faces: A caption or a migrated vector raises a face's offset, as it raises the threshold of a pair.
        thresholds: The model's.
        screen: Whether a face that cannot support a verdict, such as an infant's, becomes an empty set.

    Returns:
        float32 rows of sums [faces, width + 5].
    """
    vectors = vectors_of(faces)
    assessed = thresholds.assess(vectors, np.array([face.damage for face in faces]))
    plain, one, two = (thresholds.at(1e-3, kind_of_pair(0, 0, captions)) for captions in range(3))
    captioned, migrated = np.array([(bool(face.caption), bool(face.origin)) for face in faces]).T
    offsets = assessed.offsets + captioned * max(0, one - plain, (two - plain) / 2)
    if migrated.any():
        one, two = shipped_map().margins
        offsets += migrated * max(one, two / 2)
    rows = np.hstack([vectors, offsets[:, None], np.eye(len(QUALITIES))[assessed.qualities]], dtype=np.float32)
    rows[screen & (assessed.classes > 0)] = 0
    return rows


def summed(rows: np.ndarray, sets: np.ndarray) -> np.ndarray:
    """Add up rows [faces, columns] by the index of each face's set. Every index up to the highest must occur."""
    first = np.unique(sets, return_index=True)[1]
    sums = rows[first]
    for row in np.setdiff1d(np.arange(len(sets)), first).tolist():
        sums[sets[row]] += rows[row]
    return sums


class Pools(NamedTuple):
    """The means of some sets of faces.

    Attributes:
        vectors: The mean vectors [..., width].
        lengths: Their lengths [...]: 1 for one face or its copies, and less the more the faces vary.
        sizes: How many faces each set has [...].
        offsets: The mean offsets [...].
        qualities: The share of each quality [..., 4].
    """

    vectors: np.ndarray
    lengths: np.ndarray
    sizes: np.ndarray
    offsets: np.ndarray
    qualities: np.ndarray

    @classmethod
    def of(cls, sums: np.ndarray) -> Pools:
        """Average rows of sums [..., columns]."""
        sizes = sums[..., QUALITY].sum(axis=-1)
        means = sums / np.maximum(1, sizes)[..., None]
        vectors = means[..., VECTOR]
        return cls(vectors, np.sqrt(np.vecdot(vectors, vectors)), sizes, means[..., OFFSET], means[..., QUALITY])


class PoolScorer:
    """Decides whether two sets of faces are one person's.

    For two single faces, the threshold is that of a search. For larger sets it is lower in two ways. A set of n faces
    has the threshold of a search in a gallery n times smaller, for n up to 2**DOUBLINGS. And varied faces average their
    noise away: the threshold falls by RELIEF times the step between those for 1e-3 and 1e-2, times what the shorter
    mean vector lacks of unit length. Near copies gain nothing by that, and MOST_VARIETY keeps a mixed set from drawing
    in everyone. Two sets of ESTABLISHED faces each have little noise left, so their means must also point in the
    SAME_DIRECTION, which keeps relatives apart.

    Args:
        thresholds: The model's.
        fpir: The share of faces that may be put with an impostor.
        size: The number of faces that each is compared with.
    """

    def __init__(self, thresholds: Thresholds, fpir: float, size: int) -> None:
        qualities = range(len(QUALITIES))
        self._tables = np.array(
            [
                [thresholds.in_gallery(fpir, size >> doublings, quality, False)[:, 0] for quality in qualities]
                for doublings in range(DOUBLINGS + 1)
            ],
            np.float32,
        )
        kind = kind_of_pair(0, 0, 0)
        self._relief = RELIEF * (thresholds.at(1e-3, kind) - thresholds.at(1e-2, kind))

    def thresholds(self, a: Pools, b: Pools) -> np.ndarray:
        """Return what the mean cosine of each pair of sets must exceed. It is infinite if a set is empty."""
        doublings = np.minimum(DOUBLINGS, np.log2(np.maximum(1, np.maximum(a.sizes, b.sizes))).astype(int))
        base = np.einsum("...i,...ij,...j->...", a.qualities, self._tables[doublings], b.qualities)
        variety = np.minimum(MOST_VARIETY, 1 - np.minimum(a.lengths, b.lengths))
        limits = base + a.offsets + b.offsets - self._relief * variety
        established = np.minimum(a.sizes, b.sizes) >= ESTABLISHED
        limits = np.where(established, np.maximum(limits, SAME_DIRECTION * a.lengths * b.lengths), limits)
        return np.where(a.sizes * b.sizes > 0, limits, np.inf)

    def margins(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return how far each pair of rows of sums [..., columns] scores above its threshold."""
        a, b = Pools.of(first), Pools.of(second)
        return np.vecdot(a.vectors, b.vectors) - self.thresholds(a, b)
