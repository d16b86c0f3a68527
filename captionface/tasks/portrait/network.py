"""The appearance model: streams that each estimate everything, and a weighted sum of their logits.

One stream is a pretrained backbone on the portrait, which shows hair, hat and neck. The others are small heads on the
face encoder's features, which cost nothing more and have seen far more faces.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.encoders.sface import SFace
from captionface.errors import WeightsError
from captionface.faces.portrait import HEIGHT, WIDTH
from captionface.runtime.backbones import IMAGENET, timm_model
from captionface.runtime.network import TrainedNetwork
from captionface.runtime.pixels import prepare
from captionface.runtime.store import cached_first
from captionface.tasks.attributes.network import THUMBNAIL_PIXELS, AttributeNetwork, AttributeShape, Member
from captionface.tasks.attributes.predictor import THUMBNAIL
from captionface.tasks.portrait.rules import CONDITIONS
from captionface.tasks.portrait.streams import COMMITTEE, ENCODER, ENCODER_INPUTS, input_names
from captionface.text.vocabulary import (
    AGE_EDGES,
    AGE_NAMES,
    ATTRIBUTE_NAMES,
    CELEBA,
    EXPRESSION_NAMES,
    INDEX,
    YOUNG_BELOW,
)

RACE_CLASSES = 5
SIZES = (len(ATTRIBUTE_NAMES), len(EXPRESSION_NAMES), len(AGE_NAMES), len(CONDITIONS), RACE_CLASSES)
YOUNG_BINS = AGE_EDGES.tolist().index(YOUNG_BELOW)
DINO_SIZE = (168, 154)  # height and width, in whole patches


class Logits(NamedTuple):
    """The model's outputs, each [batch, classes]."""

    attributes: Tensor
    expressions: Tensor
    ages: Tensor
    conditions: Tensor
    race: Tensor


class _Convolutional(nn.Module):
    """A timm network. Its last map is pooled with learned weights, since each part of a face has its place."""

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        self.stages = timm_model(name, pretrained, features_only=True, out_indices=(-1,)).eval()
        with torch.no_grad():
            self.width, *cells = self.stages(torch.zeros(1, 3, HEIGHT, WIDTH))[0].shape[1:]
        self.pooling = nn.Parameter(torch.ones(self.width, *cells))

    def forward(self, pixels: Tensor) -> Tensor:
        return (self.stages(pixels)[0] * self.pooling).mean((2, 3))


class _Dino(nn.Module):
    """DINOv2's class token beside the mean of its patch tokens."""

    def __init__(self, name: str) -> None:
        from transformers import Dinov2Model

        super().__init__()
        try:
            self.stages = cached_first(lambda: Dinov2Model.from_pretrained(name, dtype=torch.float32))
        except Exception as error:  # transformers passes on the errors of the hub's client
            raise WeightsError(f"{name}: could not be loaded ({str(error).splitlines()[0]})") from error
        self.width = 2 * self.stages.config.hidden_size

    def forward(self, pixels: Tensor) -> Tensor:
        tokens = self.stages(F.interpolate(pixels, DINO_SIZE, mode="bilinear")).last_hidden_state
        return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], dim=1)


class _PortraitStream(nn.Module):
    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        self.backbone: Any = _Dino(name) if "dinov2" in name else _Convolutional(name, pretrained)
        self.neck = nn.Sequential(nn.Linear(self.backbone.width, 512), nn.LayerNorm(512), nn.ReLU(), nn.Dropout(0.1))
        self.head = nn.Linear(512, sum(SIZES))
        self.backbone.stages.to(memory_format=torch.channels_last)

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        features = self.backbone(prepare(inputs["portrait"], IMAGENET))
        with torch.autocast(features.device.type, enabled=False):
            return self.head(self.neck(features.float()))


class _EncoderStream(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.head = Member(AttributeShape(width=192), sum(SIZES))

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        return self.head(inputs["vector"], inputs["local"], prepare(inputs["thumbnail"], THUMBNAIL_PIXELS)).float()


class _CommitteeStream(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.committee = AttributeNetwork(AttributeShape())

    def forward(self, inputs: dict[str, Tensor]) -> Tensor:
        logits = self.committee.votes(*(inputs[name] for name in ENCODER_INPUTS)).float().mean(0)
        return F.pad(logits, (0, sum(SIZES) - CELEBA.stop))


class PortraitNetwork(TrainedNetwork):
    """What `streams.input_names` lists -> the probabilities of the estimates, of CONDITIONS, and of race.

    Args:
        streams: For each, ENCODER, COMMITTEE, or the name of a convolutional network in timm or of a DINOv2 on the hub.
        pretrained: Whether to start from timm's weights.

    Attributes:
        mixing: Each stream's weight [streams, outputs] in each logit. `joining.join` fits it and `bias`.

    Raises:
        WeightsError: A backbone cannot be loaded.
    """

    weights_kind = "portrait"
    mixing: Tensor
    bias: Tensor

    def __init__(self, streams: Sequence[str], pretrained: bool = False) -> None:
        super().__init__()
        self.names, self.inputs = list(streams), input_names(streams)
        heads = {ENCODER: _EncoderStream, COMMITTEE: _CommitteeStream}
        self.streams = nn.ModuleList(heads[n]() if n in heads else _PortraitStream(n, pretrained) for n in streams)
        self.register_buffer("mixing", torch.full((len(streams), sum(SIZES)), 1 / len(streams)))
        self.register_buffer("bias", torch.zeros(sum(SIZES)))

    def signature(self) -> list[tuple[Tensor, set[int]]]:
        """Return example inputs, whose batch size may vary."""
        examples = {
            "portrait": torch.zeros(2, HEIGHT, WIDTH, 3, dtype=torch.uint8),
            "vector": torch.ones(2, SFace.dim),
            "local": torch.ones(2, SFace.regions, SFace.channels),
            "thumbnail": torch.zeros(2, THUMBNAIL, THUMBNAIL, 3, dtype=torch.uint8),
        }
        return [(examples[name], {0}) for name in self.inputs]

    def votes(self, inputs: dict[str, Tensor]) -> Tensor:
        """Return each stream's logits [batch, streams, outputs] for inputs by name, whose pixels run from 0 to 255."""
        return torch.stack([stream(inputs) for stream in self.streams], dim=1)

    def mixed(self, votes: Tensor) -> Logits:
        """Add up the streams' logits. "Young" is read from the ages, so that the two always agree."""
        own = Logits(*((votes * self.mixing).sum(1) + self.bias).split(SIZES, dim=1))
        young = own.ages[:, :YOUNG_BINS].logsumexp(1, True) - own.ages[:, YOUNG_BINS:].logsumexp(1, True)
        place = INDEX["Young"]
        return own._replace(attributes=torch.cat([own.attributes[:, :place], young, own.attributes[:, place + 1 :]], 1))

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the estimates in the vocabulary's order, the conditions, and the classes of race."""
        logits = self.mixed(self.votes(dict(zip(self.inputs, inputs, strict=True))))
        estimates = torch.cat([logits.attributes.sigmoid(), logits.expressions.softmax(1), logits.ages.softmax(1)], 1)
        return estimates, logits.conditions.sigmoid(), logits.race.softmax(1)
