"""Cross-modal fusion, and the identity losses that train it."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.layers.attention import Attention, FeedForward, zeroed

NULL_TOKEN = "silence"  # the key in weights files of what the regions attend to when there is no caption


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

    def forward(self, image: Tensor, text: Tensor, mask: Tensor) -> Tensor:
        text = torch.cat([self.get_parameter(NULL_TOKEN).expand_as(image[:, :1]), text], dim=1)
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
    """Return cross-entropy, with each sample's scaled by (1 - its probability of the true class) ** gamma."""
    loss = F.cross_entropy(logits.float(), labels, reduction="none")
    return (loss * (-torch.expm1(-loss)).clamp_min(1e-12) ** gamma).mean()


def partner_logits(vectors: Tensor, identities: Tensor, scale: float, margin: float) -> tuple[Tensor, Tensor]:
    """Pose finding each vector's partner in the batch as classification with an additive margin.

    Args:
        vectors: Of unit length. Rows 2k and 2k + 1 are partners: two photos of one person.
        identities: [batch]. A person's further photos are not negatives.
        scale: Multiplies the cosines.
        margin: Is taken off the partner's cosine.

    Returns:
        Logits [batch, batch], and labels [batch].
    """
    rows = torch.arange(len(vectors), device=vectors.device)
    is_partner = rows == (rows ^ 1)[:, None]
    cosines = (vectors @ vectors.T).float() - margin * is_partner
    return (scale * cosines).masked_fill((identities[:, None] == identities) & ~is_partner, -torch.inf), rows ^ 1


def tail_loss(vectors: Tensor, identities: Tensor, share: float, softness: float) -> Tensor:
    """Return a smooth estimate of one minus the TAR at a low FAR.

    Unlike a softmax over each row, it holds every face to one threshold.

    Args:
        vectors: Of unit length. Rows 2k and 2k + 1 are a genuine pair.
        identities: [batch].
        share: The share of the batch's impostor scores, the highest, that genuine scores are compared with.
        softness: The temperature of the sigmoid that compares them.
    """
    cosines = (vectors @ vectors.T).float()
    impostors = cosines[(identities[:, None] != identities).triu()]
    highest = impostors.topk(math.ceil(share * len(impostors))).values
    return ((highest[:, None] - cosines.diagonal(1)[::2]) / softness).sigmoid().sum(0).mean() / max(1, len(highest))
