"""Things that people wear on their faces, drawn at random in the coordinates of an aligned crop."""

from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from captionface.faces.align import SIZE

CANVAS = SIZE + 16  # a mask reaches under the chin, which is below an aligned crop
MASK_COLOURS = np.array([(150, 190, 220), (225, 228, 232), (22, 22, 26), (30, 40, 80), (130, 185, 185)])
LENS_COLOURS = np.array([(12, 12, 14), (45, 28, 20), (22, 34, 30), (30, 34, 52)])


def face_mask(rng: Generator) -> np.ndarray:
    """A surgical or cloth mask with straps, folds and perhaps a print, as float32 RGBA with an alpha of 0 to 1."""
    bridge = rng.uniform(53, 64) if rng.random() < 0.88 else rng.uniform(72, 80)  # some leave the nose out
    cheek, middle = max(bridge + 2, rng.uniform(62, 73)), rng.normal(56, 2.5)
    left, right = rng.uniform(9, 23), rng.uniform(89, 103)
    top = [(left, cheek), (middle - 15, (bridge + cheek) / 2), (middle - 4, bridge), (middle + 4, bridge)]
    top += [(middle + 15, (bridge + cheek) / 2), (right, cheek)]
    outline = np.array([*top, (right - 3, 96), (middle + 22, 121), (middle - 22, 121), (left + 3, 96)])
    alpha = np.zeros((CANVAS, CANVAS), np.uint8)
    cv2.fillPoly(alpha, [(outline + rng.normal(0, 1, outline.shape)).round().astype(np.int32)], 255, cv2.LINE_AA)
    for start, end in ((left, left - 12), (right, right + 12)):
        cv2.line(alpha, (int(start), int(cheek)), (int(end), int(cheek - rng.uniform(5, 14))), 255, 1, cv2.LINE_AA)
    colour = rng.choice(MASK_COLOURS) + rng.normal(0, 10, 3) if rng.random() < 0.75 else rng.uniform(0, 255, 3)
    cloth = np.empty((CANVAS, CANVAS, 3), np.float32)
    cloth[:] = colour
    if rng.random() < 0.25:
        cloth[_field(rng, rng.integers(3, 30, 2), 1) > rng.uniform(1, 2.2)] = rng.uniform(0, 255, 3)
    bulge = 1 - rng.uniform(0.05, 0.45) * ((np.arange(CANVAS, dtype=np.float32) - rng.normal(middle, 10)) / 50) ** 2
    shade = bulge * _field(rng, [rng.integers(6, 26), 3], rng.uniform(0.02, 0.1)) * _field(rng, [3, 4], 0.08)
    return _layer(cloth * shade[..., None] + 6 * shade[..., None], alpha)


def sunglasses(rng: Generator) -> np.ndarray:
    """Dark, tinted or mirrored lenses in a frame, as `face_mask` returns a mask."""
    half_width, half_height, squareness = rng.uniform(15, 20), rng.uniform(10.5, 18), rng.uniform(0.5, 1)
    turn = np.linspace(0, 2 * np.pi, 24, endpoint=False)
    x, y = (np.sign(wave) * abs(wave) ** squareness for wave in (np.cos(turn), np.sin(turn)))
    y = y * np.where(y < 0, rng.uniform(0.65, 1), 1 + rng.uniform(-0.1, 0.25) * x)  # a flat top, a drooping outer side
    middle, level, rim = rng.normal(56, 1.5), rng.normal(53.5, 1.5), int(rng.integers(1, 4))
    lenses, frame = np.zeros((2, CANVAS, CANVAS), np.uint8)
    for side in (-1, 1):
        points = np.column_stack([middle + side * (half_width * (1 + x) + 3), level + half_height * y])
        cv2.fillPoly(lenses, [outline := points.round().astype(np.int32)], 255, cv2.LINE_AA)
        cv2.polylines(frame, [outline], True, 255, rim, cv2.LINE_AA)
        hinge = int(middle + side * (2 * half_width + 3)), int(level - 4)
        cv2.line(frame, hinge, (hinge[0] + side * 10, hinge[1] - int(rng.integers(3))), 255, rim + 1, cv2.LINE_AA)
    cv2.line(frame, (int(middle - 5), int(level - 4)), (int(middle + 5), int(level - 4)), 255, rim, cv2.LINE_AA)
    tint = rng.choice(LENS_COLOURS) * rng.uniform(0.5, 1.6) if rng.random() < 0.85 else rng.uniform(20, 190, 3)
    reflections = (_field(rng, rng.integers(6, 24, 2), 1) - 1.4).clip(0) * rng.choice([8, 35, 90])
    glass = tint.astype(np.float32) + reflections[..., None]
    metal = np.float32(rng.uniform(5, 40) if rng.random() < 0.7 else rng.uniform(60, 230) * rng.uniform(0.75, 1, 3))
    opacity = 1.0 if rng.random() < 0.55 else rng.uniform(0.65, 1)
    colours = glass + (metal - glass) * (frame[..., None] / np.float32(255))
    return _layer(colours, np.maximum(frame, (lenses * opacity).astype(np.uint8)))


WORN = {"mask": face_mask, "sunglasses": sunglasses}


def wearing(image: np.ndarray, layer: np.ndarray, matrix: np.ndarray | None = None) -> np.ndarray:
    """Lay a mask or sunglasses over a face, about as brightly lit as the picture.

    Args:
        image: uint8 RGB.
        layer: What `face_mask` or `sunglasses` returned.
        matrix: From an aligned crop to the image, 2×3. None if the image is an aligned crop.

    Returns:
        A changed copy of the image.
    """
    layer = layer[:SIZE, :SIZE] if matrix is None else cv2.warpAffine(layer, matrix, image.shape[1::-1])
    light = min(1.05, 0.3 + float(image[::4, ::4].mean()) / 170)
    alpha = np.ascontiguousarray(layer[..., 3])
    return cv2.blendLinear(cv2.convertScaleAbs(layer[..., :3], alpha=light), image, alpha, 1 - alpha)


def _field(rng: Generator, cells: Any, spread: float) -> np.ndarray:
    """Smooth noise around 1 over the canvas, from these many rows and columns of values."""
    coarse = rng.normal(1, spread, cells).astype(np.float32)
    return cv2.resize(coarse, (CANVAS, CANVAS), interpolation=cv2.INTER_CUBIC)


def _layer(colours: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    return np.dstack([colours.clip(0, 255), cv2.GaussianBlur(alpha, (0, 0), 0.6) / np.float32(255)]).astype(np.float32)
