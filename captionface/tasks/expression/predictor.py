"""Whether a face's expression looks negative, neutral or positive."""

from functools import cached_property
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from captionface.encoders.routing import FaceEncoder
from captionface.errors import WeightsError
from captionface.faces.align import INNER_TEMPLATE, SIZE, Cut, similarity, warp
from captionface.faces.finder import crops_of
from captionface.runtime import checkpoint, graphs
from captionface.tasks.base import Columns, Request, TaskAnalyzer, View, top_class

Input = Literal["pixels", "features", "given"]  # a grey crop, the shared encoder's features, or a table's vectors

EXPRESSIONS = ("negative", "neutral", "positive")
GROUP_OF = dict.fromkeys(("angry", "disgust", "fear", "sad"), 0) | {
    "neutral": 1,
    "happy": 2,
    "surprise": 2,
}  # FER2013's
SIDE = 48  # as FER2013's photos have


def grey_face(image: np.ndarray, landmarks: np.ndarray) -> np.ndarray:
    """Cut a face from the brows to the chin, in grey [48, 48]."""
    matrix = similarity(landmarks, (INNER_TEMPLATE + np.array([0, 8])) * SIDE / SIZE)
    return cv2.cvtColor(warp(image, matrix, (SIDE, SIDE), cv2.BORDER_REPLICATE), cv2.COLOR_RGB2GRAY)


def shared_features(encoder: FaceEncoder, crops: np.ndarray) -> np.ndarray:
    """Return the mean of the frozen encoder's map over the face's upper and lower parts [faces, 2048]."""
    local = encoder.default.frozen(crops)[1]
    return np.hstack([local[:, :28].mean(axis=1), local[:, 28:].mean(axis=1)])


class ExpressionReader:
    """Runs an expression network.

    Args:
        path: Its weights, which say what `input` it reads.
        device: As `graphs.load` takes it.

    Raises:
        WeightsError: The file is missing, damaged or of another kind.
    """

    def __init__(self, path: Path, device: str = "cpu") -> None:
        settings = checkpoint.read_settings(path, "expression")
        self.path, self.width = path, settings["width"]
        self.input: Input = settings["input"]
        self._graph = graphs.load_trained("captionface.tasks.expression.network:ExpressionNetwork", path, device)

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        """Return [faces, 3], in the order of EXPRESSIONS, for grey faces or float32 vectors."""
        return graphs.in_batches(self._graph, inputs)[0]


class ExpressionAnalyzer(TaskAnalyzer):
    """The part "expression", by a user's own network."""

    @cached_property
    def reader(self) -> ExpressionReader:
        """The network, loaded when it is first needed."""
        return ExpressionReader(self.front_end.weights_file("expression"), self.front_end.device)

    def cuts(self, region: View) -> list[Cut]:
        """Return the grey crop."""
        return [grey_face]

    def columns(self, request: Request) -> Columns:
        """Estimate the expression. Raises WeightsError if the network was trained on a table's vectors."""
        if self.reader.input == "given":
            raise WeightsError(f"{self.reader.path}: was trained on a table's vectors, and cannot read a photo")
        if self.reader.input == "features":
            inputs = shared_features(self.front_end.encoder, crops_of(request.faces))
        else:
            inputs = np.stack([face.regions[grey_face] for face in request.faces])
        return top_class("expression", EXPRESSIONS, self.reader.probabilities(inputs))
