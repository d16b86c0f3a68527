"""The degraded-face branch: a trained change to the published SFace, which maps a poor face to the clean one's vector.

The whole change suits ruined faces, and makes SFace forget a little of what it knew of good ones. A part of it does
not. So our encoder is SFace with a part of the change, and poor faces go through the branch as well.
"""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.encoders.base import Encoder
from captionface.encoders.sface import Layer, SFace
from captionface.runtime import checkpoint

BRIGHTNESS, MOST_GAIN = 100.0, 6.0  # the branch amplifies a darker face up to this root mean square, within this gain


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
        self.weight = nn.Parameter(torch.zeros(weight.shape[:2] if weight.shape[-1] == 1 else weight.shape))
        self.bias = nn.Parameter(torch.zeros(len(weight)))

    def forward(self, x: Tensor) -> Tensor:
        conv, stride = self.base.conv, self.base.conv.stride[0]
        weight, bias = _changed(conv, self.weight, self.bias)
        if not self.training:
            return self.base.act(F.conv2d(x, weight, bias, stride, conv.padding, groups=conv.groups))
        # The same values; the backward pass of a strided depthwise convolution is ten times slower on a CPU.
        x = F.conv2d(x, weight, bias, 1, conv.padding, groups=conv.groups)
        if stride > 1:
            x = F.avg_pool2d(x, 1, stride)
        return _PReLU.apply(x, self.base.act.weight.to(x.dtype))


class DegradedFaceBranch(nn.Module):
    """The change as it is trained and saved, on top of the published SFace."""

    retired = ("damage.",)  # the severity estimator of release 0.1.0's files

    def __init__(self, frozen_layers: int) -> None:
        super().__init__()
        tuned = SFace.published()
        for depth in range(frozen_layers, len(tuned.layers)):
            tuned.layers[depth] = TunedLayer(tuned.layers[depth])  # type: ignore[arg-type]
        self.encoder: Encoder = tuned

    def forward(self, faces: Tensor) -> tuple[Tensor, Tensor]:
        return self.encoder(brightened(faces))


class BothWays(Encoder):
    """An encoder as the branch is run: on a brightened face and its mirror image, whose errors differ.

    The vectors are averaged. The map is the face's own.
    """

    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, faces: Tensor) -> tuple[Tensor, Tensor]:
        faces = brightened(faces)
        vectors, local = self.encoder(faces)
        return F.normalize(vectors + self.encoder(faces.flip(2))[0], dim=-1), local


def brightened(faces: Tensor) -> Tensor:
    """Faces [batch, 112, 112, 3] as floats, with the dark ones amplified."""
    faces = faces.float()
    gain = BRIGHTNESS * faces.square().mean((1, 2, 3), keepdim=True).add(1).rsqrt()
    return (faces * gain.clamp(1, MOST_GAIN)).clamp_max(255)


def add_change(sface: SFace, branch: Path, share: float) -> SFace:
    """Add a share of a branch's change to the network's own weights.

    Args:
        sface: The network, which is changed in place and returned.
        branch: A file of the branch's weights.
        share: 1 adds the whole change, and a negative share takes it away.

    Raises:
        WeightsError: The file is damaged, or holds something else.
    """
    first = checkpoint.read_settings(branch, "branch")["frozen_layers"]
    layers: list[Any] = list(sface.layers)
    change = {name: value for name, value in load_file(branch).items() if name.startswith("encoder.")}
    tuned = nn.ModuleDict({str(depth): TunedLayer(layers[depth]) for depth in range(first, len(layers))})
    checkpoint.restore(tuned, {name.removeprefix("encoder.layers."): value for name, value in change.items()}, branch)
    with torch.no_grad():
        for layer in tuned.children():
            assert isinstance(layer, TunedLayer)
            conv = layer.base.conv
            conv.weight[:], conv.bias[:] = _changed(conv, share * layer.weight, share * layer.bias)  # type: ignore[index]
    return sface


def _changed(conv: nn.Conv2d, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
    assert conv.bias is not None
    return conv.weight + conv.weight[0].numel() ** -0.5 * weight.view(conv.weight.shape), conv.bias + bias
