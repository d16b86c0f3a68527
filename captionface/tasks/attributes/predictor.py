"""Estimate CelebA's 40 attributes of faces that are already encoded."""

from __future__ import annotations

from pathlib import Path

import cv2
import numpy as np

from captionface.encoders.routing import Features, RoutedEncoder
from captionface.runtime import graphs

THUMBNAIL = 28


def thumbnails(crops: np.ndarray) -> np.ndarray:
    return np.stack([cv2.resize(crop, (THUMBNAIL, THUMBNAIL), interpolation=cv2.INTER_AREA) for crop in crops])


class AttributeEstimator:
    def __init__(self, path: Path, encoder: RoutedEncoder, device: str = "cpu") -> None:
        self._encoder = encoder.default
        self._graph = graphs.load_trained("captionface.tasks.attributes.network:AttributeNetwork", path, device)

    def estimate(self, features: Features) -> np.ndarray:
        """The chance [faces, 40] that each face has each attribute."""
        features = self._encoder.own(features)
        return self._graph(features.vectors, features.local, thumbnails(features.crops))[0]
