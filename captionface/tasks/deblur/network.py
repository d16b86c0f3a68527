"""Networks that add a correction to a blurred image. Both are convolutional throughout, and start as the identity."""

from itertools import pairwise
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.layers.convolution import Convolution, Residual
from captionface.runtime.network import TrainedNetwork
from captionface.runtime.pixels import prepare
from captionface.runtime.weights import Pixels

Name = Literal["unet", "srcnn"]

PIXELS = Pixels("RGB", mean=127.5, std=64.0)
WIDTHS = (32, 64, 96, 160)  # at a half, a quarter, an eighth and a sixteenth of the image's size


def srcnn() -> nn.Sequential:
    """Build SRCNN (Dong et al., 2014), with kernels of 9, 1 and 5."""
    first, second, last = (Convolution(*shape, norm=False) for shape in ((3, 64, 9), (64, 32, 1), (32, 3, 5)))
    nn.init.zeros_(last.weight)
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), last)


class UNet(nn.Module):
    """A U-Net of four scales. Its coarse stages see enough of the image to tell which blur it has."""

    def __init__(self) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            nn.Sequential(Convolution(a, b, 6 if a == 3 else 2, 2, norm=False), Residual(b, norm=False))
            for a, b in pairwise((3, *WIDTHS))
        )
        self.up = nn.ModuleList(Convolution(a, b, 1, norm=False) for a, b in pairwise(WIDTHS[::-1]))
        self.mix = nn.ModuleList(Residual(width, norm=False) for width in WIDTHS[-2::-1])
        self.output = Convolution(WIDTHS[0], 3 * 4, norm=False)
        nn.init.zeros_(self.output.weight)

    def forward(self, x: Tensor) -> Tensor:
        """Return the correction for normalised images [batch, 3, height, width], in the same shape."""
        skips = [x := stage(x) for stage in self.down][:-1]
        for up, mix in zip(self.up, self.mix, strict=True):
            x = mix(F.interpolate(up(x), scale_factor=2.0) + skips.pop())
        return F.pixel_shuffle(self.output(x), 2)


class DeblurNetwork(TrainedNetwork):
    """Restores blurred images.

    Args:
        network: The architecture that estimates the correction.
    """

    weights_kind = "deblur"
    size_step = 16

    def __init__(self, network: Name) -> None:
        super().__init__()
        self.body = UNet() if network == "unet" else srcnn()

    def signature(self) -> list[tuple[Tensor, set[int]]]:
        """Return an example input for the export, with its free axes."""
        return [(torch.zeros(2, 32, 48, 3, dtype=torch.uint8), {0, 1, 2})]

    def forward(self, images: Tensor) -> tuple[Tensor]:
        """Restore uint8 RGB [batch, height, width, 3] to floats, which are neither rounded nor clipped."""
        return (images.float() + 16 * self.body(prepare(images, PIXELS)).float().permute(0, 2, 3, 1),)
