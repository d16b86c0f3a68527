"""An upright square around a detected face, for the models whose answers are places in the photo."""

from collections.abc import Sequence

import cv2
import numpy as np

from captionface.faces.align import roll, warp

FRAME = 128
MARGIN = 1.45  # the frame's side over the longer side of the face's box
MOST_ROLL = np.radians(25)  # which the models that read frames were trained to cope with
ALIGNED_BOX = (15.0, 10.0, 97.0, 120.0)  # about where the detector puts the box of an aligned crop


def frame_matrix(
    box: Sequence[float] | np.ndarray, size: int = FRAME, landmarks: np.ndarray | None = None
) -> np.ndarray:
    """Return the 2×3 matrix from a photo to a face's frame.

    Args:
        box: The face's box.
        size: The frame's side. A larger one shows more, at the same scale.
        landmarks: The face's. If they lean by more than MOST_ROLL, the frame is turned with them.
    """
    low, high = np.reshape(box, (2, 2))
    angle = 0.0 if landmarks is None or abs(angle := float(roll(landmarks))) <= MOST_ROLL else angle
    linear = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    linear *= FRAME / (MARGIN * max(1.0, *(high - low)))
    return np.column_stack([linear, (size - 1) / 2 - linear @ (low + high) / 2])


def framed(image: np.ndarray, matrix: np.ndarray, size: int = FRAME) -> np.ndarray:
    """Cut the frame [size, size, 3] of a `frame_matrix` out of an RGB image."""
    return warp(image, matrix, (size, size), cv2.BORDER_REPLICATE)


def moved(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Apply a 2×3 matrix to points [..., 2]."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def moved_back(points: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Apply the inverse of a 2×3 matrix to points [..., 2]."""
    return moved(points, cv2.invertAffineTransform(matrix))
