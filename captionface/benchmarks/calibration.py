"""Impostor scores for each kind of pair: to set thresholds on held-out identities, and to check them on others."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement
from pathlib import Path

import numpy as np

from captionface.benchmarks.systems import damaged_batches
from captionface.data.cache import aligned_crops
from captionface.data.caption_pool import CaptionPool
from captionface.data.photos import Photo
from captionface.encoders.routing import RoutedEncoder
from captionface.errors import DataError
from captionface.faces import degrade
from captionface.fuser import Fuser
from captionface.metrics.verification import threshold_at_far
from captionface.model.thresholds import FARS, LOOSEST_IN_GALLERY, QUALITIES, Thresholds, kind_of_pair, quality_of

MAX_PHOTOS = 4000
DAMAGED_FACES = 4000  # a small set is damaged more often, to fill every quality
SHARED_CAPTIONS = 4  # how many different captions strangers are made to share
# Which faces of a pair have a caption, and how many captions that makes. "same" gives both the same one.
WAYS = {"none": 0, "first": 1, "second": 1, "both": 2, "same": 2}


@dataclass(frozen=True)
class Population:
    """Faces, each fused without a caption, with its own, and with one that it shares with many strangers."""

    identities: np.ndarray
    qualities: np.ndarray
    groups: np.ndarray  # faces of one group were given the same shared caption
    plain: np.ndarray
    own: np.ndarray
    shared: np.ndarray

    def impostors(self, first: np.ndarray, second: np.ndarray, way: str) -> np.ndarray:
        """Scores between the strangers of two sets of rows, which have captions in one of the WAYS."""
        wanted = self.identities[first, None] != self.identities[second]
        if way == "same":
            wanted &= self.groups[first, None] == self.groups[second]
        a, b = (self.own if way in (side, "both") else self.plain for side in ("first", "second"))
        return (self.shared[first] @ self.shared[second].T if way == "same" else a[first] @ b[second].T)[wanted]


def population(
    encoder: RoutedEncoder, fuser: Fuser | None, photos: list[Photo], damages: Sequence[degrade.Damage]
) -> Population:
    """The photos' faces under each damage in turn. Without a fuser, a caption changes nothing."""
    crops, found = aligned_crops([photo.path for photo in photos])
    pool = CaptionPool(photos, descriptions=False) if fuser else None
    rows = np.flatnonzero(found & pool.has_caption if pool else found)[:MAX_PHOTOS]
    if not len(rows):
        raise DataError(f"{photos[0].path.parent}: no face was found to calibrate on")
    crops, rng = crops[rows], np.random.default_rng(0)
    own = [pool.texts[pool.choices[row][0]] if pool else "" for row in rows]
    groups, common = np.arange(len(rows)) % (SHARED_CAPTIONS if fuser else 1), rng.choice(own, SHARED_CAPTIONS)
    texts = (None, own, common[groups].tolist())
    parts = []
    for seed, damage in enumerate(damages):
        for batch_rows, batch in damaged_batches(crops, damage, seed):
            features = encoder.encode(batch)
            vectors = (fuser.fuse(features, t and t[batch_rows]) if fuser else features.vectors for t in texts)
            parts.append([quality_of(features.damage), *vectors])
    qualities, plain, with_own, with_shared = map(np.concatenate, zip(*parts, strict=True))
    identities = np.tile([photos[row].identity for row in rows], len(damages))
    return Population(identities, qualities, np.tile(groups, len(damages)), plain, with_own, with_shared)


def calibrate(
    encoder: RoutedEncoder, fuser: Fuser | None, photos: list[Photo], source: Path, made_for: str
) -> Thresholds:
    """Each kind of pair gets the highest threshold that any of its ways needs, at each rate it can measure."""
    advice = "are too few to calibrate; that takes about 500 photos of 50 people or more, and twice that with captions"
    strangers = len(photos) ** 2 - sum(count**2 for count in Counter(photo.identity for photo in photos).values())
    if strangers / 2 * LOOSEST_IN_GALLERY < 1:
        raise DataError(f"{source}: {len(photos)} photos {advice}")
    passes = min(8, max(2, DAMAGED_FACES // len(photos)))
    faces = population(encoder, fuser, photos, [degrade.named("clean"), *[degrade.random_damage] * passes])
    rows = [np.flatnonzero(faces.qualities == quality)[:MAX_PHOTOS] for quality in range(len(QUALITIES))]
    table: dict[str, list[float]] = {}
    fewest = strangers // 2  # damaging a photo again makes no new pair of people
    for first, second in combinations_with_replacement(range(len(QUALITIES)), 2):
        for way, captions in WAYS.items():
            kind, scores = kind_of_pair(first, second, captions), faces.impostors(rows[first], rows[second], way)
            if (fewest := min(fewest, len(scores))) * LOOSEST_IN_GALLERY < 1:
                raise DataError(f"{source}: {len(scores)} pairs of the kind {kind} {advice}")
            needed = [round(threshold_at_far(scores, far), 4) for far in FARS]
            table[kind] = list(map(max, needed, table.get(kind, needed)))
    fars = tuple(far for far in FARS if fewest * far >= 1)
    return Thresholds(made_for, {kind: values[-len(fars) :] for kind, values in table.items()}, fars)
