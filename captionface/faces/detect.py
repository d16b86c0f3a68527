"""Find faces of any size with YuNet, which by itself sees only those of about 16 to 300 pixels."""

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
GLANCE_PIXELS = 1_600_000  # a larger photo is first looked at within this size
HINT = 0.08  # the score at which a candidate in a reduced photo gets a closer look
CLEAR = 20  # a glance that shows a smaller face may well have missed others
PYRAMID_STEP = 4
SMALLEST, LARGEST = 40, 256  # faces outside these sizes are left to the next finer or coarser level, if there is one
CLOSE_UP_SIDE = 128
CLOSE_UP_FACE = 72  # the size that a small face is enlarged to, for its landmarks


@dataclass(frozen=True)
class Detection:
    box: np.ndarray  # x1, y1, x2, y2
    landmarks: np.ndarray  # [5, 2]: eyes, nose tip, mouth corners; the image's left first
    score: float

    def scaled(self, factor: float) -> Detection:
        return Detection(self.box * factor, self.landmarks * factor, self.score)


def _build() -> nn.Module:
    from captionface.faces.yunet import YuNet

    return YuNet.pretrained()


NETWORK = graphs.Network("yunet", _build, (YUNET, *graphs.sources("captionface.faces")))


class Detector:
    def __init__(self, device: str = "cpu") -> None:
        self._graph = graphs.load(NETWORK, device)

    def detect(self, image: np.ndarray) -> list[Detection]:
        """Every face in an RGB image. The main one, large and central, comes first."""
        return self.glance(image) or self.search(image)

    def glance(self, image: np.ndarray) -> list[Detection]:
        """A large photo's faces, from a small copy. Empty if that shows none, or one so small that others may be."""
        if image.shape[0] * image.shape[1] <= GLANCE_PIXELS:
            return []
        scale = view_scale(*image.shape[:2])
        view = image if scale == 1 else _resized(image, scale)
        rows = self._faces(view, 0.5)
        return [] if (_sides(rows) / 2 < CLEAR).any() else [face.scaled(1 / scale) for face in _ranked(rows, view)]

    def search(self, image: np.ndarray) -> list[Detection]:
        """As `detect`, but at twice the scale of a glance, or else at the photo's own."""
        return _ranked(self._faces(image, view_scale(*image.shape[:2])), image)

    def _faces(self, image: np.ndarray, scale: float) -> np.ndarray:
        """Where the image has more detail than this scale shows, a mere hint of a small face gets a closer look."""
        rows = self._candidates(image, scale, HINT if scale < 1 else MIN_SCORE)
        for row in rows:
            if _sides(row) * scale < SMALLEST and (closer := self._up_close(image, row)) is not None:
                taken = slice(0 if scale < 1 else 5, None)  # with no more detail, only the landmarks are better
                row[taken] = closer[taken]
        return _suppress(rows[rows[:, 0] >= MIN_SCORE])

    def _up_close(self, image: np.ndarray, row: np.ndarray) -> np.ndarray | None:
        """Look at a small face again, enlarged. At its own size its landmarks are too rough to align it by."""
        zoom = CLOSE_UP_FACE / _sides(row)
        shift = CLOSE_UP_SIDE / 2 - zoom * (row[1:3] + row[3:5] - 1) / 2
        matrix = np.column_stack([zoom * np.eye(2), shift])
        found = self._level(cv2.warpAffine(image, matrix, (CLOSE_UP_SIDE,) * 2, flags=cv2.INTER_CUBIC), 1)
        same = found[abs(found[:, 1:3] + found[:, 3:5] - CLOSE_UP_SIDE).max(axis=1) < CLOSE_UP_FACE / 2]
        if not len(same):
            return None
        return np.append(same[:, 0].max(), (same[:, 1:].mean(axis=0).reshape(7, 2) - shift) / zoom)

    def _candidates(self, image: np.ndarray, finest: float, least: float) -> np.ndarray:
        """From a pyramid of scales. The finest one's small faces need only the score `least`."""
        height, width = image.shape[:2]
        scales = [finest]
        while min(height, width) * scales[-1] > LARGEST:
            scales.append(scales[-1] / PYRAMID_STEP)
        found = []
        for scale in scales:
            rows = self._level(image, scale, least=least if scale == finest else MIN_SCORE)
            side = _sides(rows) * scale
            large_enough = np.where(side >= SMALLEST, rows[:, 0] >= MIN_SCORE, scale == finest)
            found.append(rows[large_enough & ((side <= LARGEST) | (scale == scales[-1]))])
        rows = _suppress(np.concatenate(found))
        # Without a margin around it, a face that fills the frame is missed or gets poor landmarks.
        sure = rows[rows[:, 0] >= MIN_SCORE]
        if not len(sure) or (sure[:, 3:5] - sure[:, 1:3] > 0.8 * np.array([width, height])).any():
            close_up = self._level(image, CLOSE_UP_SIDE / max(height, width), margin=CLOSE_UP_SIDE // 2)
            rows = _suppress(np.concatenate([rows, close_up]))
        return rows

    def _level(self, image: np.ndarray, scale: float, margin: int = 0, least: float = MIN_SCORE) -> np.ndarray:
        """Candidates at one scale, as rows of score, box and landmarks in the image's own coordinates."""
        size = np.array(image.shape[1::-1])
        image = image if scale == 1 else _resized(image, scale)
        scaled = np.array(image.shape[1::-1])
        right, bottom = margin + -(scaled + 2 * margin) % 32
        padded = cv2.copyMakeBorder(image, margin, bottom, margin, right, cv2.BORDER_CONSTANT)
        rows = []
        for stride, grid in zip((8, 16, 32), self._graph(padded[None]), strict=True):
            y, x = np.nonzero(grid[..., 0] >= least)
            cells = grid[y, x]
            centre, half = cells[:, 1:3], np.exp(cells[:, 3:5]) / 2
            offsets = np.hstack([centre - half, centre + half, cells[:, 5:]]).reshape(-1, 7, 2)
            points = ((offsets + np.stack([x, y], axis=1)[:, None]) * stride - margin) * size / scaled
            rows.append(np.hstack([cells[:, :1], points.reshape(-1, 14)]))
        return np.concatenate(rows)


def view_scale(*sides: int) -> float:
    """The power of a half at which a photo is searched, and beyond which a glance has no use for its detail."""
    scale = 1.0
    while sides[0] * sides[1] * scale**2 > 4 * GLANCE_PIXELS:
        scale /= 2
    return scale


def _resized(image: np.ndarray, scale: float) -> np.ndarray:
    width, height = np.maximum(1, np.round(np.array(image.shape[1::-1]) * scale).astype(int))
    return cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def _sides(rows: np.ndarray) -> np.ndarray:
    return (rows[..., 3:5] - rows[..., 1:3]).max(axis=-1)


def _ranked(rows: np.ndarray, image: np.ndarray) -> list[Detection]:
    size = np.array(image.shape[1::-1])
    boxes = rows[:, 1:5].clip(0, np.tile(size, 2))
    off_centre = np.linalg.norm((boxes[:, :2] + boxes[:, 2:]) / (2 * size) - 0.5, axis=1)
    prominence = np.sqrt((boxes[:, 2:] - boxes[:, :2]).prod(axis=1)) * np.exp(-8 * off_centre**2)
    return [Detection(boxes[i], rows[i, 5:].reshape(5, 2), float(rows[i, 0])) for i in np.argsort(-prominence)]


def _suppress(rows: np.ndarray) -> np.ndarray:
    boxes = np.hstack([rows[:, 1:3], rows[:, 3:5] - rows[:, 1:3]])
    return rows[np.array(cv2.dnn.NMSBoxes(boxes.tolist(), rows[:, 0].tolist(), 0.0, 0.3), int)]
