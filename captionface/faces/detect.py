"""Find faces of any size with YuNet, which by itself sees only those of about 10 to 300 pixels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np

from captionface.runtime import graphs
from captionface.runtime.weights import YUNET

if TYPE_CHECKING:
    from torch import nn

MIN_SCORE = 0.7
MAX_SEARCH_PIXELS = 8_000_000  # a larger photo is searched at this size
PYRAMID_STEP = 4
SMALLEST, LARGEST = 40, 256  # faces outside these sizes are left to the next finer or coarser level, if there is one
CLOSE_UP_SIDE = 128
CLOSE_UP_FACE = 72  # the size that a small face is enlarged to, for its landmarks


@dataclass(frozen=True)
class Detection:
    box: np.ndarray  # x1, y1, x2, y2
    landmarks: np.ndarray  # [5, 2]: eyes, nose tip, mouth corners; the image's left first
    score: float


def _build() -> nn.Module:
    from captionface.faces.yunet import YuNet

    return YuNet.pretrained()


NETWORK = graphs.Network("yunet", _build, (YUNET, *graphs.sources(__file__)))


class Detector:
    def __init__(self, device: str = "cpu") -> None:
        self._graph = graphs.load(NETWORK, device)

    def detect(self, image: np.ndarray) -> list[Detection]:
        """Every face in an RGB image. The main one, large and central, comes first."""
        height, width = image.shape[:2]
        rows = self._pyramid(image)
        # Without a margin around it, a face that fills the frame is missed or gets poor landmarks.
        if not len(rows) or (rows[:, 3:5] - rows[:, 1:3] > 0.8 * np.array([width, height])).any():
            close_up = self._level(image, CLOSE_UP_SIDE / max(height, width), margin=CLOSE_UP_SIDE // 2)
            rows = _suppress(np.concatenate([rows, close_up]))
        for small in np.flatnonzero((rows[:, 3:5] - rows[:, 1:3]).max(axis=1) * _search_scale(image) < SMALLEST):
            rows[small, 5:] = self._landmarks_up_close(image, rows[small])
        size = np.array([width, height])
        boxes = rows[:, 1:5].clip(0, np.tile(size, 2))
        off_centre = np.linalg.norm((boxes[:, :2] + boxes[:, 2:]) / (2 * size) - 0.5, axis=1)
        prominence = np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1)) * np.exp(-8 * off_centre**2)
        return [Detection(boxes[i], rows[i, 5:].reshape(5, 2), float(rows[i, 0])) for i in np.argsort(-prominence)]

    def _landmarks_up_close(self, image: np.ndarray, row: np.ndarray) -> np.ndarray:
        """Look at a small face again, enlarged. At its own size its landmarks are too rough to align it by."""
        zoom = CLOSE_UP_FACE / (row[3:5] - row[1:3]).max()
        shift = CLOSE_UP_SIDE / 2 - zoom * (row[1:3] + row[3:5] - 1) / 2
        matrix = np.column_stack([zoom * np.eye(2), shift])
        found = self._level(cv2.warpAffine(image, matrix, (CLOSE_UP_SIDE,) * 2, flags=cv2.INTER_CUBIC), 1)
        same = found[abs(found[:, 1:3] + found[:, 3:5] - CLOSE_UP_SIDE).max(axis=1) < CLOSE_UP_FACE / 2]
        return ((same[:, 5:].mean(axis=0).reshape(5, 2) - shift) / zoom).ravel() if len(same) else row[5:]

    def _pyramid(self, image: np.ndarray) -> np.ndarray:
        height, width = image.shape[:2]
        scales = [_search_scale(image)]
        while min(height, width) * scales[-1] > LARGEST:
            scales.append(scales[-1] / PYRAMID_STEP)
        found = []
        for scale in scales:
            rows = self._level(image, scale)
            side = (rows[:, 3:5] - rows[:, 1:3]).max(axis=1) * scale
            found.append(
                rows[((side >= SMALLEST) | (scale == scales[0])) & ((side <= LARGEST) | (scale == scales[-1]))]
            )
        return _suppress(np.concatenate(found))

    def _level(self, image: np.ndarray, scale: float, margin: int = 0) -> np.ndarray:
        """Candidates at one scale, as rows of score, box and landmarks in the image's own coordinates."""
        size = np.array(image.shape[1::-1])
        width, height = scaled = np.maximum(1, np.round(size * scale).astype(int))
        if scale != 1:
            image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
        right, bottom = margin + -(scaled + 2 * margin) % 32
        padded = cv2.copyMakeBorder(image, margin, bottom, margin, right, cv2.BORDER_CONSTANT)
        rows = []
        for stride, grid in zip((8, 16, 32), self._graph(padded[None]), strict=True):
            y, x = np.nonzero(grid[..., 0] >= MIN_SCORE)
            cells = grid[y, x]
            centre, half = cells[:, 1:3], np.exp(cells[:, 3:5]) / 2
            offsets = np.hstack([centre - half, centre + half, cells[:, 5:]]).reshape(-1, 7, 2)
            points = ((offsets + np.stack([x, y], axis=1)[:, None]) * stride - margin) * size / scaled
            rows.append(np.hstack([cells[:, :1], points.reshape(-1, 14)]))
        return np.concatenate(rows)


def _search_scale(image: np.ndarray) -> float:
    return min(1.0, (MAX_SEARCH_PIXELS / (image.shape[0] * image.shape[1])) ** 0.5)


def _suppress(rows: np.ndarray) -> np.ndarray:
    boxes = np.hstack([rows[:, 1:3], rows[:, 3:5] - rows[:, 1:3]])
    return rows[np.array(cv2.dnn.NMSBoxes(boxes.tolist(), rows[:, 0].tolist(), 0.0, 0.3), int)]
