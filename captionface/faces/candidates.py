"""Candidate faces, as rows of 15 numbers: a logit, a box and five landmarks, in a photo's coordinates."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from captionface.faces.boxes import extents

STRIDES = (8, 16, 32)
LOGIT, BOX, LANDMARKS = np.s_[..., 0], np.s_[..., 1:5], np.s_[..., 5:]


def decoded(outputs: np.ndarray) -> np.ndarray:
    """Either stage's outputs [n, 15], with each box's centre and log size turned into its corners."""
    centre, half = outputs[:, 1:3], np.exp(outputs[:, 3:5].clip(max=8)) / 2
    return np.hstack([outputs[:, :1], centre - half, centre + half, outputs[:, 5:]])


def from_grids(grids: Sequence[np.ndarray], least: float) -> np.ndarray:
    """The cells of YuNet's grids [rows, columns, 15] whose logit is `least` or more."""
    cells = np.concatenate([grid.reshape(-1, 15) for grid in grids])
    chosen = np.flatnonzero(cells[LOGIT] >= least)
    rows, place = decoded(cells[chosen]), _places(*grids[0].shape[:2])[chosen]
    rows[:, 1:] = (rows[:, 1:] + place[:, [0, 1] * 7]) * place[:, 2:]
    return rows


@lru_cache(8)
def _places(rows: int, columns: int) -> np.ndarray:
    """The column, row and stride of each cell of all grids, if the finest has this many rows and columns."""
    parts = []
    for stride in STRIDES:
        y, x = np.indices((rows * STRIDES[0] // stride, columns * STRIDES[0] // stride), np.int16).reshape(2, -1)
        parts.append(np.column_stack([x, y, np.full_like(x, stride)]))
    return np.concatenate(parts)


def suppressed(rows: np.ndarray, overlap: float = 0.3) -> np.ndarray:
    """Non-maximum suppression: the rows, best first, less those that overlap a better one by more than this."""
    if len(rows) < 2:
        return rows
    boxes = np.hstack([rows[:, 1:3], extents(rows[BOX])]).tolist()
    return rows[np.array(cv2.dnn.NMSBoxes(boxes, (rows[LOGIT] - rows[LOGIT].min() + 1).tolist(), 0.0, overlap), int)]
