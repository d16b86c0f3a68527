"""CaptionFace (Hasan, Sami, Nasrabadi and Dawson, 2025): one vector from a face and, if there is one, its caption."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.encoders.sface import SFace
from captionface.model.crowding import Crowding
from captionface.model.fusion import Fusion, LinearFusion
from captionface.model.projection import ImageProjection, TextProjection
from captionface.runtime import checkpoint
from captionface.runtime.settings import Settings, Share, check_heads
from captionface.text import encoder as text_encoder
from captionface.text.attributes import NAMES


class CaptionFaceShape(Settings):
    width: Annotated[int, Field(gt=SFace.dim)] = 256
    heads: PositiveInt = 4
    dropout: Share = 0.2
    fusion: Literal["attention", "linear"] = "attention"

    def model_post_init(self, context: object) -> None:
        check_heads(self.width, self.heads)


class CaptionFaceNetwork(nn.Module):
    """An encoder's vector and local map, and a caption's token features and mask -> a unit vector [batch, width].

    A row whose mask is all false has no caption.
    """

    def __init__(self, shape: CaptionFaceShape) -> None:
        super().__init__()
        self.width = shape.width
        self.image = ImageProjection(SFace.dim, SFace.regions, SFace.channels, shape.width, shape.dropout)
        self.text = TextProjection(text_encoder.WIDTH, shape.width)
        self.attributes = nn.Sequential(nn.LayerNorm(shape.width), nn.Linear(shape.width, len(NAMES)))
        linear = shape.fusion == "linear"
        self.fusion = LinearFusion(SFace.dim, shape.width) if linear else Fusion(shape.width, shape.heads)
        self.crowding = Crowding(shape.width)

    @classmethod
    def from_file(cls, path: Path) -> CaptionFaceNetwork:
        model = cls(CaptionFaceShape(**checkpoint.read_settings(path, "captionface")["shape"]))
        checkpoint.load_into(model, path)
        return model.eval()

    def signature(self) -> list[tuple[Tensor, set[int]]]:
        image = [(torch.ones(2, SFace.dim), {0}), (torch.ones(2, SFace.regions, SFace.channels), {0})]
        return [*image, (torch.ones(2, 5, text_encoder.WIDTH), {0, 1}), (torch.ones(2, 5, dtype=torch.bool), {0, 1})]

    def fuse(self, vector: Tensor, image: tuple[Tensor, Tensor], text: tuple[Tensor, Tensor], mask: Tensor) -> Tensor:
        """The encoder's vector plus a learned correction, so that training starts from the encoder's own accuracy."""
        if isinstance(self.fusion, LinearFusion):
            correction = self.fusion(vector, text[0], mask[:, :1])
        else:
            image_tokens, text_tokens = (torch.cat([whole[:, None], parts], dim=1) for whole, parts in (image, text))
            correction = self.fusion(image_tokens, text_tokens, torch.cat([mask[:, :1], mask], dim=1))
        return F.normalize(F.pad(vector, (0, self.width - SFace.dim)) + correction.float(), dim=-1)

    def forward(self, vector: Tensor, local: Tensor, tokens: Tensor, mask: Tensor) -> tuple[Tensor]:
        return (self.crowding.allow_for(self.fuse(vector, self.image(vector, local), self.text(tokens, mask), mask)),)
