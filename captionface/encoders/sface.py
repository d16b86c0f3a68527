"""SFace (Zhong et al., 2021) in the shape that OpenCV Zoo publishes: a MobileNetV1 with a 128-d output."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.encoders.base import Encoder
from captionface.runtime import checkpoint
from captionface.runtime.pixels import prepare
from captionface.runtime.store import locate
from captionface.runtime.weights import SFACE

# Output channels and stride of each depthwise-separable pair.
PAIRS = [(64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), *[(512, 1)] * 5, (1024, 2), (1024, 1)]


class Layer(nn.Module):
    """Convolution, with its batch norm folded in, and PReLU."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups)
        self.act = nn.PReLU(outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.act(self.conv(x))


class SFace(Encoder):
    """The network of the default encoder, with batch norm folded into its weights."""

    dim, regions, channels = 128, 49, 1024

    def __init__(self) -> None:
        super().__init__()
        layers, width = [Layer(3, 32, 3)], 32
        for outputs, stride in PAIRS:
            layers += [Layer(width, width, 3, stride, groups=width), Layer(width, outputs, 1)]
            width = outputs
        self.layers = nn.Sequential(*layers)
        self.output = nn.Linear(7 * 7 * width, self.dim)

    @classmethod
    def published(cls) -> SFace:
        """OpenCV Zoo's weights, frozen. Raises WeightsError if they cannot be had."""
        from captionface.runtime.onnx_layers import read_layers

        found = read_layers(locate(SFACE))
        *norms, before, after = found["BatchNormalization"]
        tensors = []
        for (weight,), norm, (slope,) in zip(found["Conv"], norms, found["PRelu"], strict=True):
            scale, shift = _affine(norm, epsilon=1e-3)
            tensors += [weight * scale.view(-1, 1, 1, 1), shift, slope.flatten()]
        ((weight, bias),) = found["Gemm"]
        weight = weight.view(cls.dim, -1, 49).transpose(1, 2)  # [dim, position, channel], as the maps lie in memory
        (scale_in, shift_in), (scale, shift) = _affine(before, epsilon=2e-5), _affine(after, epsilon=2e-5)
        tensors += [
            (weight * scale_in).flatten(1) * scale[:, None],
            (bias + (weight @ shift_in).sum(1)) * scale + shift,
        ]
        model = cls()
        model.load_state_dict(dict(zip(model.state_dict(), tensors, strict=True)))
        return model.requires_grad_(False).eval().to(memory_format=torch.channels_last)

    @classmethod
    def from_file(cls, path: Path) -> SFace:
        """Tuned weights, frozen. Raises WeightsError if the file holds none."""
        checkpoint.read_settings(path, "sface")
        return checkpoint.loaded(cls(), path).requires_grad_(False).to(memory_format=torch.channels_last)

    def forward(self, faces: Tensor) -> tuple[Tensor, Tensor]:
        local = self.layers(prepare(faces, SFACE.pixels)).permute(0, 2, 3, 1).flatten(1, 2)
        return F.normalize(self.output(local.flatten(1)).float(), dim=-1), local


def _affine(norm: list[Tensor], epsilon: float) -> tuple[Tensor, Tensor]:
    gamma, beta, mean, variance = norm
    scale = gamma * torch.rsqrt(variance + epsilon)
    return scale, beta - mean * scale
