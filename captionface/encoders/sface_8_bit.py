"""SFace with 8-bit weights and activations, which is what a CPU runs by default."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from captionface.encoders.base import Encoder
from captionface.encoders.sface import SFace
from captionface.runtime.eight_bit import rounded_values, rounded_weight, weight_steps
from captionface.runtime.pixels import prepare
from captionface.runtime.weights import SFACE

LEAST_RANGE = 0.05  # of a layer's largest, for a channel that the measured faces hardly moved


def measured_ranges(sface: SFace, batches: Iterable[Tensor]) -> dict[str, Tensor]:
    """For each layer, by its number, the largest magnitude that each of its channels reaches on these faces."""
    ranges: dict[str, Tensor] = {}
    for faces in batches:
        x = prepare(faces, SFACE.pixels)
        for number, layer in sface.layers.named_children():
            reached = (x := layer(x)).abs().amax((0, 2, 3))
            ranges[number] = torch.maximum(reached, ranges.get(number, reached))
    return ranges


class SFace8Bit(Encoder):
    """Each channel is divided by its range, which the next layer's weights undo, so that all fill their 8 bits.

    The ranges are fixed, so a face's vector does not depend on its batch. The first layer's weights stay as they are:
    rounding them ruins the vectors on processors without VNNI.

    Args:
        sface: The network, whose weights are rescaled in place.
        ranges: What `measured_ranges` found for it.
    """

    def __init__(self, sface: SFace, ranges: Mapping[str, Tensor]) -> None:
        super().__init__()
        self.sface, before = sface, torch.ones(3)
        self.layers: list[Any] = list(self.sface.layers)
        for number, layer in enumerate(self.layers):
            conv, own = layer.conv, ranges[str(number)].float()
            own = own.clamp_min(LEAST_RANGE * own.max())
            conv.weight *= before.view((1, -1, 1, 1) if conv.groups == 1 else (-1, 1, 1, 1)) / own.view(-1, 1, 1, 1)
            conv.bias /= own
            before = own
        self.sface.output.weight *= before.repeat(SFace.regions)
        self.last_range = before
        self.steps = [
            *(weight_steps(layer.conv.weight) for layer in self.layers),
            weight_steps(self.sface.output.weight),
        ]

    def forward(self, faces: Tensor) -> tuple[Tensor, Tensor]:
        x, output = prepare(faces, SFACE.pixels), self.sface.output
        for number, layer in enumerate(self.layers):
            conv = layer.conv
            weight = rounded_weight(conv.weight, self.steps[number]) if number else conv.weight
            x = rounded_values(layer.act(F.conv2d(x, weight, conv.bias, conv.stride, conv.padding, 1, conv.groups)))
        local = x.permute(0, 2, 3, 1).flatten(1, 2)
        vectors = F.linear(local.flatten(1), rounded_weight(output.weight, self.steps[-1]), output.bias)
        return F.normalize(vectors, dim=-1), local * self.last_range
