"""Geometry of face boxes, each x1, y1, x2, y2 along the last axis."""

import numpy as np


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union [n, m] of each of the boxes [n, 4] with each of the boxes [m, 4]."""
    a, b = first[:, None], second[None]
    shared = (np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])).clip(0).prod(axis=-1)
    return shared / np.maximum(1e-9, extents(a).prod(axis=-1) + extents(b).prod(axis=-1) - shared)


def extents(boxes: np.ndarray) -> np.ndarray:
    """Widths and heights [..., 2]."""
    return boxes[..., 2:] - boxes[..., :2]


def sides(boxes: np.ndarray) -> np.ndarray:
    """The longer side of each box, which is what a face's size means."""
    return extents(boxes).max(axis=-1)


def centres(boxes: np.ndarray) -> np.ndarray:
    """Centres [..., 2]."""
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def moved_boxes(boxes: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Move boxes [n, 4] by one 2×3 matrix, or by one each.

    A face is about an ellipse, so the result bounds the moved ellipse. Bounding the corners would grow with each turn.
    """
    linear = matrices[..., :2]
    centre = (linear * centres(boxes)[:, None]).sum(axis=-1) + matrices[..., 2]
    half = np.sqrt(((linear * extents(boxes)[:, None] / 2) ** 2).sum(axis=-1))
    return np.hstack([centre - half, centre + half])
