"""The errors that our own detector makes on poor faces, measured so that the encoder can be trained under them."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from captionface.datasets.cache.arrays import cached_rows, detector_key, files_key
from captionface.faces import degrade, occluders
from captionface.faces.align import SIZE, TEMPLATE, similarity
from captionface.faces.detect import Detector
from captionface.faces.frame import moved
from captionface.io.files import digest
from captionface.io.images import load_image
from captionface.runtime.threads import in_order

SIDES = (12, 16, 22, 32, 56)  # that the aligned crop has in the shrunk photo
CONDITIONS: tuple[int | str, ...] = (*SIDES, *occluders.WORN)
LOST = 12  # pixels; a detection that is further off on average is another face, or none


class DetectorErrors:
    """A `degrade.Misalignment` that draws from the errors on these photos, each shrunk or covered before detection."""

    def __init__(self, paths: Sequence[Path]) -> None:
        def compute(rows: range) -> list[np.ndarray]:
            detector = Detector()
            return [np.stack(list(in_order(lambda row: _errors(detector, paths[row], row), rows)))]

        key = digest(files_key(paths), detector_key())
        (matrices,) = cached_rows("misalignment", key, len(paths), compute, len(paths))
        found = (np.array(own[~np.isnan(own[:, 0, 0])]) for own in matrices.transpose(1, 0, 2, 3))
        self._matrices = dict(zip(CONDITIONS, found, strict=True))

    def __call__(self, kind: str, side: int, rng: np.random.Generator) -> np.ndarray:
        side = min(side, 22) if kind in ("blur", "turbulence") else side
        matrices = self._matrices[kind if kind in occluders.WORN else min(SIDES, key=lambda s: abs(np.log(s / side)))]
        return matrices[rng.integers(len(matrices))] if len(matrices) else np.eye(2, 3)


def poor_photo(image: np.ndarray, landmarks: np.ndarray, condition: int | str, seed: int) -> tuple[np.ndarray, float]:
    """Degrade a whole photo, and save it as a JPEG.

    Args:
        image: uint8 RGB.
        landmarks: Its face's [5, 2].
        condition: One of CONDITIONS.
        seed: For what the face wears.

    Returns:
        The photo, and how many times as large as before it is.
    """
    to_photo, rng = similarity(TEMPLATE, landmarks), np.random.default_rng(seed)
    if isinstance(condition, str):
        return degrade.jpeg(occluders.wearing(image, occluders.WORN[condition](rng), to_photo), 90), 1.0
    scale = max(2 / min(image.shape[:2]), min(1.0, condition / SIZE / float(np.hypot(*to_photo[0, :2]))))
    return degrade.jpeg(cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), 90), scale


def _errors(detector: Detector, path: Path, seed: int) -> np.ndarray:
    """For each condition, the matrix from the clean photo's aligned crop to the poor one's, or NaN."""
    image, matrices = load_image(path), np.full((len(CONDITIONS), 2, 3), np.nan)
    if not (clean := detector.detect(image)):
        return matrices
    to_crop = similarity(clean[0].landmarks, TEMPLATE)
    for matrix, condition in zip(matrices, CONDITIONS, strict=True):
        poor, scale = poor_photo(image, clean[0].landmarks, condition, seed)
        if found := detector.detect(poor):
            points = moved((found[0].landmarks + 0.5) / scale - 0.5, to_crop)
            if np.linalg.norm(moved(TEMPLATE, error := similarity(points, TEMPLATE)) - TEMPLATE, axis=1).mean() < LOST:
                matrix[:] = error
    return matrices
