"""Layers in 8 bits. PyTorch only imitates them; the exported graph computes in whole numbers."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.runtime.exported import openvino

_VALUE_STEP = torch.tensor([1 / 127])


@torch.library.custom_op("captionface::rounded", mutates_args=())
def _rounded(x: Tensor, steps: Tensor, lowest: int) -> Tensor:
    """From `lowest` to 127 steps, with one step for all or one for each row. PyTorch cannot export its own rounding."""
    steps = steps.view(-1, *[1] * (x.ndim - 1))
    return (x / steps).round().clamp(lowest, 127) * steps


_rounded.register_fake(lambda x, steps, lowest: torch.empty_like(x))


def conversion() -> Any:
    """Return the extension that turns our rounding into OpenVINO's, with the constant bounds that 8 bits need."""
    runtime = openvino()
    from openvino.frontend import ConversionExtension

    def convert(node: Any) -> Any:
        x, lowest = node.get_input(0), int(node.get_values_from_const_input(2))
        steps = np.float32(node.get_values_from_const_input(1)).reshape(-1, *[1] * (len(x.get_partial_shape()) - 1))
        bounds = [runtime.opset13.constant(count * steps) for count in (lowest, 127)]
        return runtime.opset13.fake_quantize(x, *bounds, *bounds, 128 - lowest).outputs()

    return ConversionExtension("captionface.rounded.default", convert)


def rounded_values(x: Tensor) -> Tensor:
    """Quantise values from -1 to 1 to signed bytes. Unsigned ones overflow on processors without VNNI."""
    if torch.compiler.is_exporting():
        return _rounded(x, _VALUE_STEP, -128)
    return torch.fake_quantize_per_tensor_affine(x, 1 / 127, 0, -128, 127)


def weight_steps(weight: Tensor) -> Tensor:
    """Return each output channel's quantisation step."""
    return weight.flatten(1).abs().amax(1).clamp_min(1e-12) / 127


def rounded_weight(weight: Tensor, steps: Tensor) -> Tensor:
    """Quantise a weight to 8 bits, with a step for each output channel."""
    if torch.compiler.is_exporting():
        return _rounded(weight, steps, -127)
    return torch.fake_quantize_per_channel_affine(
        weight, steps, torch.zeros(len(steps), dtype=torch.int32), 0, -127, 127
    )


class ByteLinear(nn.Module):
    """A linear layer with a byte for each weight. Decoding one caption is bound by reading them from memory."""

    codes: Tensor
    zero: Tensor
    step: Tensor

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        weight, self.bias = layer.weight.detach(), layer.bias
        low, high = weight.amin(1, keepdim=True).clamp_max(0), weight.amax(1, keepdim=True).clamp_min(0)
        step = ((high - low) / 255).clamp_min(1e-12)
        zero = (-low / step).round()
        self.register_buffer("codes", (weight / step + zero).round().clamp(0, 255).to(torch.uint8))
        self.register_buffer("zero", zero.to(torch.uint8))
        self.register_buffer("step", step)

    def forward(self, x: Tensor) -> Tensor:
        """Apply the layer with its weights dequantised."""
        return F.linear(x, (self.codes.float() - self.zero.float()) * self.step, self.bias)


def narrow_linear_layers(module: nn.Module) -> None:
    """Replace every `nn.Linear` in the module by a `ByteLinear`, in place."""
    for name, child in module.named_children():
        if isinstance(child, nn.Linear):
            setattr(module, name, ByteLinear(child))
        else:
            narrow_linear_layers(child)
