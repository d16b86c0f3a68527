"""What a task gives `analyze`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from captionface.encoders.routing import Features
from captionface.faces.align import Cut
from captionface.faces.finder import Face
from captionface.frontend import FrontEnd
from captionface.runtime.trained import SHIPPED

View = Literal["face", "periocular"]
Columns = dict[str, Sequence[Any]]  # fields of Analysis, with a value for each face


@dataclass(frozen=True)
class Request:
    """What `analyze` asks of one task.

    Attributes:
        faces: With the crops and frames that the task asked for.
        parts: Which of the task's parts are wanted.
        region: What of the face to read.
        features: The encoder's, or None if the faces are not encoded yet.
        estimates: The appearance model's, if they are made already.
    """

    faces: Sequence[Face]
    parts: Sequence[str]
    region: View
    features: Features | None
    estimates: np.ndarray | None = None


class TaskAnalyzer:
    """Turns faces into a task's fields of `Analysis`. It is made when one of its parts is first asked for."""

    needs_frame = False  # whether it reads `Face.frame`

    def __init__(self, front_end: FrontEnd) -> None:
        self.front_end = front_end

    def cuts(self, region: View) -> list[Cut]:
        """Return the crops that it reads from `Face.regions`."""
        return []

    def columns(self, request: Request) -> Columns:
        """Estimate the requested parts. Raises WeightsError if the task's weights cannot give them."""
        raise NotImplementedError


def own_weights(front_end: FrontEnd, name: str) -> Path | None:
    """Return the weights of this name in the user's folder, or None if it holds none."""
    path = front_end.weights_file(name)
    return None if path.parent == SHIPPED else path


def top_class(field: str, names: Sequence[str], probabilities: np.ndarray) -> Columns:
    """Return the columns `field` and `field`_probability, from probabilities [faces, classes] of named classes."""
    return {
        field: [names[best] for best in probabilities.argmax(axis=1)],
        f"{field}_probability": probabilities.max(axis=1).astype(float).round(4).tolist(),
    }
