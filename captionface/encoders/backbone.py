"""Any timm model as an encoder."""

import torch
from torch import Tensor
from torch.nn import functional as F

from captionface.encoders.base import Encoder
from captionface.runtime.backbones import timm_model


class Backbone(Encoder):
    """A timm model, which scales and normalises images of any size as its own record says.

    Args:
        name: The model's name in timm.

    Raises:
        WeightsError: Its weights cannot be had.
    """

    mean: Tensor
    std: Tensor

    def __init__(self, name: str) -> None:
        super().__init__()
        self.model = timm_model(name, num_classes=0)
        record = self.model.pretrained_cfg
        self.size = tuple(record["input_size"][1:])
        for part in ("mean", "std"):
            self.register_buffer(part, 255 * torch.tensor(record[part]).view(-1, 1, 1))

    def forward(self, faces: Tensor) -> tuple[Tensor, Tensor]:
        pixels = F.interpolate(faces.permute(0, 3, 1, 2).float(), self.size, mode="bilinear")
        features = self.model.forward_features((pixels - self.mean) / self.std)
        if features.ndim == 3:  # a transformer's tokens, led by those that stand for no region
            local = features[:, getattr(self.model, "num_prefix_tokens", 0) :]
        elif getattr(self.model, "output_fmt", "") == "NHWC":
            local = features.flatten(1, 2)
        else:
            local = features.flatten(2).transpose(1, 2)
        return F.normalize(self.model.forward_head(features, pre_logits=True).float(), dim=-1), local
