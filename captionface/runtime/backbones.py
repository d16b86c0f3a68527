"""Pretrained image networks from timm."""

from typing import Any

import torch
from torch import Tensor, nn

from captionface.errors import WeightsError
from captionface.runtime.store import cached_first, hub_failure
from captionface.runtime.weights import Pixels

IMAGENET = Pixels("RGB", mean=114.5, std=57.6)  # averaged over the channels, which is near enough for tuning


class _StridedDepthwise(nn.Conv2d):
    """Runs in fp32 on a CPU, where its backward pass in bf16 takes as long as all the rest of a MobileNet's."""

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and x.is_cpu):
            return super().forward(x)
        with torch.autocast("cpu", enabled=False):
            return super().forward(x.float()).to(x.dtype)


def timm_model(name: str, pretrained: bool = True, **options: Any) -> Any:
    """Create one of timm's models, from the hub's cache if it is there.

    Args:
        name: As timm names it.
        pretrained: Whether to load its published weights.
        **options: For `timm.create_model`.

    Returns:
        The model, in training mode.

    Raises:
        WeightsError: If the name is unknown, or the weights cannot be downloaded.
    """
    import timm

    try:
        model = cached_first(lambda: timm.create_model(name, pretrained=pretrained, **options))
    except Exception as error:  # timm raises RuntimeError for a name, and passes on the hub client's errors
        raise WeightsError(
            f"{name}: timm could not load it ({hub_failure(error) or str(error).splitlines()[0]})"
        ) from error
    for layer in model.modules():
        if type(layer) is nn.Conv2d and layer.groups > 1 and layer.stride != (1, 1):
            layer.__class__ = _StridedDepthwise
    return model
