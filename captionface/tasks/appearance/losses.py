"""Losses for age, gender and race: hard ones against labels, and soft ones against a teacher. All are per sample."""

import torch
from torch import Tensor
from torch.nn import functional as F

AGE_UNIT = 10  # ages are normalised to decades


def mean_age(probabilities: Tensor) -> Tensor:
    """Return the mean of distributions over the years [batch, years]."""
    return (probabilities * torch.arange(probabilities.shape[1], device=probabilities.device)).sum(1)


def age_loss(logits: Tensor, ages: Tensor) -> Tensor:
    """Return the KL to the label, blurred by more the older the face, plus how far the mean age lies outside it.

    Args:
        logits: [batch, years].
        ages: [batch, 2]: the lowest and highest that each label allows, or negative if there is no label.
    """
    low, high = ages.clamp(0, logits.shape[1] - 1).split(1, dim=1)
    years = torch.arange(logits.shape[1], device=logits.device)
    blurred = (-0.5 * ((years - years.clamp(low, high)) / (0.8 + 0.04 * low)) ** 2).softmax(1)
    divergence = F.kl_div(logits.log_softmax(1), blurred, reduction="none").sum(1)
    mean = mean_age(logits.softmax(1))
    return (divergence + (mean - mean.detach().clamp(low[:, 0], high[:, 0])).abs() / AGE_UNIT) * (ages[:, 0] >= 0)


def class_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the cross-entropy, or zero where the label is -1."""
    return F.cross_entropy(logits, labels, ignore_index=-1, reduction="none")


def soft_age_loss(logits: Tensor, teacher: Tensor) -> Tensor:
    """Return the squared error of the mean age in decades. `teacher` holds probabilities."""
    return ((mean_age(logits.softmax(1)) - mean_age(teacher)) / AGE_UNIT) ** 2


def soft_class_loss(logits: Tensor, teacher: Tensor, temperature: float) -> Tensor:
    """Return the KL from the teacher's softened probabilities to the student's."""
    target, own = ((values / temperature).log_softmax(1) for values in (teacher.clamp_min(1e-20).log(), logits))
    return F.kl_div(own, target, reduction="none", log_target=True).sum(1) * temperature**2
