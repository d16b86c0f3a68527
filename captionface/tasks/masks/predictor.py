"""Whether a face wears a mask, of what type, and where."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2

from captionface.faces.boxes import moved_boxes
from captionface.faces.finder import Box, Face, frames_of
from captionface.frontend import FrontEnd
from captionface.runtime import checkpoint, graphs
from captionface.tasks.base import Columns, Request, TaskAnalyzer

WORN = 0.5  # the probability above which a face is said to wear a mask


@dataclass(frozen=True)
class Mask:
    """A mask on a face.

    Attributes:
        type: One of the types that the network was trained on, such as "surgical".
        box: x1, y1, x2, y2 in the photo.
        probability: That a mask is worn at all.
    """

    type: str
    box: Box
    probability: float


class MaskAnalyzer(TaskAnalyzer):
    """The part "mask".

    Raises:
        WeightsError: The weights are missing or damaged.
    """

    needs_frame = True

    def __init__(self, front_end: FrontEnd) -> None:
        path = front_end.weights_file("masks")
        self.types: list[str] = checkpoint.read_settings(path, "masks")["types"]
        self._graph = graphs.load_trained("captionface.tasks.masks.network:MaskNetwork", path, front_end.device)

    def candidates(self, faces: Sequence[Face]) -> list[Mask]:
        """Return each face's likeliest mask, however unlikely it is that one is worn."""
        masks = []
        for probabilities, corners, face in zip(*self._graph(frames_of(faces)[0]), faces, strict=True):
            (placed,) = moved_boxes(corners.reshape(1, 4), cv2.invertAffineTransform(face.frame_matrix))
            box = tuple(placed.clip(0, face.photo_size * 2).round(1).tolist())
            masks.append(Mask(self.types[probabilities[1:].argmax()], box, round(1 - float(probabilities[0]), 4)))
        return masks

    def columns(self, request: Request) -> Columns:
        return {"mask": [mask if mask.probability > WORN else None for mask in self.candidates(request.faces)]}
