"""Random changes to a training crop that leave its labels true."""

import cv2
import numpy as np


def vary_colours(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Other light, another camera: exposure, white balance, gamma, and now and then grey or soft."""
    gains = np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.04, 3))
    curves = 255 * gains * np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.15))
    image = cv2.LUT(image, curves.clip(0, 255).astype(np.uint8)[None])
    if rng.random() < 0.08:
        image = cv2.cvtColor(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    if rng.random() < 0.15:
        scale = rng.uniform(0.3, 0.8)
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        image = cv2.resize(small, image.shape[1::-1])
    return image


def reframe(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random large part of a photo that is not aligned, perhaps mirrored, at the photo's own size."""
    size = np.array(image.shape[:2])
    part = (size * rng.uniform(0.65, 1, 2)).astype(int)
    (top, left), (height, width) = rng.integers(0, size - part + 1), part
    return cv2.resize(image[top : top + height, left : left + width][:, :: rng.choice([1, -1])], image.shape[1::-1])


def random_framing(rng: np.random.Generator, wide: int, size: int, degrees: float) -> tuple[np.ndarray, bool]:
    """Draw a framing that a detector might have chosen.

    Args:
        rng: The source of all randomness.
        wide: The side of the cached frame.
        size: The side of the frame to cut from it.
        degrees: The standard deviation of the roll.

    Returns:
        The 2×3 matrix from the former to the latter, and whether it mirrors.
    """
    mirrored = bool(rng.random() < 0.5)
    stretch = np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.04, 2)) * (-1 if mirrored else 1, 1)
    linear = cv2.getRotationMatrix2D((0, 0), rng.normal(0, degrees), 1)[:, :2] * stretch
    shift = (size - 1) / 2 + rng.normal(0, 0.025 * size, 2) - linear @ np.full(2, (wide - 1) / 2)
    return np.column_stack([linear, shift]), mirrored


def cover_patch(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Occlude a random rectangle of a copy of the image with a patch from elsewhere in it."""
    size = np.array(image.shape[:2])
    part = (size * rng.uniform(0.1, 0.35, 2)).astype(int)
    target, source = (
        tuple(map(slice, start, start + part, strict=True)) for start in rng.integers(0, size - part, (2, 2))
    )
    image = image.copy()
    image[target] = image[source][::-1]
    return image
