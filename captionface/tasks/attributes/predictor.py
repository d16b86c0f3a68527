"""Estimate CelebA's 40 attributes of faces that are already encoded."""

from pathlib import Path

import cv2
import numpy as np

from captionface.encoders.routing import FaceEncoder, Features
from captionface.runtime import graphs

THUMBNAIL = 28


def thumbnails(crops: np.ndarray) -> np.ndarray:
    """Shrink aligned crops to the size at which the network reads their colours."""
    return np.stack([cv2.resize(crop, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA) for crop in crops])


class AttributeEstimator:
    """Runs an attribute head.

    Args:
        path: Its weights.
        encoder: Whose default, SFace, gives the features.
        device: As `graphs.load` takes it.

    Raises:
        WeightsError: The file is missing, damaged or of another kind.
    """

    def __init__(self, path: Path, encoder: FaceEncoder, device: str = "cpu") -> None:
        self._encoder = encoder.default
        self._graph = graphs.load_trained("captionface.tasks.attributes.network:AttributeNetwork", path, device)

    def estimate(self, features: Features) -> np.ndarray:
        """Return the probability [faces, 40] that each face has each attribute."""
        features = self._encoder.ensure_features(features)
        return self._graph(features.vectors, features.local, thumbnails(features.crops))[0]
