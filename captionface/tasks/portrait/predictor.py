"""Estimate how faces look: the one vector that captions, `analyze`, the gallery and search share."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from captionface.encoders.routing import FaceEncoder, Features
from captionface.faces.align import TEMPLATE
from captionface.faces.finder import BATCH, Face
from captionface.faces.portrait import crop_of_window, portrait, portrait_of_window
from captionface.runtime import checkpoint, graphs
from captionface.tasks.attributes.predictor import thumbnails
from captionface.tasks.portrait import rules
from captionface.tasks.portrait.streams import input_names


def portraits_of(faces: Sequence[Face]) -> np.ndarray:
    """Return the faces' portraits. That of a face which no finder cut shows its aligned crop alone."""
    return np.stack([f.regions[portrait] if portrait in f.regions else portrait(f.crop, TEMPLATE) for f in faces])


def portraits_of_crops(crops: np.ndarray) -> np.ndarray:
    """Return the portraits of aligned crops, which are black around the face."""
    return np.stack([portrait(crop, TEMPLATE) for crop in crops])


class PortraitEstimator:
    """Runs the appearance model.

    Args:
        path: Its weights.
        encoder: Whose default, SFace, gives the features.
        device: As `graphs.load` takes it.

    Raises:
        WeightsError: The file is missing, damaged or of another kind.
    """

    def __init__(self, path: Path, encoder: FaceEncoder, device: str = "cpu") -> None:
        self.path, self.encoder = path, encoder.default
        self._inputs = input_names(checkpoint.read_settings(path, "portrait").get("streams", ()))
        self._graph = graphs.load_trained("captionface.tasks.portrait.network:PortraitNetwork", path, device)

    def estimate(self, portraits: np.ndarray, features: Features) -> tuple[np.ndarray, np.ndarray]:
        """Estimate a batch of faces.

        Args:
            portraits: uint8 [faces, HEIGHT, WIDTH, 3].
            features: Of the same faces, from any encoder.

        Returns:
            The float32 estimates [faces, vocabulary.SIZE], with NaN for what cannot be seen; and apart from them, the
            probabilities of UTKFace's five classes of race.
        """
        features = self.encoder.ensure_features(features)
        inputs = {"portrait": portraits, "vector": features.vectors, "local": features.local}
        inputs["thumbnail"] = thumbnails(features.crops)
        estimates, conditions, race = self._graph(*(inputs[name] for name in self._inputs))
        return rules.without_hidden(rules.reconciled(estimates), conditions, portraits), race

    def of_windows(self, windows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `estimate` of any number of faces that `portrait_window` cut."""

        def of(batch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            portraits, crops = (np.stack(list(map(cut, batch))) for cut in (portrait_of_window, crop_of_window))
            return self.estimate(portraits, self.encoder.encode(crops))

        estimates, race = graphs.in_batches(of, windows, BATCH)
        return estimates, race
