"""Estimate how poor a face is, from our encoder's local map.

Severity is one minus the cosine between the published SFace's vectors for the face and for its clean photo. The map
knows of masks, sunglasses and darkness as well as of blur, which the pixels' fine detail does not.
"""

from functools import cache

import numpy as np
from safetensors.numpy import load_file

from captionface.runtime.perceptron import Perceptron
from captionface.runtime.trained import SHIPPED

SEVERITY_WEIGHTS = SHIPPED / "damage.safetensors"
UPPER = 28  # the cells of the map's first four rows, which hold the eyes


def pooled(local: np.ndarray) -> np.ndarray:
    """Local maps [faces, 49, 1024] -> the means of the upper and the lower face, side by side [faces, 2048]."""
    return np.hstack([local[:, :UPPER].mean(axis=1), local[:, UPPER:].mean(axis=1)])


def estimate_severity(local: np.ndarray) -> np.ndarray:
    """Local maps -> [faces], 0 for a good photo and towards 1 for a ruined one."""
    return _network()(pooled(local))[:, 0].clip(0, 1)


@cache
def _network() -> Perceptron:
    return Perceptron(**load_file(SEVERITY_WEIGHTS))
