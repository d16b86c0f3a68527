"""Five-point alignment to the 112×112 template that the encoders were trained on."""

from __future__ import annotations

import cv2
import numpy as np

SIZE = 112
TEMPLATE = np.array(
    [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]
)


def similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The least-squares rotation, scale and shift from one set of points to another, as a 2×3 matrix."""
    z, w = (points[:, 0] + 1j * points[:, 1] for points in (source, target))
    turn = np.vdot(z - z.mean(), w - w.mean()) / np.vdot(z - z.mean(), z - z.mean())
    shift = w.mean() - turn * z.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def align(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The face's uint8 RGB crop [112, 112, 3]."""
    matrix = similarity(landmarks, TEMPLATE)
    # A warp only interpolates. A large face is cut out larger and then averaged down, or its fine detail would alias.
    factor = max(1, round(1 / np.hypot(*matrix[0, :2])))
    matrix = matrix * factor + [0, 0, (factor - 1) / 2]
    crop = cv2.warpAffine(image, matrix, (SIZE * factor, SIZE * factor))
    return crop if factor == 1 else cv2.resize(crop, (SIZE, SIZE), interpolation=cv2.INTER_AREA)
