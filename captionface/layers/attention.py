"""Transformer parts that CaptionFace and GPTFace share."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def scaled_attention(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None) -> Tensor:
    """Compute scaled dot-product attention, and join the heads.

    Args:
        query, key, value: [batch, heads, length, size].
        mask: Is added to the scores.

    Returns:
        [batch, query length, heads * size].
    """
    # Written out, because on a CPU the backward pass of PyTorch's fused attention is several times slower.
    scores = query @ key.transpose(2, 3) * query.shape[3] ** -0.5
    if mask is not None:
        scores = scores + mask.to(scores.dtype)
    return (scores.softmax(-1) @ value).transpose(1, 2).flatten(2)


def additive_mask(visible: Tensor) -> Tensor:
    """Turn a boolean mask into a term for attention scores: 0 where visible, and very negative elsewhere."""
    return torch.zeros_like(visible, dtype=torch.float32).masked_fill(~visible, -1e4)


def split_heads(x: Tensor, heads: int) -> Tensor:
    """Reshape [batch, length, heads * size] to [batch, heads, length, size]."""
    return x.unflatten(2, (heads, -1)).transpose(1, 2)


class Attention(nn.Module):
    """Pre-norm residual attention from `x` to a context. It starts as the identity.

    Args:
        width: The channels of `x`.
        heads: The number of attention heads.
        context: The context's channels, by default `width`.
        inner: The channels of all heads together, by default `width`.
    """

    def __init__(self, width: int, heads: int, context: int | None = None, inner: int | None = None) -> None:
        super().__init__()
        context, inner = context or width, inner or width
        self.heads = heads
        self.norm = nn.LayerNorm(width)
        self.query = nn.Linear(width, inner)
        self.key = nn.Linear(context, inner, bias=False)
        self.value = nn.Linear(context, inner)
        self.output = zeroed(nn.Linear(inner, width))

    def project_keys_values(self, context: Tensor) -> tuple[Tensor, Tensor]:
        """Return the context's keys and values, which a decoder computes only once."""
        context = F.layer_norm(context, (self.key.in_features,))
        return split_heads(self.key(context), self.heads), split_heads(self.value(context), self.heads)

    def attend(self, x: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None) -> Tensor:
        """Add to `x` what it reads from projected keys and values. `mask` is added to the scores."""
        return x + self.output(scaled_attention(split_heads(self.query(self.norm(x)), self.heads), key, value, mask))

    def forward(self, x: Tensor, context: Tensor, visible: Tensor | None = None) -> Tensor:
        """Attend to a context. `visible` [batch, context length] is false for padding."""
        mask = None if visible is None else additive_mask(visible[:, None, None])
        return self.attend(x, *self.project_keys_values(context), mask)


class FeedForward(nn.Module):
    """A pre-norm two-layer perceptron, added to its input. It starts as the identity."""

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), zeroed(nn.Linear(hidden, width))
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x)


def zeroed(layer: nn.Linear) -> nn.Linear:
    """Set a layer's weights and bias to zero, and return it."""
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer
