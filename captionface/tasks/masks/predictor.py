"""Whether a face wears a mask, of what type, and where."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2

from captionface.faces.boxes import moved_boxes
from captionface.faces.finder import Box, Face, frames_of
from captionface.runtime import checkpoint, graphs
from captionface.tasks.base import Columns, Request, TaskAnalyzer

WORN = 0.5  # the chance above which a face is said to wear a mask


@dataclass(frozen=True)
class Mask:
    type: str
    box: Box
    probability: float  # that a mask is worn at all


class MaskFinder:
    def __init__(self, path: Path, device: str = "cpu") -> None:
        self.types: list[str] = checkpoint.read_settings(path, "masks")["types"]
        self._graph = graphs.load_trained("captionface.tasks.masks.network:MaskNetwork", path, device)

    def candidates(self, faces: Sequence[Face]) -> list[Mask]:
        """For each face, the mask that it wears if it wears one."""
        masks = []
        for probabilities, corners, face in zip(*self._graph(frames_of(faces)[0]), faces, strict=True):
            (placed,) = moved_boxes(corners.reshape(1, 4), cv2.invertAffineTransform(face.frame_matrix))
            box = tuple(placed.clip(0, face.photo_size * 2).round(1).tolist())
            masks.append(Mask(self.types[probabilities[1:].argmax()], box, round(1 - float(probabilities[0]), 4)))
        return masks


class MaskAnalyzer(TaskAnalyzer):
    """The part "mask"."""

    needs_frame = True

    @cached_property
    def finder(self) -> MaskFinder:
        return MaskFinder(self.front_end.weights_file("masks"), self.front_end.device)

    def columns(self, request: Request) -> Columns:
        return {"mask": [mask if mask.probability > WORN else None for mask in self.finder.candidates(request.faces)]}
