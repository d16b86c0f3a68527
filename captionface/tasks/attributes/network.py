"""A committee of small heads that read the 40 attributes from an encoder's features and a thumbnail of the face."""

from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from captionface.encoders.sface import SFace
from captionface.layers.attention import FeedForward
from captionface.layers.projection import ImageProjection
from captionface.runtime.network import TrainedNetwork
from captionface.runtime.pixels import prepare
from captionface.runtime.settings import Settings, Share
from captionface.runtime.weights import Pixels
from captionface.tasks.attributes.predictor import THUMBNAIL
from captionface.text.attributes import NAMES

THUMBNAIL_PIXELS = Pixels("RGB", mean=128.0, std=64.0)


class AttributeShape(Settings):
    """What it takes to build the network."""

    members: PositiveInt = 5
    width: PositiveInt = 96
    dropout: Share = 0.25


class Member(nn.Module):
    """One head of the committee, with this many logits."""

    def __init__(self, shape: AttributeShape, outputs: int = len(NAMES)) -> None:
        super().__init__()
        self.features = ImageProjection(SFace.dim, SFace.regions, SFace.channels, shape.width, shape.dropout)
        # An encoder of identity learns to overlook colour, which hair and makeup are told by.
        self.colours = nn.Sequential(
            *(
                nn.Conv2d(3, 32, 4, stride=2, padding=1),
                nn.GELU(),
                nn.Conv2d(32, 32, 4, stride=2, padding=1),
                nn.GELU(),
            ),
            *(nn.Flatten(), nn.Dropout(shape.dropout), nn.Linear(32 * (THUMBNAIL // 4) ** 2, shape.width)),
        )
        both = 2 * shape.width
        self.output = nn.Sequential(FeedForward(both, both), nn.LayerNorm(both), nn.Linear(both, outputs))

    def forward(self, vector: Tensor, local: Tensor, pixels: Tensor) -> Tensor:
        """Return logits [batch, outputs]."""
        return self.output(torch.cat([self.features(vector, local)[0], self.colours(pixels)], dim=1))


class AttributeNetwork(TrainedNetwork):
    """A vector, a local map and a uint8 RGB thumbnail [batch, 28, 28, 3] -> probabilities [batch, 40]."""

    weights_kind = "attributes"

    def __init__(self, shape: AttributeShape) -> None:
        super().__init__()
        self.members = nn.ModuleList(Member(shape) for _ in range(shape.members))

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> AttributeNetwork:
        """Build an untrained network."""
        return cls(AttributeShape(**settings["shape"]))

    def signature(self) -> list[tuple[Tensor, set[int]]]:
        """Return example inputs, whose batch size may vary."""
        thumbnail = torch.zeros(2, THUMBNAIL, THUMBNAIL, 3, dtype=torch.uint8)
        return [(torch.ones(2, SFace.dim), {0}), (torch.ones(2, SFace.regions, SFace.channels), {0}), (thumbnail, {0})]

    def votes(self, vector: Tensor, local: Tensor, thumbnail: Tensor) -> Tensor:
        """Return each member's logits [members, batch, 40]."""
        pixels = prepare(thumbnail, THUMBNAIL_PIXELS)
        return torch.stack([member(vector, local, pixels) for member in self.members])

    def forward(self, vector: Tensor, local: Tensor, thumbnail: Tensor) -> tuple[Tensor]:
        """Return the probabilities of the members' mean logits."""
        return (self.votes(vector, local, thumbnail).float().mean(0).sigmoid(),)
