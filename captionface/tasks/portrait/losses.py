"""The appearance model's losses, for each sample. A missing label gives a loss of zero."""

import torch
from torch import Tensor
from torch.nn import functional as F

AGE_UNIT = 4  # years of ranked probability score that weigh as much as one nat


def binary_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Return the cross-entropy of each attribute [batch, attributes]. A target is a probability, or NaN."""
    return F.binary_cross_entropy_with_logits(logits, targets.nan_to_num(), reduction="none") * ~targets.isnan()


def partial_label_loss(logits: Tensor, likelihoods: Tensor) -> Tensor:
    """Return the negative log-probability of labels that are this likely under each class [batch, classes]."""
    return -(logits.log_softmax(1) + likelihoods.clamp_min(1e-12).log()).logsumexp(1)


def age_distribution_loss(logits: Tensor, targets: Tensor, edges: Tensor) -> Tensor:
    """Return the cross-entropy of the age bins, plus the ranked probability score, which grows with the error in years.

    Args:
        logits: [batch, bins].
        targets: The bins' probabilities.
        edges: The bins' limits in years [bins + 1].
    """
    gaps = (logits.softmax(1) - targets).cumsum(1)[:, :-1]
    score = (gaps.square() * (edges[2:] - edges[:-2]) / 2).sum(1)
    return F.cross_entropy(logits, targets, reduction="none") + score / AGE_UNIT


def age_label_loss(logits: Tensor, ages: Tensor, edges: Tensor) -> Tensor:
    """Return the loss against labels [batch, 2] of the lowest and highest age, which are negative if there is none.

    An exact age is blurred a little, more for older faces. A range says only that the age lies inside it.
    """
    low, high = ages.clamp(0, 95).float().split(1, dim=1)
    below = torch.special.ndtr((edges[1:-1] - low - 0.5) / (0.3 + 0.03 * low))
    blurred = below.diff(dim=1, prepend=torch.zeros_like(low), append=torch.ones_like(low))
    inside = ((edges[1:] > low) & (edges[:-1] <= high)).float()
    loss = torch.where(
        low[:, 0] == high[:, 0], age_distribution_loss(logits, blurred, edges), partial_label_loss(logits, inside)
    )
    return loss * (ages[:, 0] >= 0)
