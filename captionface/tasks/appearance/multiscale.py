"""Periocular networks that fuse features from several scales: fine ones see skin and lashes, coarse ones the brows."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.layers.convolution import Convolution, Residual


class Stages(nn.Module):
    """Pixels -> a map for each stage, each half as wide and high as the last."""

    def __init__(self, widths: Sequence[int], blocks: Sequence[int]) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(Convolution(a, b, 4 if a == 3 else 3, 2), nn.ReLU(), *(Residual(b) for _ in range(count)))
            for (a, b), count in zip(pairwise((3, *widths)), blocks, strict=True)
        )

    def forward(self, x: Tensor) -> list[Tensor]:
        """Return the maps, the finest first."""
        return [x := stage(x) for stage in self.stages]


class MultiScale(nn.Module):
    """Pixels -> [batch, num_features]. Each stage's map is pooled to the last one's size, and all are mixed there."""

    def __init__(self, stages: nn.Module, widths: Sequence[int], num_features: int) -> None:
        super().__init__()
        self.stages, self.num_features = stages, num_features
        self.skips = nn.ModuleList(Convolution(width, min(width, num_features // 4), 1) for width in widths[:-1])
        self.mix = Convolution(sum(min(w, num_features // 4) for w in widths[:-1]) + widths[-1], num_features, 1)

    def forward(self, x: Tensor) -> Tensor:
        """Return the mean of the mixed map."""
        *finer, last = self.stages(x)
        pooled = [
            skip(F.avg_pool2d(stage, 2 ** (len(finer) - i), ceil_mode=True)).relu()
            for i, (skip, stage) in enumerate(zip(self.skips, finer, strict=True))
        ]
        return self.mix(torch.cat([*pooled, last], dim=1)).relu().mean((2, 3))
