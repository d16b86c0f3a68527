"""The interface of an auxiliary encoder, whose view of a face the fusion takes as extra tokens."""

from typing import Protocol

import numpy as np


class AuxiliaryEncoder(Protocol):
    """Turns aligned faces into tokens for the fusion."""

    identity: str  # the same for two only if they give the same tokens

    def tokens(self, crops: np.ndarray) -> np.ndarray:
        """Aligned faces [faces, 112, 112, 3] -> [faces, tokens, channels]."""
