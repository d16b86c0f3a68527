"""GPTFace (Hasan, Sami, Nasrabadi and Dawson, 2025): GPT-2 that attends to a face's features and estimates."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import torch
from pydantic import Field, NonNegativeInt, PositiveInt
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

LEVEL_TOKENS = 4  # that a prompt's levels are projected to

# Whose estimates the decoder attends to: the appearance model's, the projection network's, or none, as in the paper.
Estimates = Literal["appearance", "own", "none"]


class PromptSizes(Settings):
    """The sizes of what `prompts.prompt` makes."""

    tokens: PositiveInt
    slots: PositiveInt
    levels: PositiveInt


class GPTFaceShape(Settings):
    """The sizes of the trained parts, and how much of GPT-2 is used."""

    width: PositiveInt = 256  # of the projection network
    heads: PositiveInt = 4
    cross_width: PositiveInt = 128  # inside the cross-attention; GPT-2's own is 768
    cross_heads: PositiveInt = 4
    adapter_width: NonNegativeInt = 0  # of a trained perceptron after each block; 0 is none
    layers: Annotated[int, Field(ge=1, le=gpt2.LAYERS)] = gpt2.LAYERS
    dropout: Share = 0.2
    tune_gpt2: bool = False

    def model_post_init(self, context: object) -> None:
        """Raise ValueError if a width cannot be split among its heads."""
        check_heads(self.width, self.heads)
        check_heads(self.cross_width, self.cross_heads)


class ProjectionNetwork(nn.Module):
    """Turns an encoder's features into tokens. With `own_estimates`, its 40 attribute estimates are one more."""

    def __init__(self, shape: GPTFaceShape, inputs: FeatureSizes, own_estimates: bool) -> None:
        super().__init__()
        self.image = ImageProjection(inputs.dim, inputs.regions, inputs.channels, shape.width, shape.dropout)
        self.attention = Attention(shape.width, shape.heads)
        self.mix = FeedForward(shape.width, 2 * shape.width)
        self.attributes = nn.Sequential(nn.LayerNorm(shape.width), nn.Linear(shape.width, len(NAMES)))
        self.attribute_token = nn.Linear(len(NAMES), shape.width) if own_estimates else None

    def forward(self, vector: Tensor, local: Tensor) -> tuple[Tensor, Tensor]:
        """Return image tokens [batch, tokens, width] and attribute logits [batch, 40] for vectors and local maps."""
        whole, regions = self.image(vector, local)
        tokens = torch.cat([whole[:, None], regions], dim=1)
        tokens = self.mix(self.attention(tokens, tokens))
        logits = self.attributes(tokens[:, 0])
        if self.attribute_token is None:
            return tokens, logits
        # The estimates as a token of their own: a caption's few words teach too little to find them again.
        estimates = self.attribute_token(4 * logits.detach().float().sigmoid())
        return torch.cat([estimates[:, None], tokens], dim=1), logits


class PromptNetwork(nn.Module):
    """Embeds a prompt: a token for each of its slots, and a few for the levels of all estimates."""

    def __init__(self, sizes: PromptSizes, width: int, heads: int) -> None:
        super().__init__()
        self.sizes = sizes
        self.embedding = nn.Embedding(sizes.tokens, width)
        self.levels = nn.Linear(sizes.levels, LEVEL_TOKENS * width)
        nn.init.zeros_(self.levels.weight)  # so an estimate that training never knew has no effect
        nn.init.normal_(self.levels.bias, std=0.5)
        self.mix = FeedForward(width, 2 * width)
        # So that a finding knows what stands around it, which decides between a comma and "and".
        self.attention, self.together = Attention(width, heads), FeedForward(width, 2 * width)

    def forward(self, tokens: Tensor, levels: Tensor) -> Tensor:
        """Return [batch, slots + LEVEL_TOKENS, width] for tokens [batch, slots] and levels [batch, levels]."""
        projected = self.mix(self.levels(levels).float().unflatten(1, (LEVEL_TOKENS, -1)))
        both = torch.cat([self.embedding(tokens), projected], dim=1)
        return self.together(self.attention(both, both))


class GPTFaceNetwork(TrainedNetwork):
    """The captioner.

    Args:
        shape: The sizes of its parts.
        vocabulary: GPT-2's ids. A token is an index into this list, and index 0 begins and ends a caption.
        inputs: The sizes of the encoder's features.
        estimates: Which estimates the decoder attends to.
        prompt: The sizes of a prompt, which goes with the appearance model's estimates.
    """

    weights_kind = "gptface"

    def __init__(
        self,
        shape: GPTFaceShape,
        vocabulary: list[int],
        inputs: FeatureSizes = FeatureSizes(),
        estimates: Estimates = "none",
        prompt: PromptSizes | None = None,
    ) -> None:
        super().__init__()
        self.inputs = inputs
        self.projection = ProjectionNetwork(shape, inputs, own_estimates=estimates == "own")
        self.prompt = PromptNetwork(prompt, shape.width, shape.heads) if prompt else None
        self.gpt2 = gpt2.PretrainedGPT2(vocabulary, shape.layers).requires_grad_(shape.tune_gpt2)
        self.cross = nn.ModuleList(
            Attention(gpt2.WIDTH, shape.cross_heads, shape.width, shape.cross_width) for _ in range(shape.layers)
        )
        self.adapters = nn.ModuleList(
            FeedForward(gpt2.WIDTH, shape.adapter_width) if shape.adapter_width else nn.Identity() for _ in self.cross
        )
        # A frozen GPT-2 gets a trained correction to its output layer; a tuned one moves its own embeddings.
        self.retuning = None if shape.tune_gpt2 else nn.Parameter(torch.zeros(len(vocabulary), gpt2.WIDTH))
        self.attributes = nn.Linear(gpt2.WIDTH, len(NAMES))

    @classmethod
    def from_settings(cls, settings: dict[str, Any]) -> GPTFaceNetwork:
        """Build an untrained network from a header. One of release 0.1.0 names no estimates, and has its own."""
        shape, inputs = GPTFaceShape(**settings["shape"]), FeatureSizes(**settings.get("inputs", {}))
        prompt = PromptSizes(**settings["prompt"]) if "prompt" in settings else None
        return cls(shape, settings["vocabulary"], inputs, settings.get("estimates", "own"), prompt)

    def context(self, vector: Tensor, local: Tensor, *prompt: Tensor) -> tuple[Tensor, Tensor]:
        """Return all the tokens that the decoder attends to, and the projection network's attribute logits."""
        tokens, logits = self.projection(vector, local)
        return (torch.cat([self.prompt(*prompt), tokens], dim=1) if self.prompt else tokens), logits

    def project_keys_values(self, image_tokens: Tensor) -> list[KeysValues]:
        """Return each block's cross-attention keys and values, which decoding computes only once."""
        return [cross.project_keys_values(image_tokens) for cross in self.cross]  # type: ignore[operator]

    def decode(
        self, tokens: Tensor, positions: Tensor, image: Sequence[KeysValues], past: Sequence[KeysValues] = ()
    ) -> tuple[Tensor, Tensor, list[KeysValues]]:
        """Run the decoder.

        Args:
            tokens: [batch, length].
            positions: Their places in the captions [length].
            image: As `project_keys_values` returns it.
            past: Each block's keys and values of the earlier tokens.

        Returns:
            Next-token logits, the states before their last norm, and each block's keys and values so far.
        """
        x = self.gpt2.wte(tokens) + self.gpt2.wpe(positions)
        places = torch.arange(tokens.shape[1] + (past[0][0].shape[2] if past else 0), device=x.device)
        mask, present = additive_mask(places <= positions[:, None]), []
        for i, (block, cross) in enumerate(zip(self.gpt2.h, self.cross, strict=True)):
            x, keys_values = block(x, mask, cross, image[i], past[i] if past else None)
            x = self.adapters[i](x)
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
