"""Project image features and caption tokens into one space."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.layers.attention import FeedForward


class ImageProjection(nn.Module):
    """A vector [batch, dim] and a map [batch, regions, channels] -> [batch, width] and [batch, regions, width]."""

    def __init__(self, dim: int, regions: int, channels: int, width: int, dropout: float) -> None:
        super().__init__()
        self.regions = nn.Sequential(nn.Linear(channels, width), nn.LayerNorm(width))
        self.places = nn.Parameter(0.2 * torch.randn(1, regions, width))
        # Faces are aligned, so each region gets weights of its own, which pooling would throw away.
        self.summary = nn.Sequential(
            nn.GELU(), nn.Linear(width, 32), nn.Flatten(), nn.Dropout(dropout), nn.Linear(32 * regions, width)
        )
        self.vector = nn.Linear(dim, width)
        self.mix = FeedForward(width, 2 * width)

    def forward(self, vector: Tensor, local: Tensor) -> tuple[Tensor, Tensor]:
        regions = self.regions(local.to(vector.dtype)) + self.places
        return self.mix(self.vector(vector * self.vector.in_features**0.5) + self.summary(regions)), regions


class TextProjection(nn.Module):
    """Token features [batch, tokens, channels] and their mask -> [batch, width] and [batch, tokens, width]."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.phrases = nn.Linear(3 * channels, width)  # a 1-D convolution over three tokens, as one matrix product
        self.norm = nn.LayerNorm(width)
        self.mix = FeedForward(width, 2 * width)

    def forward(self, features: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        padded = F.pad(features * mask[..., None], (0, 0, 1, 1))
        tokens = self.norm(self.phrases(torch.cat([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]], dim=-1)))
        return self.mix(tokens.masked_fill(~mask[..., None], -10).amax(1) - 1), tokens
