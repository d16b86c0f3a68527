"""Find a face's keypoints."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from captionface.faces.finder import frames_of
from captionface.faces.frame import moved_back
from captionface.runtime import checkpoint, graphs
from captionface.tasks.base import Columns, Request, TaskAnalyzer

SchemeName = Literal["ibug", "imm", "nose"]


@dataclass(frozen=True)
class Scheme:
    """How a data set numbers its points, and which of them a network finds."""

    mirror: tuple[int, ...]  # for each point, the one that takes its place in the mirror image
    eye_corners: tuple[int, int]  # the outer ones, whose distance is the unit of error
    found: slice


def _mirror(count: int, *runs: tuple[int, int, int, int]) -> tuple[int, ...]:
    """Each run is two first points, how many follow, and whether the second's go up (1) or down (-1)."""
    order = list(range(count))
    for a, b, length, step in runs:
        for i in range(length):
            order[a + i], order[b + step * i] = b + step * i, a + i
    return tuple(order)


_JAW_BROWS_NOSE_EYES = (0, 16, 8, -1), (17, 26, 5, -1), (31, 35, 2, -1), (36, 45, 4, -1), (40, 47, 2, -1)
_LIPS = (48, 54, 3, -1), (55, 59, 2, -1), (60, 64, 2, -1), (65, 67, 1, -1)
_IMM = _mirror(58, (0, 12, 6, -1), (13, 21, 8, 1), (29, 34, 5, 1), (39, 43, 2, -1), (44, 46, 1, -1), (47, 57, 5, -1))
SCHEMES: dict[SchemeName, Scheme] = {
    "ibug": Scheme(_mirror(68, *_JAW_BROWS_NOSE_EYES, *_LIPS), (36, 45), slice(68)),
    "imm": Scheme(_IMM, (13, 21), slice(58)),
    "nose": Scheme(_IMM, (13, 21), slice(52, 53)),
}


def point_errors(found: np.ndarray, truth: np.ndarray, scheme: Scheme) -> np.ndarray:
    """Each face's mean distance between found and true points, over that between its outer eye corners."""
    unit = np.linalg.norm(truth[:, scheme.eye_corners[0]] - truth[:, scheme.eye_corners[1]], axis=1)
    return np.linalg.norm(found - truth[:, scheme.found], axis=2).mean(axis=1) / unit


class KeypointFinder:
    def __init__(self, path: Path, device: str = "cpu") -> None:
        self.scheme = SCHEMES[checkpoint.read_settings(path, "keypoints")["shape"]["scheme"]]
        self._graph = graphs.load_trained("captionface.tasks.keypoints.network:KeypointNetwork", path, device)

    def find(self, frames: np.ndarray, matrices: np.ndarray) -> np.ndarray:
        """Frames, and the matrices that cut them -> points [faces, points, 2] in the photos."""
        return np.stack(list(map(moved_back, self._graph(frames)[0], matrices)))


class KeypointAnalyzer(TaskAnalyzer):
    """The part "keypoints"."""

    needs_frame = True

    @cached_property
    def finder(self) -> KeypointFinder:
        return KeypointFinder(self.front_end.weights_file("keypoints"), self.front_end.device)

    def columns(self, request: Request) -> Columns:
        points = self.finder.find(*frames_of(request.faces)).round(1)
        return {"keypoints": [list(map(tuple, face)) for face in points.tolist()]}
