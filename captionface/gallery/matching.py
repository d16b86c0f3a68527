"""Score one query face against stored faces, by the offsets and the screen that `verify` applies."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from captionface.fusion.thresholds import NEVER, Assessment, Thresholds
from captionface.gallery.record import StoredFace, stacked
from captionface.migration import shipped_map


@dataclass(frozen=True)
class QueryFace:
    """A query face."""

    vector: np.ndarray
    assessed: Assessment  # of this face alone
    base: np.ndarray  # what `Thresholds.in_gallery` gives for it
    migrated: bool

    @property
    def lowest(self) -> float:
        """Its lowest threshold against a usual face. At NEVER, it matches nobody."""
        return NEVER if self.assessed.classes[0] else min(NEVER, float(self.base.min() + self.assessed.offsets[0]))


@dataclass(frozen=True)
class Scored:
    """Stored faces against one query. Each field has one entry a face."""

    faces: Sequence[StoredFace]
    scores: np.ndarray  # cosines
    thresholds: np.ndarray
    assessed: Assessment

    @property
    def match(self) -> np.ndarray:
        """Whether each face matches the query."""
        return self.scores > self.thresholds

    @property
    def normalised(self) -> np.ndarray:
        """What the faces are ranked by: less what a face that is like many impostors gains with any query."""
        return self.scores - self.assessed.offsets


def score_faces(query_face: QueryFace, faces: Sequence[StoredFace], thresholds: Thresholds) -> Scored:
    """Score a query against at least one stored face, and give each pair its threshold."""
    vectors = stacked([face.vector for face in faces]).astype(np.float32)
    assessed = thresholds.assess(vectors, np.array([face.damage for face in faces]))
    base = query_face.base[assessed.qualities, [int(face.caption is not None) for face in faces]]
    migrated = np.array([face.origin is not None for face in faces])
    if query_face.migrated or migrated.any():
        base = base + shipped_map().margin(query_face.migrated, migrated)
    limits = query_face.assessed.against(assessed, base)[0] if query_face.lowest < NEVER else np.full(len(faces), NEVER)
    return Scored(faces, (vectors @ query_face.vector).clip(-1, 1), limits, assessed)


def may_hide_matches(query_face: QueryFace, scored: Scored, candidates: int, wanted: int) -> bool:
    """Whether impostors may have filled the `candidates` places, so that a match with a lower cosine got none."""
    if query_face.lowest >= NEVER or np.count_nonzero(scored.match) >= wanted:
        return False
    lowest = query_face.lowest + min(0, scored.assessed.offsets.min())
    return bool(np.count_nonzero(scored.scores > lowest) >= candidates)
