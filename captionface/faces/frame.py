"""An upright square around a detected face, for the models whose answers are places in the photo."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from captionface.faces.align import warp

FRAME = 128
MARGIN = 1.45  # the frame's side over the longer side of the face's box
ALIGNED_BOX = (15.0, 10.0, 97.0, 120.0)  # about where the detector puts the box of an aligned crop


def frame_matrix(box: Sequence[float] | np.ndarray, size: int = FRAME) -> np.ndarray:
    """From the photo to the frame, as a 2×3 matrix. A larger `size` shows more, at the same scale."""
    low, high = np.reshape(box, (2, 2))
    scale = FRAME / (MARGIN * max(1.0, *(high - low)))
    return np.column_stack([scale * np.eye(2), (size - 1) / 2 - scale * (low + high) / 2])


def framed(image: np.ndarray, matrix: np.ndarray, size: int = FRAME) -> np.ndarray:
    return warp(image, matrix, (size, size), cv2.BORDER_REPLICATE)


def moved(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return points @ matrix[:, :2].T + matrix[:, 2]


def moved_back(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return moved(points, cv2.invertAffineTransform(matrix))
