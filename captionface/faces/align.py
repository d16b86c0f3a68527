"""Cut a face, or a part of it, out of a photo by its five landmarks."""

from collections.abc import Callable

import cv2
import numpy as np

Cut = Callable[[np.ndarray, np.ndarray], np.ndarray]  # an RGB image and landmarks [5, 2] -> a uint8 RGB crop

SIZE = 112
TEMPLATE = np.array(
    [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]
)
_UPRIGHT = (TEMPLATE - TEMPLATE.mean(axis=0)) @ (1, -1j)
INNER_TEMPLATE = (TEMPLATE - (14, 28)) * 4 / 3
EYES_SIZE, EYES_TEMPLATE = (96, 48), np.array([(25.0, 30.0), (71.0, 30.0)])
ABOVE_NOSE = 5  # rows between the nose tip and the lowest that a periocular crop shows


def similarity(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The least-squares rotation, scale and shift from one set of points to another, as a 2×3 matrix."""
    z, w = (points[:, 0] + 1j * points[:, 1] for points in (source, target))
    turn = np.vdot(z - z.mean(), w - w.mean()) / np.vdot(z - z.mean(), z - z.mean())
    shift = w.mean() - turn * z.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def roll(landmarks: np.ndarray) -> np.ndarray:
    """How far faces with these landmarks [..., 5, 2] are turned clockwise from upright, in radians."""
    return np.angle((landmarks[..., 0] + 1j * landmarks[..., 1]) @ _UPRIGHT)


def warp(
    image: np.ndarray,
    matrix: np.ndarray,
    size: tuple[int, int],
    border: int = cv2.BORDER_CONSTANT,
    most: float = np.inf,
) -> np.ndarray:
    """Apply an affine transform without aliasing.

    Args:
        image: uint8 RGB.
        matrix: From the image to the result, 2×3.
        size: The result's width and height.
        border: OpenCV's border mode.
        most: At most this many samples along each side are averaged into a pixel.

    Returns:
        The warped image.
    """
    # A warp only interpolates. A large face is cut out larger and then averaged down, or its fine detail would alias.
    factor = int(min(most, max(1, round(1 / np.hypot(*matrix[0, :2])))))
    matrix = matrix * factor + [0, 0, (factor - 1) / 2]
    crop = cv2.warpAffine(image, matrix, (size[0] * factor, size[1] * factor), borderMode=border)
    return crop if factor == 1 else cv2.resize(crop, size, interpolation=cv2.INTER_AREA)


def align(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """The face on the template that the encoders were trained on [112, 112, 3]."""
    return warp(image, similarity(landmarks, TEMPLATE), (SIZE, SIZE))


def inner_face(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """From the brows to the chin [112, 112, 3]. UTKFace shows no more, so a model trained on it must see no more."""
    return warp(image, similarity(landmarks, INNER_TEMPLATE), (SIZE, SIZE), cv2.BORDER_REPLICATE)


def periocular(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Both eyes and brows [48, 96, 3]. Where a raised head brings the nose tip near, the lowest rows are black."""
    matrix = similarity(landmarks[:2], EYES_TEMPLATE)
    crop = warp(image, matrix, EYES_SIZE, cv2.BORDER_REPLICATE)
    highest = (landmarks[2:] @ matrix[1, :2] + matrix[1, 2]).min()
    crop[max(0, int(highest) - ABOVE_NOSE) :] = 0
    return crop
