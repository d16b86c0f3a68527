"""The multi-label loss on the 40 attributes."""

from torch import Tensor
from torch.nn import functional as F

from captionface.text.attributes import NOT_MENTIONED, PRESENT


def attribute_loss(logits: Tensor, states: Tensor) -> Tensor:
    """Compute binary cross-entropy, averaged over the attributes that are stated.

    Args:
        logits: [batch, attributes].
        states: For each logit, PRESENT, ABSENT or NOT_MENTIONED. The last is left out of the loss.
    """
    stated = (states != NOT_MENTIONED).float()
    total = F.binary_cross_entropy_with_logits(logits.float(), (states == PRESENT).float(), stated, reduction="sum")
    return total / stated.sum().clamp_min(1)
