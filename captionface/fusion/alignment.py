"""Multi-scale alignment of faces and captions."""

import torch
from torch import Tensor
from torch.nn import functional as F


def contrastive_loss(scores: Tensor, identities: Tensor, temperature: float) -> Tensor:
    """Return symmetric InfoNCE on scores [faces, captions]. Samples of one identity are not each other's negatives."""
    own = torch.arange(len(scores), device=scores.device)
    same_identity = (identities[:, None] == identities) & (own[:, None] != own)
    logits = (scores.float() / temperature).masked_fill(same_identity, -torch.inf)
    return (F.cross_entropy(logits, own) + F.cross_entropy(logits.T, own)) / 2


def global_scores(faces: Tensor, captions: Tensor) -> Tensor:
    """Return the cosines [faces, captions] of global features [faces, width] and [captions, width]."""
    return F.normalize(faces, dim=-1) @ F.normalize(captions, dim=-1).T


def local_scores(regions: Tensor, tokens: Tensor, mask: Tensor, sharpness: float) -> Tensor:
    """Let each token attend to each face's regions, and average its attended cosine over the caption.

    Args:
        regions: [faces, regions, width].
        tokens: [captions, tokens, width].
        mask: [captions, tokens], false for padding.
        sharpness: The inverse temperature of the attention.

    Returns:
        Scores [faces, captions].
    """
    cosines = torch.einsum("frw,ctw->fctr", F.normalize(regions, dim=-1), F.normalize(tokens, dim=-1)).float()
    attended = ((sharpness * cosines).softmax(-1) * cosines).sum(-1)
    return (attended * mask).sum(-1) / mask.sum(-1)
