"""A backbone with a head for each of age, gender and race."""

from typing import Annotated, Any

import torch
from pydantic import Field
from torch import Tensor, nn

from captionface.runtime.backbones import IMAGENET, timm_model
from captionface.runtime.network import TrainedNetwork
from captionface.runtime.pixels import prepare
from captionface.runtime.settings import Settings, Share
from captionface.tasks.appearance.multiscale import MultiScale, Stages
from captionface.tasks.appearance.predictor import CLASSES, SIZES, Region, Trait

# Each stage's width and residual blocks, for the networks that are trained from scratch.
SMALL = {"perigender-v2": ((24, 48, 96, 160), (0, 1, 1, 1)), "periage-v2": ((32, 64, 112, 176), (0, 1, 1, 1))}
HYBRID = "periage-resnet34"


class AppearanceShape(Settings):
    """What it takes to build the network."""

    backbone: str = "mobilenetv2_100.ra_in1k"  # one of SMALL, HYBRID, or a timm model's name
    region: Region = "face"
    traits: Annotated[tuple[Trait, ...], Field(min_length=1)] = ("age", "gender", "race")
    dropout: Share = 0.2


def _backbone(name: str, pretrained: bool) -> Any:
    if name in SMALL:
        return MultiScale(Stages(*SMALL[name]), SMALL[name][0], 256)
    if name == HYBRID:
        stages = timm_model("resnet34.a1_in1k", pretrained, features_only=True, out_indices=(1, 2, 3, 4))
        return MultiScale(stages, stages.feature_info.channels(), 512)
    return timm_model(name, pretrained, num_classes=0)


class AppearanceNetwork(TrainedNetwork):
    """uint8 RGB crops [batch, height, width, 3] -> features [batch, channels], then each trait's probabilities."""

    weights_kind = "appearance"

    def __init__(self, shape: AppearanceShape, pretrained: bool = True) -> None:
        super().__init__()
        self.region = shape.region
        self.backbone = _backbone(shape.backbone, pretrained)
        width = getattr(self.backbone, "head_hidden_size", self.backbone.num_features)
        self.dropout = nn.Dropout(shape.dropout)
        self.heads = nn.ModuleDict({trait: nn.Linear(width, CLASSES[trait]) for trait in shape.traits})
        self.to(memory_format=torch.channels_last)

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> AppearanceNetwork:
        """Build an untrained network, without downloading its backbone's weights."""
        return cls(AppearanceShape(**settings["shape"]), pretrained=False)

    def signature(self) -> list[tuple[Tensor, set[int]]]:
        """Return an example input, whose batch size may vary."""
        return [(torch.zeros(2, *SIZES[self.region][::-1], 3, dtype=torch.uint8), {0})]

    def features(self, crops: Tensor) -> Tensor:
        """Return the backbone's pooled features [batch, channels]."""
        return self.backbone(prepare(crops, IMAGENET))

    def logits(self, features: Tensor) -> dict[str, Tensor]:
        """Return each trait's logits."""
        return {trait: head(self.dropout(features)).float() for trait, head in self.heads.items()}

    def forward(self, crops: Tensor) -> tuple[Tensor, ...]:
        """Estimate from the mean of the features of each crop and its mirror image."""
        features = self.features(torch.cat([crops, crops.flip(2)])).unflatten(0, (2, -1)).mean(0)
        return features, *(logits.softmax(-1) for logits in self.logits(features).values())
