"""Cross-modal fusion, and the identity losses that train it."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.layers.attention import Attention, FeedForward, zeroed

NULL_TOKEN = "silence"  # its key in weights files


class Fusion(nn.Module):
    """Image and text tokens, each led by its global one -> a correction [batch, length] that starts at zero."""

    def __init__(self, width: int, heads: int, length: int) -> None:
        super().__init__()
        self.length = length
        self.register_parameter(NULL_TOKEN, nn.Parameter(torch.randn(1, 1, width)))
        self.regions_to_tokens = Attention(width, heads)
        self.tokens_to_regions = Attention(width, heads)
        self.together = Attention(width, heads)
        self.mix = FeedForward(width, 4 * width)
        self.output = nn.Sequential(nn.LayerNorm(width), zeroed(nn.Linear(width, length)))

    @property
    def null_token(self) -> nn.Parameter:
        """What the regions attend to when there is no caption."""
        return getattr(self, NULL_TOKEN)

    def forward(self, image: Tensor, text: Tensor, mask: Tensor) -> Tensor:
        text = torch.cat([self.null_token.expand_as(image[:, :1]), text], dim=1)
        always = torch.ones_like(image[..., 0], dtype=torch.bool)
        mask = torch.cat([always[:, :1], mask], dim=1)
        both = torch.cat([self.regions_to_tokens(image, text, mask), self.tokens_to_regions(text, image)], dim=1)
        # Only the first position is read, so self-attention is computed for it alone.
        fused = self.mix(self.together(both[:, :1], both, torch.cat([always, mask], dim=1)))
        return self.output(fused[:, 0]) / self.length**0.5


class LinearFusion(nn.Module):
    """The baseline: one linear layer on the encoder's vector and the caption's global feature, side by side."""

    def __init__(self, dim: int, width: int, length: int) -> None:
        super().__init__()
        self.output = zeroed(nn.Linear(dim + width, length))

    def forward(self, vector: Tensor, caption: Tensor, has_caption: Tensor) -> Tensor:
        both = [vector * vector.shape[1] ** 0.5, F.layer_norm(caption, caption.shape[1:]) * has_caption]
        return self.output(torch.cat(both, dim=1)) / self.output.out_features**0.5


def focal_loss(logits: Tensor, labels: Tensor, gamma: float) -> Tensor:
    """Cross-entropy, with each sample's scaled by (1 - its own probability of being right) ** gamma."""
    loss = F.cross_entropy(logits.float(), labels, reduction="none")
    return (loss * (-torch.expm1(-loss)).clamp_min(1e-12) ** gamma).mean()


def partner_logits(vectors: Tensor, identities: Tensor, scale: float, margin: float) -> tuple[Tensor, Tensor]:
    """Logits and labels for finding, among a batch's unit vectors, one's partner: rows 2k and 2k + 1 are one person."""
    rows = torch.arange(len(vectors), device=vectors.device)
    is_partner = rows == (rows ^ 1)[:, None]
    cosines = (vectors @ vectors.T).float() - margin * is_partner
    return (scale * cosines).masked_fill((identities[:, None] == identities) & ~is_partner, -torch.inf), rows ^ 1


def tail_loss(vectors: Tensor, identities: Tensor, share: float, softness: float) -> Tensor:
    """How often, smoothly counted, partners score below the highest `share` of all the batch's strangers.

    That is one minus the TAR at a low FAR. Unlike a softmax over each row, it holds every face to one threshold.
    """
    cosines = (vectors @ vectors.T).float()
    impostors = cosines[(identities[:, None] != identities).triu()]
    highest = impostors.topk(math.ceil(share * len(impostors))).values
    return ((highest[:, None] - cosines.diagonal(1)[::2]) / softness).sigmoid().sum(0).mean() / max(1, len(highest))
