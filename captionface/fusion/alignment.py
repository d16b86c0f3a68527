"""Multi-scale alignment of faces and captions."""

from __future__ import annotations

import torch
from torch import Tensor
from torch.nn import functional as F


def contrastive_loss(scores: Tensor, identities: Tensor, temperature: float) -> Tensor:
    """Symmetric InfoNCE on [face, caption] scores. Two samples of one identity are not negatives of each other."""
    own = torch.arange(len(scores), device=scores.device)
    namesakes = (identities[:, None] == identities) & (own[:, None] != own)
    logits = (scores.float() / temperature).masked_fill(namesakes, -torch.inf)
    return (F.cross_entropy(logits, own) + F.cross_entropy(logits.T, own)) / 2


def global_scores(faces: Tensor, captions: Tensor) -> Tensor:
    """[faces, width] and [captions, width] -> cosines [faces, captions]."""
    return F.normalize(faces, dim=-1) @ F.normalize(captions, dim=-1).T


def local_scores(regions: Tensor, tokens: Tensor, mask: Tensor, sharpness: float) -> Tensor:
    """[faces, captions]: each token attends to the face's regions; the score is its mean cosine to what it attends."""
    cosines = torch.einsum("frw,ctw->fctr", F.normalize(regions, dim=-1), F.normalize(tokens, dim=-1)).float()
    found = ((sharpness * cosines).softmax(-1) * cosines).sum(-1)
    return (found * mask).sum(-1) / mask.sum(-1)
