"""The sizes of the features that a head reads. The defaults are SFace's and MiniLM's."""

import torch
from torch import Tensor

from captionface.encoders.sface import SFace
from captionface.runtime.settings import Settings
from captionface.text import encoder as text_encoder


class FeatureSizes(Settings):
    """The sizes of a head's inputs.

    Attributes:
        dim: The length of the encoder's vector.
        regions, channels: The shape of its local map.
        text: The channels of a caption's tokens.
        auxiliary: The channels of each auxiliary encoder's tokens.
    """

    dim: int = SFace.dim
    regions: int = SFace.regions
    channels: int = SFace.channels
    text: int = text_encoder.WIDTH
    auxiliary: tuple[int, ...] = ()  # each auxiliary encoder's channels

    def image_signature(self) -> list[tuple[Tensor, set[int]]]:
        """Return an example vector and local map for an export, each with the axes that may vary."""
        return [(torch.ones(2, self.dim), {0}), (torch.ones(2, self.regions, self.channels), {0})]
