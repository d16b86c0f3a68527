"""Auxiliary encoders: other networks' views of a face, which CaptionFace's fusion takes as extra tokens."""

from typing import Literal

import numpy as np

from captionface.encoders.auxiliary import AuxiliaryEncoder
from captionface.faces.align import TEMPLATE
from captionface.io.files import sha256
from captionface.runtime.trained import Folder, trained_file
from captionface.tasks.appearance.predictor import CUTS, AppearanceEstimator

Name = Literal["appearance", "periocular-age", "periocular-gender"]


class AppearanceTokens:
    """One token: the features from which an estimator reads its traits."""

    def __init__(self, estimator: AppearanceEstimator) -> None:
        self._estimator, self.identity = estimator, sha256(estimator.path)

    def tokens(self, crops: np.ndarray) -> np.ndarray:
        """Return [faces, 1, channels] for aligned crops."""
        regions = np.stack([CUTS[self._estimator.region](crop, TEMPLATE) for crop in crops])
        return self._estimator.estimate(regions).features[:, None]


def auxiliary_encoder(name: str, weights: Folder, device: str) -> AuxiliaryEncoder:
    """Load the network of this name as an auxiliary encoder. Raises WeightsError if its file is unusable."""
    return AppearanceTokens(AppearanceEstimator(trained_file(f"{name}.safetensors", weights), device))
