"""The degraded-face branch, which maps a poor face to the frozen encoder's vector for the clean one, and its router."""

from __future__ import annotations

from itertools import pairwise
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.encoders.base import Encoder, face_signature
from captionface.encoders.sface import Layer, SFace
from captionface.faces.align import SIZE
from captionface.runtime import checkpoint
from captionface.runtime.pixels import prepare
from captionface.runtime.weights import Pixels

# The mean of five neighbours along one side. As a matrix product it is quicker than pooling three channels.
BLUR = F.avg_pool1d(F.pad(torch.eye(SIZE), (2, 2), mode="replicate"), 5, stride=1)


class _PReLU(torch.autograd.Function):
    """PReLU with fixed slopes. On a CPU, PyTorch's own backward pass takes longer than the convolutions'."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, slope: Tensor) -> Tensor:
        ctx.save_for_backward(x, slope)
        return F.prelu(x, slope)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        x, slope = ctx.saved_tensors
        slope = slope.view(1, -1, 1, 1)
        return torch.ops.aten.threshold_backward(grad, x, 0).mul_(1 - slope).addcmul_(grad, slope), None


class TunedLayer(nn.Module):
    """A frozen layer plus a trained change, kept in units of a typical weight so that one learning rate suits all."""

    def __init__(self, base: Layer) -> None:
        super().__init__()
        self.base = base
        weight = base.conv.weight
        self.unit = weight[0].numel() ** -0.5
        self.weight = nn.Parameter(torch.zeros(weight.shape[:2] if weight.shape[-1] == 1 else weight.shape))
        self.bias = nn.Parameter(torch.zeros(len(weight)))

    def forward(self, x: Tensor) -> Tensor:
        conv, stride = self.base.conv, self.base.conv.stride[0]
        assert conv.bias is not None
        weight, bias = conv.weight + self.unit * self.weight.view(conv.weight.shape), conv.bias + self.bias
        if not self.training:
            return self.base.act(F.conv2d(x, weight, bias, stride, conv.padding, groups=conv.groups))
        # The same values; the backward pass of a strided depthwise convolution is ten times slower on a CPU.
        x = F.conv2d(x, weight, bias, 1, conv.padding, groups=conv.groups)
        if stride > 1:
            x = F.avg_pool2d(x, 1, stride)
        return _PReLU.apply(x, self.base.act.weight.to(x.dtype))


class DamageEstimator(nn.Module):
    """Faces -> [batch] in 0..1: one minus the expected cosine between the frozen encoder's vector and the clean one."""

    def __init__(self) -> None:
        super().__init__()
        widths = (3, 16, 32, 48, 64)
        self.stages = nn.ModuleList(nn.Conv2d(a, b, 4, stride=2, padding=1) for a, b in pairwise(widths))
        self.head = nn.Sequential(nn.Linear(sum(widths[1:]), 64), nn.GELU(), nn.Linear(64, 1))

    signature = staticmethod(face_signature)

    def forward(self, faces: Tensor) -> tuple[Tensor]:
        x = prepare(faces, Pixels("RGB", mean=127.5, std=16.0))
        with torch.autocast(x.device.type, enabled=False):
            blur = BLUR.to(x.device)
            x = x - blur.T @ x @ blur  # damage shows in the fine detail
        energies = []
        for stage in self.stages:
            x = stage(x).relu()
            energies.append(x.float().mean((2, 3)).add(0.01).log())
        return (self.head(torch.cat(energies, dim=1) / 2 + 1)[:, 0].float().sub(1).sigmoid(),)


class BothWays(Encoder):
    """Averages an encoder's vectors for a face and its mirror image, whose errors differ. The map is the face's own."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, faces: Tensor) -> tuple[Tensor, Tensor]:
        vectors, local = self.encoder(faces)
        return F.normalize(vectors + self.encoder(faces.flip(2))[0], dim=-1), local


class DegradedFaceBranch(nn.Module):
    def __init__(self, frozen_layers: int) -> None:
        super().__init__()
        tuned = SFace.pretrained()
        for depth in range(frozen_layers, len(tuned.layers)):
            tuned.layers[depth] = TunedLayer(tuned.layers[depth])  # type: ignore[arg-type]
        self.encoder: Encoder = tuned
        self.damage = DamageEstimator()

    @classmethod
    def from_file(cls, path: Path) -> DegradedFaceBranch:
        model = cls(checkpoint.read_settings(path, "branch")["frozen_layers"])
        return checkpoint.loaded(model, path)
