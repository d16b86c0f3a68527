"""GPTFace (Hasan, Sami, Nasrabadi and Dawson, 2025): GPT-2 that attends to a face encoder's features."""

from collections.abc import Sequence
from typing import Annotated, Any

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.layers.attention import Attention, FeedForward, additive_mask
from captionface.layers.projection import ImageProjection
from captionface.layers.sizes import FeatureSizes
from captionface.runtime.network import TrainedNetwork
from captionface.runtime.settings import Settings, Share, check_heads
from captionface.text.attributes import NAMES
from gptface import gpt2
from gptface.gpt2 import KeysValues


class GPTFaceShape(Settings):
    """The sizes of GPTFace's layers."""

    width: PositiveInt = 256  # of the projection network
    heads: PositiveInt = 4
    cross_width: PositiveInt = 128  # inside the cross-attention; GPT-2's own is 768
    cross_heads: PositiveInt = 4
    layers: Annotated[int, Field(ge=1, le=gpt2.LAYERS)] = gpt2.LAYERS
    dropout: Share = 0.2
    tune_gpt2: bool = False

    def model_post_init(self, context: object) -> None:
        check_heads(self.width, self.heads)
        check_heads(self.cross_width, self.cross_heads)


class ProjectionNetwork(nn.Module):
    """A vector and a local map -> image tokens [batch, 2 + regions, width] and attribute logits [batch, 40]."""

    def __init__(self, shape: GPTFaceShape, inputs: FeatureSizes) -> None:
        super().__init__()
        self.image = ImageProjection(inputs.dim, inputs.regions, inputs.channels, shape.width, shape.dropout)
        self.attention = Attention(shape.width, shape.heads)
        self.mix = FeedForward(shape.width, 2 * shape.width)
        self.attributes = nn.Sequential(nn.LayerNorm(shape.width), nn.Linear(shape.width, len(NAMES)))
        self.attribute_token = nn.Linear(len(NAMES), shape.width)

    def forward(self, vector: Tensor, local: Tensor) -> tuple[Tensor, Tensor]:
        whole, regions = self.image(vector, local)
        tokens = torch.cat([whole[:, None], regions], dim=1)
        tokens = self.mix(self.attention(tokens, tokens))
        logits = self.attributes(tokens[:, 0])
        # The estimates as a token of their own: a caption's few words teach too little to find them again.
        estimates = self.attribute_token(4 * logits.detach().float().sigmoid())
        return torch.cat([estimates[:, None], tokens], dim=1), logits


class GPTFaceNetwork(TrainedNetwork):
    """Tokens are indices into `vocabulary`, a list of GPT-2's ids. Index 0 begins and ends a caption."""

    weights_kind = "gptface"

    def __init__(self, shape: GPTFaceShape, vocabulary: list[int], inputs: FeatureSizes = FeatureSizes()) -> None:
        super().__init__()
        self.inputs = inputs
        self.projection = ProjectionNetwork(shape, inputs)
        self.gpt2 = gpt2.PretrainedGPT2(vocabulary, shape.layers).requires_grad_(shape.tune_gpt2)
        self.cross = nn.ModuleList(
            Attention(gpt2.WIDTH, shape.cross_heads, shape.width, shape.cross_width) for _ in range(shape.layers)
        )
        # A frozen GPT-2 gets a trained correction to its output layer; a tuned one moves its own embeddings.
        self.retuning = None if shape.tune_gpt2 else nn.Parameter(torch.zeros(len(vocabulary), gpt2.WIDTH))
        self.attributes = nn.Linear(gpt2.WIDTH, len(NAMES))

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> GPTFaceNetwork:
        return cls(
            GPTFaceShape(**settings["shape"]), settings["vocabulary"], FeatureSizes(**settings.get("inputs", {}))
        )

    def project_keys_values(self, image_tokens: Tensor) -> list[KeysValues]:
        """Return each block's cross-attention keys and values of the image tokens."""
        return [cross.project_keys_values(image_tokens) for cross in self.cross]  # type: ignore[operator]

    def decode(
        self, tokens: Tensor, positions: Tensor, image: Sequence[KeysValues], past: Sequence[KeysValues] = ()
    ) -> tuple[Tensor, Tensor, list[KeysValues]]:
        """Next-token logits, the decoder's states before their last norm, and each block's keys and values."""
        x = self.gpt2.wte(tokens) + self.gpt2.wpe(positions)
        places = torch.arange(tokens.shape[1] + (past[0][0].shape[2] if past else 0), device=x.device)
        mask, present = additive_mask(places <= positions[:, None]), []
        for i, (block, cross) in enumerate(zip(self.gpt2.h, self.cross, strict=True)):
            x, keys_values = block(x, mask, cross, image[i], past[i] if past else None)
            present.append(keys_values)
        with torch.autocast(x.device.type, enabled=False):  # GPT-2's logits lie near -100, where bf16 steps by 0.5
            logits = F.linear(self.gpt2.ln_f(x), self.gpt2.wte.weight)
            if self.retuning is not None:
                logits = logits + F.linear(F.layer_norm(x, (gpt2.WIDTH,)), self.retuning)
        return logits, x, present

    def forward(self, image_tokens: Tensor, tokens: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """Teacher forcing: next-token logits [batch, length, vocabulary], and attribute logits from the mean state."""
        positions = torch.arange(tokens.shape[1], device=tokens.device)
        logits, states, _ = self.decode(tokens, positions, self.project_keys_values(image_tokens))
        mean = (F.layer_norm(states, (gpt2.WIDTH,)) * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)
        return logits, self.attributes(mean)
