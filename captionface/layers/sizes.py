"""The sizes of the features that a head reads. The defaults are SFace's and MiniLM's."""

from __future__ import annotations

import torch
from torch import Tensor

from captionface.encoders.sface import SFace
from captionface.runtime.settings import Settings
from captionface.text import encoder as text_encoder


class FeatureSizes(Settings):
    dim: int = SFace.dim
    regions: int = SFace.regions
    channels: int = SFace.channels
    text: int = text_encoder.WIDTH
    auxiliary: tuple[int, ...] = ()  # each auxiliary encoder's channels

    def image_signature(self) -> list[tuple[Tensor, set[int]]]:
        return [(torch.ones(2, self.dim), {0}), (torch.ones(2, self.regions, self.channels), {0})]
