"""Caption knowledge adaptation: the text branch learns what the image branch knows of identity, without labels."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class IdentityClassifier(nn.Module):
    """One cosine classifier over the training identities, for both branches."""

    def __init__(self, identities: int, width: int, scale: float) -> None:
        super().__init__()
        self.scale = scale
        self.weight = nn.Parameter(0.02 * torch.randn(identities, width))

    def forward(self, features: Tensor, *, learn: bool = True) -> Tensor:
        """Return scaled cosines [batch, identities]. Without `learn`, the class centres get no gradient."""
        weight = self.weight if learn else self.weight.detach()
        return self.scale * F.linear(F.normalize(features, dim=-1), F.normalize(weight, dim=-1)).float()


def adaptation_loss(text_logits: Tensor, image_logits: Tensor, temperature: float) -> Tensor:
    """Return the KL from the image's softened class probabilities to the text's. The image gets no gradient."""
    teacher, student = ((logits / temperature).log_softmax(-1) for logits in (image_logits.detach(), text_logits))
    return F.kl_div(student, teacher, reduction="batchmean", log_target=True) * temperature**2
