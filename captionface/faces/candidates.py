"""Candidate faces, as rows of 15 numbers: a logit, a box and five landmarks, in a photo's coordinates."""

from __future__ import annotations

from collections.abc import Sequence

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
    cells, places = [], []
    for stride, grid in zip(STRIDES, grids, strict=True):
        y, x = np.nonzero(grid[LOGIT] >= least)
        cells.append(grid[y, x])
        places.append(np.column_stack([x, y, np.full(len(x), stride)]))
    rows, place = decoded(np.concatenate(cells)), np.concatenate(places)
    rows[:, 1:] = (rows[:, 1:] + np.tile(place[:, :2], 7)) * place[:, 2:]
    return rows


def suppressed(rows: np.ndarray, overlap: float = 0.3) -> np.ndarray:
    """Non-maximum suppression: the rows, best first, less those that overlap a better one by more than this."""
    if len(rows) < 2:
        return rows
    boxes = np.hstack([rows[:, 1:3], extents(rows[BOX])]).tolist()
    return rows[np.array(cv2.dnn.NMSBoxes(boxes, (rows[LOGIT] - rows[LOGIT].min() + 1).tolist(), 0.0, overlap), int)]
