"""YuNet (Wu, Peng and Yu, 2023): a small anchor-free face detector with five landmarks."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.runtime import checkpoint
from captionface.runtime.store import locate
from captionface.runtime.weights import YUNET, Pixels


def _unit(inputs: int, outputs: int, *, relu: bool = True) -> nn.Sequential:
    layers = [nn.Conv2d(inputs, outputs, 1), nn.Conv2d(outputs, outputs, 3, padding=1, groups=outputs)]
    return nn.Sequential(*layers, nn.ReLU() if relu else nn.Identity())


class YuNet(nn.Module):
    """uint8 RGB [batch, height, width, 3], both multiples of 32 -> for strides 8, 16, 32, [batch, rows, columns, 15].

    A cell holds its logit, the box's centre offset and log size, and five landmark offsets, all in strides.
    """

    size_step = 32

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(3, 16, 3, stride=2, padding=1), nn.ReLU(), _unit(16, 16), nn.MaxPool2d(2))
        fine = nn.Sequential(
            *(_unit(16, 16), _unit(16, 32), _unit(32, 32), _unit(32, 64), nn.MaxPool2d(2)),
            *(_unit(64, 64), _unit(64, 64)),
        )
        coarser = (nn.Sequential(nn.MaxPool2d(2), _unit(64, 64), _unit(64, 64)) for _ in range(2))
        self.stages = nn.ModuleList([fine, *coarser])
        self.laterals = nn.ModuleList(_unit(64, 64) for _ in range(3))  # coarse to fine
        self.heads = nn.ModuleList(_unit(64, 15, relu=False) for _ in range(3))  # fine to coarse

    @classmethod
    def published(cls) -> YuNet:
        """OpenCV Zoo's weights, from which training starts. Raises WeightsError if they cannot be had."""
        from captionface.runtime.onnx_layers import read_layers

        model = cls()
        tensors = [tensor for conv in read_layers(locate(YUNET))["Conv"] for tensor in conv]
        assert YUNET.pixels == Pixels("BGR")
        tensors[0] = tensors[0].flip(1)  # to read RGB; turning each photo round took a third of the time
        # The file has four heads a level: class, box, objectness and landmarks. Ours is the last three as one.
        trunk, heads = tensors[:-48], tensors[-48:]
        joined = [torch.cat([heads[12 * kind + place] for kind in (2, 1, 3)]) for place in range(12)]
        model.load_state_dict(dict(zip(model.state_dict(), trunk + joined, strict=True)))
        return model

    @classmethod
    def from_file(cls, path: Path) -> YuNet:
        """Tuned weights. Raises WeightsError if the file holds none."""
        checkpoint.read_settings(path, "detector")
        return checkpoint.loaded(cls(), path)

    def signature(self) -> list[tuple[Tensor, set[int]]]:
        """Return an example input for the export, with its free axes."""
        return [(torch.zeros(1, 64, 96, 3, dtype=torch.uint8), {1, 2})]

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        """Return the three grids for uint8 RGB images."""
        # The first convolution, on rows of interleaved RGB as one channel: reordering them took a fifth of the time.
        weight, bias = self.stem[0].parameters()
        x = F.conv2d(
            image.flatten(2)[:, None].float(), weight.permute(0, 2, 3, 1).flatten(2)[:, None], bias, (2, 6), (1, 3)
        )
        return self.grids(self.stem[1:](x))

    def grids(self, x: Tensor) -> tuple[Tensor, ...]:
        """The outputs, from the stem's."""
        maps = []
        for stage in self.stages:
            x = stage(x)
            maps.append(x)
        grids: list[Tensor] = []
        for level, lateral in zip((2, 1, 0), self.laterals, strict=True):
            x = lateral(maps[level] + F.interpolate(x, scale_factor=2.0) if grids else x)
            grids.insert(0, self.heads[level](x).permute(0, 2, 3, 1))
        return tuple(grids)
