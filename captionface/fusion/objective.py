"""All of CaptionFace's losses on one batch."""

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn

from captionface.fusion.adaptation import IdentityClassifier, adaptation_loss
from captionface.fusion.alignment import contrastive_loss, global_scores, local_scores
from captionface.fusion.cross_modal import focal_loss, partner_logits, tail_loss
from captionface.fusion.crowding import Crowd
from captionface.fusion.network import CaptionFaceNetwork
from captionface.layers.attribute_loss import attribute_loss
from captionface.runtime.processes import gathered, local_rows
from captionface.runtime.settings import Settings, Share

DROP_CAPTIONS, SWAP_CAPTIONS = 0.4, 0.1  # how often the fusion is trained without a caption, and with another person's


class LossWeights(Settings):
    """A weight of 0 switches a loss off."""

    global_alignment: NonNegativeFloat = 1
    local_alignment: NonNegativeFloat = 1
    identity: NonNegativeFloat = 1
    adaptation: NonNegativeFloat = 1
    attributes: NonNegativeFloat = 12
    fusion: NonNegativeFloat = 3
    tail: NonNegativeFloat = 30
    anchor: NonNegativeFloat = 40  # holds the fused vector near the frozen encoder's for the clean face
    crowding: NonNegativeFloat = 1


class LossOptions(Settings):
    """The losses' temperatures, scales and margins, which a config sets under `options`."""

    global_temperature: PositiveFloat = 0.07
    local_temperature: PositiveFloat = 0.05
    local_sharpness: PositiveFloat = 10
    local_group: PositiveInt = 16  # local alignment contrasts this many samples at a time, since its cost is quadratic
    identity_scale: PositiveFloat = 16
    adaptation_temperature: PositiveFloat = 2
    fusion_scale: PositiveFloat = 32
    fusion_margin: NonNegativeFloat = 0.25
    focal_gamma: NonNegativeFloat = 2
    tail_share: Share = 0.003
    tail_softness: PositiveFloat = 0.05


def extra_tokens(batch: dict[str, Tensor]) -> list[Tensor]:
    """Return each auxiliary encoder's tokens in a batch."""
    return [tokens for name, tokens in batch.items() if name.startswith("auxiliary/")]


class Objective(nn.Module):
    """The weighted losses, with the classifier and the queue that only training needs.

    Args:
        identities: How many people training has.
        width: The channels of the space that faces and captions share.
        length: The length of a fused vector.
        weights, options: From the config.
    """

    def __init__(self, identities: int, width: int, length: int, weights: LossWeights, options: LossOptions) -> None:
        super().__init__()
        self.weights, self.options = weights, options
        self.classifier = IdentityClassifier(identities, width, options.identity_scale)
        self.crowd = Crowd(length)

    def forward(self, model: CaptionFaceNetwork, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        """Rows 2k and 2k + 1 of the batch show one person. The batch holds:

        vector, local     the encoder's features of the face, which may be degraded
        auxiliary/N       each auxiliary encoder's tokens of that face
        clean_vector      the frozen encoder's vector for the clean face
        tokens, mask      the features of a true caption
        identity          [batch]
        labels, stated    [batch, 40]: the photo's attributes, and those that its caption states
        dropped, swapped  [batch]: fusion gets no caption, or another person's

        With several processes, each projects and fuses its share, and all compute the losses of the whole batch.
        """
        options = self.options
        image = model.image(batch["vector"], batch["local"])
        face, regions, caption, tokens = map(gathered, (*image, *model.text(batch["tokens"].float(), batch["mask"])))
        identity, mask, labels, stated, swapped, clean_vector = (
            gathered(batch[name]) for name in ("identity", "mask", "labels", "stated", "swapped", "clean_vector")
        )
        rows = torch.arange(len(mask), device=mask.device)
        caption_index = local_rows(torch.where(swapped, rows.roll(2), rows))
        text = (caption[caption_index], tokens[caption_index]), mask[caption_index] & ~batch["dropped"][:, None]
        fused = gathered(model.fuse(batch["vector"], image, *text, extra_tokens(batch)))
        face_logits = self.classifier(face) if self.weights.identity or self.weights.adaptation else face

        def local_alignment() -> Tensor:
            groups = zip(*(part.split(options.local_group) for part in (regions, tokens, mask, identity)), strict=True)
            scored = ((local_scores(r, t, m, options.local_sharpness), people) for r, t, m, people in groups)
            return torch.stack([contrastive_loss(*group, options.local_temperature) for group in scored]).mean()

        losses = {
            "global_alignment": lambda: contrastive_loss(
                global_scores(face, caption), identity, options.global_temperature
            ),
            "local_alignment": local_alignment,
            "identity": lambda: nn.functional.cross_entropy(face_logits, identity),
            "adaptation": lambda: adaptation_loss(
                self.classifier(caption, learn=False), face_logits, options.adaptation_temperature
            ),
            "attributes": lambda: (
                attribute_loss(model.attributes(face), labels) + attribute_loss(model.attributes(caption), stated)
            ),
            "fusion": lambda: focal_loss(
                *partner_logits(fused, identity, options.fusion_scale, options.fusion_margin), options.focal_gamma
            ),
            "tail": lambda: tail_loss(fused, identity, options.tail_share, options.tail_softness),
            "anchor": lambda: 1 - (fused[:, : clean_vector.shape[1]] * clean_vector).sum(1).mean(),
            "crowding": lambda: self.crowd.loss(model.crowding(fused.detach()), fused.detach(), identity),
        }
        return {name: weight * losses[name]() for name, weight in self.weights if weight}
