"""Find a face's keypoints."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from captionface.faces.finder import Face, frames_of
from captionface.faces.frame import moved_back
from captionface.frontend import FrontEnd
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
    """Return each face's normalised mean error: the mean distance to the labels over the inter-ocular distance."""
    unit = np.linalg.norm(truth[:, scheme.eye_corners[0]] - truth[:, scheme.eye_corners[1]], axis=1)
    return np.linalg.norm(found - truth[:, scheme.found], axis=2).mean(axis=1) / unit


class KeypointAnalyzer(TaskAnalyzer):
    """The part "keypoints".

    Args:
        front_end: Names the device and the weights.
        path: Other weights than the front end's.

    Raises:
        WeightsError: The weights are missing or damaged.
    """

    needs_frame = True

    def __init__(self, front_end: FrontEnd, path: Path | None = None) -> None:
        path = path or front_end.weights_file("keypoints")
        self.scheme = SCHEMES[checkpoint.read_settings(path, "keypoints")["shape"]["scheme"]]
        self._graph = graphs.load_trained("captionface.tasks.keypoints.network:KeypointNetwork", path, front_end.device)

    def find(self, faces: Sequence[Face]) -> np.ndarray:
        """Return the points [faces, points, 2] of framed faces, in their photos' pixels."""
        frames, matrices = frames_of(faces)
        return np.stack(list(map(moved_back, self._graph(frames)[0], matrices, strict=True)))

    def columns(self, request: Request) -> Columns:
        return {"keypoints": [list(map(tuple, face)) for face in self.find(request.faces).round(1).tolist()]}
