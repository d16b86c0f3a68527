"""Aligned crops that are no photograph of a face, from which the screen learns what to refuse."""

import cv2
import numpy as np
from numpy.random import Generator

from captionface.faces import degrade
from captionface.faces.align import SIZE, TEMPLATE


def non_face(face: np.ndarray, rng: Generator) -> np.ndarray:
    """Noise, a blank, a cartoon, or a scrambled or turned copy of this aligned face. Takes and returns uint8 RGB."""
    kind = rng.choice(["noise", "blank", "cartoon", "scrambled", "turned"], p=[0.2, 0.15, 0.4, 0.1, 0.15])
    if kind == "noise":
        side, channels = round(SIZE ** rng.uniform(0.3, 1)) if rng.random() < 0.6 else SIZE, rng.choice([1, 3])
        values = rng.normal(rng.uniform(40, 200), rng.uniform(10, 100), (side, side, channels)) * np.ones(3)
        image = cv2.resize(values.clip(0, 255).astype(np.uint8), (SIZE, SIZE), interpolation=int(rng.integers(3)))
    elif kind == "blank":
        colour = rng.uniform(0, 8) * np.ones(3) if rng.random() < 0.6 else rng.uniform(0, 255, 3)
        image = degrade.sensor_noise(np.full_like(face, colour), rng.uniform(0, 6), rng)
    elif kind == "cartoon":
        image = degrade.jitter(cartoon(rng), rng, 2)
    elif kind == "scrambled":
        tiles = rng.permutation(face.reshape(7, 16, 7, 16, 3).swapaxes(1, 2).reshape(49, 16, 16, 3))
        image = tiles.reshape(7, 7, 16, 16, 3).swapaxes(1, 2).reshape(face.shape)
    else:
        image = np.ascontiguousarray(np.rot90(face, int(rng.integers(1, 4))))
    if kind in ("cartoon", "noise") and rng.random() < 0.3:
        image = degrade.low_resolution(image, int(rng.integers(32, SIZE)))
    return degrade.jpeg(image, int(rng.integers(40, 96))) if rng.random() < 0.4 else image


def cartoon(rng: Generator) -> np.ndarray:
    """A face in flat colours and lines, from a smiley to a comic's, where an aligned face would be."""
    image = np.full((SIZE, SIZE, 3), rng.uniform(0, 255, 3) if rng.random() < 0.6 else 255, np.uint8)
    skin = np.array([(255, 215, 0), (245, 205, 170), (200, 145, 100), (125, 80, 55), (255, 255, 255)])[rng.integers(5)]
    skin, ink, hair = skin + rng.normal(0, 12, 3), rng.uniform(0, 50, 3), rng.uniform(0, 200) * rng.uniform(0.3, 1, 3)
    line, points = int(rng.integers(1, 4)), TEMPLATE + rng.normal(0, 1.5, 2)

    def oval(centre: np.ndarray, axes: np.ndarray, colour: np.ndarray, width: int = -1, arc: int = 360) -> None:
        place = tuple(centre.astype(int).tolist()), tuple(axes.astype(int).tolist())
        cv2.ellipse(image, *place, 0, 0, arc, colour.clip(0, 255).tolist(), width, cv2.LINE_AA)

    head, size = np.array([56, 62]), rng.uniform((40, 50), (58, 66))
    if has_hair := rng.random() < 0.7:
        oval(head - (0, rng.uniform(4, 20)), size + rng.uniform(3, 14), hair)
    oval(head, size, skin)
    if rng.random() < 0.7:
        oval(head, size, ink, line)
    if has_hair:
        oval(np.array([rng.normal(56, 10), 8]), rng.uniform((35, 8), (52, 28)), hair)
    eye, pupil, brow, whites = rng.uniform((6, 3), (13, 12)), rng.uniform(2, 7), rng.uniform(8, 18), rng.random() < 0.7
    for centre in points[:2]:
        if whites:
            oval(centre, eye, np.full(3, 255))
            oval(centre, eye, ink, 1)
        oval(centre, np.full(2, pupil), ink)
        if brow < 15:
            oval(centre - (0, brow), np.array([11, 2]), hair / 2, line + 1, -180)
    if rng.random() < 0.75:
        oval(points[2], rng.uniform(2, 8, 2), rng.choice([ink, 0.8 * skin]), int(rng.choice([-1, line])), 180)
    lips = rng.choice([ink, np.array([190, 50, 60]), np.full(3, 255)], p=[0.5, 0.4, 0.1])
    oval(points[3:].mean(axis=0) - (0, 3), rng.uniform((10, 1), (24, 13)), lips, int(rng.choice([-1, line + 1])), 180)
    return image
