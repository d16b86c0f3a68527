"""The paper's losses as modules: each alone, for any model's features, and all together for our fusion."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from captionface.errors import UsageError
from captionface.fusion.adaptation import IdentityClassifier, adaptation_loss
from captionface.fusion.alignment import contrastive_loss, global_scores, local_scores
from captionface.fusion.cross_modal import focal_loss, partner_logits
from captionface.fusion.objective import DROP_CAPTIONS, SWAP_CAPTIONS, LossOptions, LossWeights, Objective
from captionface.fusion.predictor import has_text
from captionface.layers.attribute_loss import attribute_loss
from captionface.nn.fusion import FusionModel
from captionface.text.attributes import NOT_MENTIONED
from captionface.text.extraction import extract

SHIPPED = LossOptions()


class GlobalAlignmentLoss(nn.Module):
    """Symmetric InfoNCE between faces and captions. Two samples of one person are not negatives.

    Args:
        temperature: Divides the cosines.
    """

    def __init__(self, temperature: float = SHIPPED.global_temperature) -> None:
        super().__init__()
        self.temperature = temperature

    def forward(self, faces: Tensor, captions: Tensor, identities: Tensor) -> Tensor:
        """Return the loss of `faces` and `captions` [batch, width], whose rows show these `identities` [batch]."""
        return contrastive_loss(global_scores(faces, captions), identities, self.temperature)


class LocalAlignmentLoss(nn.Module):
    """The same, with each token attending to the face's regions. Its memory grows with the square of the batch.

    Args:
        temperature: Divides the scores.
        sharpness: The inverse temperature of the attention.
    """

    def __init__(
        self, temperature: float = SHIPPED.local_temperature, sharpness: float = SHIPPED.local_sharpness
    ) -> None:
        super().__init__()
        self.temperature, self.sharpness = temperature, sharpness

    def forward(self, regions: Tensor, tokens: Tensor, mask: Tensor, identities: Tensor) -> Tensor:
        """Compute the loss.

        Args:
            regions: [batch, regions, width].
            tokens: [batch, tokens, width].
            mask: [batch, tokens], false for padding. Every row needs a caption.
            identities: [batch].

        Returns:
            The mean over the batch.
        """
        return contrastive_loss(local_scores(regions, tokens, mask, self.sharpness), identities, self.temperature)


class AdaptationLoss(nn.Module):
    """Caption knowledge adaptation. It holds a classifier of the people, so give its parameters to the optimizer.

    Args:
        people: How many identities there are.
        width: Of the features.
        scale: Multiplies the classifier's cosines.
        temperature: Softens both of its outputs.
    """

    def __init__(
        self,
        people: int,
        width: int = 256,
        scale: float = SHIPPED.identity_scale,
        temperature: float = SHIPPED.adaptation_temperature,
    ) -> None:
        super().__init__()
        self.classifier, self.temperature = IdentityClassifier(people, width, scale), temperature

    def forward(self, faces: Tensor, captions: Tensor, identities: Tensor) -> tuple[Tensor, Tensor]:
        """Compute two losses.

        Args:
            faces, captions: [batch, width].
            identities: [batch], numbered from 0.

        Returns:
            The cross-entropy of the faces' identities; and the KL from the faces' class probabilities to the
            captions', whose gradient reaches only the captions.
        """
        logits, student = self.classifier(faces), self.classifier(captions, learn=False)
        return F.cross_entropy(logits, identities), adaptation_loss(student, logits, self.temperature)


class AttributeLoss(nn.Module):
    """Binary cross-entropy of the attributes that are stated."""

    def forward(self, logits: Tensor, states: Tensor) -> Tensor:
        """Return the loss of `logits` [batch, 40] for `states` as `extract` gives them: 1, -1, or 0 to be left out."""
        return attribute_loss(logits, states)


class FusionLoss(nn.Module):
    """Focal loss for picking out the other photo of each person from the batch.

    Args:
        scale: Multiplies the cosines.
        margin: Is taken off the genuine one.
        gamma: The focal exponent. With 0 the loss is cross-entropy.
    """

    def __init__(
        self,
        scale: float = SHIPPED.fusion_scale,
        margin: float = SHIPPED.fusion_margin,
        gamma: float = SHIPPED.focal_gamma,
    ) -> None:
        super().__init__()
        self.scale, self.margin, self.gamma = scale, margin, gamma

    def forward(self, embeddings: Tensor, identities: Tensor) -> Tensor:
        """Compute the loss.

        Args:
            embeddings: Unit vectors [batch, width].
            identities: [batch]. Rows 2k and 2k + 1 show one person.

        Returns:
            The mean over the batch.

        Raises:
            UsageError: The rows are not in such pairs.
        """
        _check_pairs(identities)
        return focal_loss(*partner_logits(embeddings, identities, self.scale, self.margin), self.gamma)


class CaptionFaceLoss(nn.Module):
    """All losses of `captionface train captionface`. It holds a classifier, so give its parameters to the optimizer."""

    def __init__(self, objective: Objective) -> None:
        super().__init__()
        self.objective = objective

    @classmethod
    def from_pretrained(cls, fusion: FusionModel, /, people: int, **weights: float) -> Self:
        """Make the losses with the weights and temperatures that the shipped fusion was trained with.

        Args:
            fusion: The model to train, which gives the sizes.
            people: How many identities there are. Their classifier starts from nothing.
            weights: Other weights by name, as in `anchor=0`.

        Returns:
            The module.

        Raises:
            UsageError: A name is not one of the losses, or a weight is negative.
        """
        if wrong := [name for name, weight in weights.items() if name not in LossWeights.model_fields or weight < 0]:
            raise UsageError(f"{wrong[0]}: give weights of 0 or more to {', '.join(LossWeights.model_fields)}")
        width = fusion.settings["shape"]["width"]
        return cls(Objective(people, width, fusion.network.length, LossWeights(**weights), SHIPPED))

    def forward(
        self,
        fusion: FusionModel,
        vectors: Tensor,
        local: Tensor,
        captions: Sequence[str],
        identities: Tensor,
        *,
        labels: Tensor | None = None,
        clean_vectors: Tensor | None = None,
        auxiliary: Sequence[Tensor] = (),
    ) -> dict[str, Tensor]:
        """Compute the losses of a batch. In training mode, some captions are dropped or swapped before the fusion.

        Args:
            fusion: The model.
            vectors, local: From `ImageEncoder`.
            captions: A true one for each face.
            identities: [batch], numbered from 0. Rows 2k and 2k + 1 show one person.
            labels: The photos' attributes [batch, 40], if they are known, as `AttributeLoss` takes them.
            clean_vectors: If the faces were degraded, the encoder's vectors for the clean ones.
            auxiliary: As `FusionModel` takes it.

        Returns:
            Each weighted loss by name. Minimise their sum.

        Raises:
            UsageError: The rows are not in pairs, or a face has no caption.
        """
        _check_pairs(identities)
        if len(captions) != len(vectors) or not all(map(has_text, captions)):
            raise UsageError("captions: every face needs one; GPTFaceModel.generate can write them")
        (tokens, mask), device = fusion.encode_text(captions), vectors.device
        stated = torch.tensor(np.stack([extract(caption) for caption in captions]), device=device)
        batch = {
            "vector": vectors,
            "local": local,
            "clean_vector": (vectors if clean_vectors is None else clean_vectors).detach(),
            "tokens": tokens,
            "mask": mask,
            "identity": identities,
            "labels": torch.full_like(stated, NOT_MENTIONED) if labels is None else labels,
            "stated": stated,
            "dropped": torch.rand(len(vectors), device=device) < DROP_CAPTIONS * self.training,
            "swapped": torch.rand(len(vectors), device=device) < SWAP_CAPTIONS * self.training,
        }
        return dict(self.objective(fusion.network, batch | {f"auxiliary/{i}": t for i, t in enumerate(auxiliary)}))


def _check_pairs(identities: Tensor) -> None:
    if not torch.equal(identities[::2], identities[1::2]):
        raise UsageError("identities: rows 2k and 2k + 1 of a batch must show one person")
