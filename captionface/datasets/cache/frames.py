"""The frames of labelled faces, as our own detector places them."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from captionface.datasets.cache.arrays import cached_rows, detector_key, files_key
from captionface.errors import DataError
from captionface.faces.boxes import overlaps
from captionface.faces.detect import Detection, Detector
from captionface.faces.frame import FRAME, frame_matrix, framed
from captionface.io.files import digest
from captionface.io.images import load_image

WIDE = FRAME + 48  # which leaves room to turn and shift
CENTRE = np.s_[:, (WIDE - FRAME) // 2 : (WIDE + FRAME) // 2, (WIDE - FRAME) // 2 : (WIDE + FRAME) // 2]


def labelled_face(boxes: Sequence[Sequence[float] | np.ndarray], marked: np.ndarray) -> int | None:
    """Of the boxes that hold the middle of the marked points, find the one that overlaps their bounds most."""
    low, high = marked.min(axis=0), marked.max(axis=0)
    shared = {
        i: overlap(np.asarray(box), np.concatenate([low, high]))
        for i, box in enumerate(boxes)
        if ((2 * np.asarray(box[:2]) <= low + high) & (low + high <= 2 * np.asarray(box[2:]))).all()
    }
    return max(shared, key=shared.__getitem__, default=None)


def overlap(a: np.ndarray, b: np.ndarray) -> float:
    """Intersection over union of two boxes."""
    return float(overlaps(a[None], b[None])[0, 0])


class Frames:
    """The frames around the labelled faces that the detector finds.

    Args:
        paths: The photos.
        marked: For each, points [points, 2] on the labelled face, or None for the main face.

    Attributes:
        rows: The photos whose face was detected.
        matrices: For those, the affine map from the photo to the wide frame [faces, 2, 3].

    Raises:
        DataError: There is no photo, or no labelled face was detected.
    """

    def __init__(self, paths: Sequence[Path], marked: Sequence[np.ndarray | None]) -> None:
        detector = cache(Detector)

        def frame(row: int) -> tuple[np.ndarray, np.ndarray]:
            image, points = load_image(paths[row]), marked[row]
            faces: list[Detection] = detector().detect(image)
            chosen = labelled_face([face.box for face in faces], points) if points is not None else 0
            if not faces or chosen is None:
                return np.zeros((WIDE, WIDE, 3), np.uint8), np.full((2, 3), np.nan)
            matrix = frame_matrix(faces[chosen].box, WIDE, faces[chosen].landmarks)
            return framed(image, matrix, WIDE), matrix

        def compute(rows: range) -> list[np.ndarray]:
            return [np.stack(part) for part in zip(*map(frame, rows), strict=True)]

        if not paths:
            raise DataError("the data set is too small: one of its splits has no photos")
        labels = (points if points is None else points.tolist() for points in marked)
        key = digest(files_key(paths), detector_key(), WIDE, *labels)
        self._crops, matrices = cached_rows("frames", key, len(paths), compute)
        self.rows = np.flatnonzero(~np.isnan(matrices[:, 0, 0]))
        self.matrices = np.asarray(matrices[self.rows])
        if not len(self.rows):
            raise DataError(f"{paths[0].parent}: none of a split's labelled faces was detected")

    def __len__(self) -> int:
        return len(self.rows)

    def wide(self, places: np.ndarray) -> np.ndarray:
        """Return frames with a margin for augmentation, by their places in `rows`."""
        return np.asarray(self._crops[self.rows[places]])

    def central(self) -> np.ndarray:
        """Return all frames as inference cuts them, in which a point lies (WIDE - FRAME) / 2 further up and left."""
        return np.asarray(self._crops[self.rows][CENTRE])
