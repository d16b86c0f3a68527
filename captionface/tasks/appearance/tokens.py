"""Auxiliary encoders: other networks' views of a face, which CaptionFace's fusion takes as extra tokens."""

from __future__ import annotations

from typing import Literal, Protocol

import numpy as np

from captionface.auxiliary.appearance import CUTS, AppearanceEstimator
from captionface.faces.align import TEMPLATE
from captionface.runtime.files import sha256
from captionface.runtime.trained import Folder, trained_file

Name = Literal["appearance", "periocular-age", "periocular-gender"]


class AuxiliaryEncoder(Protocol):
    identity: str  # the same for two only if they give the same tokens

    def tokens(self, crops: np.ndarray) -> np.ndarray:
        """Aligned faces [faces, 112, 112, 3] -> [faces, tokens, channels]."""


class AppearanceTokens:
    """One token: the features from which an estimator reads its traits."""

    def __init__(self, estimator: AppearanceEstimator) -> None:
        self._estimator, self.identity = estimator, sha256(estimator.path)

    def tokens(self, crops: np.ndarray) -> np.ndarray:
        regions = np.stack([CUTS[self._estimator.region](crop, TEMPLATE) for crop in crops])
        return self._estimator.estimate(regions).features[:, None]


def auxiliary_encoder(name: str, weights: Folder, device: str) -> AuxiliaryEncoder:
    return AppearanceTokens(AppearanceEstimator(trained_file(f"{name}.safetensors", weights), device))
