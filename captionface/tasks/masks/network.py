"""A backbone with a head for the mask's type, bare included, and one for its box."""

from typing import Any

import torch
from torch import Tensor, nn

from captionface.faces.frame import FRAME
from captionface.layers.attention import zeroed
from captionface.runtime.backbones import IMAGENET, timm_model
from captionface.runtime.network import TrainedNetwork
from captionface.runtime.pixels import prepare

USUAL_BOX = ((0.21, 0.45), (0.79, 0.92))  # in shares of the frame


class MaskNetwork(TrainedNetwork):
    """uint8 RGB frames [batch, 128, 128, 3] -> probabilities of bare and each type, and box corners [batch, 2, 2]."""

    weights_kind = "masks"

    def __init__(self, backbone: str, types: int, pretrained: bool = True) -> None:
        super().__init__()
        self.backbone = timm_model(backbone, pretrained, num_classes=0)
        width = self.backbone.num_features
        self.kind = nn.Sequential(nn.Dropout(0.3), nn.Linear(width, 1 + types))
        # A box needs to know where things are, which pooling forgets.
        squeeze = nn.Conv2d(width, 16, 1), nn.ReLU(), nn.AdaptiveAvgPool2d(4), nn.Flatten()
        self.place = nn.Sequential(*squeeze, zeroed(nn.Linear(16 * 4 * 4, 4)))
        self.to(memory_format=torch.channels_last)

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> MaskNetwork:
        return cls(settings["backbone"], len(settings["types"]), pretrained=False)

    def signature(self) -> list[tuple[Tensor, set[int]]]:
        return [(torch.zeros(2, FRAME, FRAME, 3, dtype=torch.uint8), {0})]

    def logits_and_corners(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """Return what `forward` does, but with logits for the loss."""
        features = self.backbone.forward_features(prepare(frames, IMAGENET))
        shares = torch.tensor(USUAL_BOX, device=frames.device) + 0.1 * self.place(features).float().unflatten(1, (2, 2))
        return self.kind(features.mean((2, 3))).float(), FRAME * shares

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        logits, corners = self.logits_and_corners(frames)
        return logits.softmax(1), corners
