"""CaptionFace (Hasan, Sami, Nasrabadi and Dawson, 2025): one vector from a face and, if there is one, its caption."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.fusion.cross_modal import Fusion, LinearFusion
from captionface.fusion.crowding import Crowding
from captionface.layers.projection import ImageProjection, TextProjection
from captionface.layers.sizes import FeatureSizes
from captionface.runtime.network import TrainedNetwork
from captionface.runtime.settings import Settings, Share, check_heads
from captionface.text.attributes import NAMES

if TYPE_CHECKING:
    from captionface.text.transformer import Transformer

EXTRA_DIMENSIONS = 128  # coordinates that the fused vector has beyond the encoder's

Tokens = tuple[Tensor, Tensor]  # a global feature [batch, width] and local ones [batch, count, width]


class CaptionFaceShape(Settings):
    """The network's hyperparameters, which a config sets under `shape`."""

    width: PositiveInt = 256  # of the space that faces and captions share
    heads: PositiveInt = 4
    dropout: Share = 0.2
    fusion: Literal["attention", "linear"] = "attention"

    def model_post_init(self, context: object) -> None:
        check_heads(self.width, self.heads)


class CaptionFaceNetwork(TrainedNetwork):
    """An encoder's vector and map, a caption's token features and mask, auxiliary tokens -> a unit vector.

    A row whose mask is all false has no caption. `language` is a text encoder that is tuned and saved with the rest.
    """

    weights_kind = "captionface"

    def __init__(
        self, shape: CaptionFaceShape, inputs: FeatureSizes = FeatureSizes(), language: Transformer | None = None
    ) -> None:
        super().__init__()
        width, self.inputs, self.length = shape.width, inputs, inputs.dim + EXTRA_DIMENSIONS
        self.image = ImageProjection(inputs.dim, inputs.regions, inputs.channels, width, shape.dropout)
        self.text = TextProjection(inputs.text, width)
        self.attributes = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, len(NAMES)))
        linear, length = shape.fusion == "linear", self.length
        self.fusion = LinearFusion(inputs.dim, width, length) if linear else Fusion(width, shape.heads, length)
        self.crowding = Crowding(self.length)
        self.auxiliary = nn.ModuleList(nn.Sequential(nn.LayerNorm(c), nn.Linear(c, width)) for c in inputs.auxiliary)
        self.language = language

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> CaptionFaceNetwork:
        language = None
        if "text" in settings and settings["text"]["identity"] is None:
            from captionface.text.transformer import Transformer

            language = Transformer(settings["text"]["name"])
        return cls(CaptionFaceShape(**settings["shape"]), FeatureSizes(**settings.get("inputs", {})), language)

    def signature(self) -> list[tuple[Tensor, set[int]]]:
        text = [(torch.ones(2, 5, self.inputs.text), {0, 1}), (torch.ones(2, 5, dtype=torch.bool), {0, 1})]
        return [*self.inputs.image_signature(), *text, *((torch.ones(2, 1, c), {0, 1}) for c in self.inputs.auxiliary)]

    def fuse(self, vector: Tensor, image: Tokens, text: Tokens, mask: Tensor, extra: Sequence[Tensor] = ()) -> Tensor:
        """Add a learned correction to the encoder's vector, so that training starts from the encoder's accuracy.

        Args:
            vector: The encoder's [batch, dim].
            image, text: The projected features.
            mask: [batch, tokens], false for padding.
            extra: Each auxiliary encoder's tokens.

        Returns:
            Unit vectors [batch, dim + EXTRA_DIMENSIONS], before score normalisation.
        """
        if isinstance(self.fusion, LinearFusion):
            correction = self.fusion(vector, text[0], mask[:, :1])
        else:
            more = (project(tokens.float()) for project, tokens in zip(self.auxiliary, extra, strict=True))
            image_tokens = torch.cat([image[0][:, None], image[1], *more], dim=1)
            text_tokens = torch.cat([text[0][:, None], text[1]], dim=1)
            correction = self.fusion(image_tokens, text_tokens, torch.cat([mask[:, :1], mask], dim=1))
        return F.normalize(F.pad(vector, (0, EXTRA_DIMENSIONS)) + correction.float(), dim=-1)

    def forward(self, vector: Tensor, local: Tensor, tokens: Tensor, mask: Tensor, *extra: Tensor) -> tuple[Tensor]:
        fused = self.fuse(vector, self.image(vector, local), self.text(tokens, mask), mask, extra)
        return (self.crowding.allow_for(fused),)
