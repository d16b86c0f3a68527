"""Keep re-encoded copies of a face from crossing the splits of a data set that does not say who is who."""

from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from captionface.datasets.cache.arrays import fitted_photos
from captionface.datasets.splits import Identified, Splits

THUMBNAIL = (24, 24)
ALIKE = 0.8  # the correlation above which two photos count as copies; a few lookalikes pass it too, which does no harm


def without_leaks[Item: Identified](splits: Splits[Item], path_of: Callable[[Item], Path]) -> Splits[Item]:
    """Drop each photo of which a later split holds a copy, whatever its size and compression.

    Args:
        splits: Photos that are cropped to the face. The test split stays whole.
        path_of: Gives an item's photo.

    Returns:
        The splits: validation without copies of test photos, and train without copies of either.

    Raises:
        ImageError: A photo cannot be read.
    """
    kept, later = dict(splits), np.zeros((0, np.prod(THUMBNAIL)), np.float32)
    for split in ("test", "validation", "train"):
        if items := splits[split]:
            own = _details([path_of(item) for item in items])
            parts = np.array_split(own, len(own) // 512 + 1)
            copied = np.concatenate([(part @ later.T > ALIKE).any(axis=1) for part in parts])
            kept[split] = [item for item, is_copy in zip(items, copied, strict=True) if not is_copy]
            later = np.concatenate([later, own])
    return kept


def _details(paths: list[Path]) -> np.ndarray:
    """Return grey thumbnails as unit vectors, less their smooth part, in which all aligned faces are alike."""
    grey = fitted_photos(paths, THUMBNAIL).mean(axis=3, dtype=np.float32)
    details = np.stack([(image - cv2.GaussianBlur(image, (0, 0), 2)).ravel() for image in grey])
    return details / (np.linalg.norm(details, axis=1, keepdims=True) + 1)
