"""Score normalisation inside a unit vector.

A common-looking face scores high with many impostors, and an unusual one with few, so one threshold suits neither. The
vector's last coordinate is large for unusual faces and small for common ones, which adds to their scores accordingly.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.layers.attention import zeroed

SPREAD = 0.02  # about the standard deviation of crowding over faces
USUAL, SLOPE = 0.35, 1.8  # the last coordinate of a usual face, and its fall for each unit of crowding
QUEUE_SIZE, NEIGHBOURS = 8192, 32


class Crowding(nn.Module):
    """Unit vectors -> [batch]: the mean cosine to the nearest impostors, less that of the usual face."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden, self.output = nn.Linear(width, 2 * width), zeroed(nn.Linear(2 * width, 1))

    def forward(self, vectors: Tensor) -> Tensor:
        hidden = self.hidden(vectors * vectors.shape[1] ** 0.5).relu().square()
        return self.output(hidden)[:, 0].float() * SPREAD / 4

    def allow_for(self, vectors: Tensor) -> Tensor:
        """Normalise scores: set each unit vector's last coordinate from its estimated crowding."""
        last = (USUAL - SLOPE * self(vectors)).clamp(0, 2 * USUAL)[:, None]
        return torch.cat([F.normalize(vectors[:, :-1], dim=1) * (1 - last**2).sqrt(), last], dim=1)


class Crowd(nn.Module):
    """A queue of the latest training faces, among which crowding is measured."""

    vectors: Tensor
    identities: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("vectors", torch.zeros(QUEUE_SIZE, width))
        self.register_buffer("identities", torch.full((QUEUE_SIZE,), -1))

    def loss(self, estimate: Tensor, vectors: Tensor, identities: Tensor) -> Tensor:
        """Add the faces to the queue, and return the squared error of their estimated crowding."""
        self.vectors = torch.cat([vectors, self.vectors])[:QUEUE_SIZE]
        self.identities = torch.cat([identities, self.identities])[:QUEUE_SIZE]
        cosines = (vectors @ self.vectors.T).float().masked_fill(identities[:, None] == self.identities, -1)
        measured = cosines.topk(NEIGHBOURS).values.mean(1)
        return F.mse_loss(estimate, measured - measured.mean()) / SPREAD**2
