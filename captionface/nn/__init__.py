"""Our models and losses as PyTorch modules, for your own code. docs/pytorch.md shows them in a training loop."""

from captionface.nn.captioner import GPTFaceModel
from captionface.nn.encoder import ImageEncoder
from captionface.nn.fusion import FusionModel, Projections
from captionface.nn.losses import (
    AdaptationLoss,
    AttributeLoss,
    CaptionFaceLoss,
    FusionLoss,
    GlobalAlignmentLoss,
    LocalAlignmentLoss,
)

__all__ = [
    "AdaptationLoss",
    "AttributeLoss",
    "CaptionFaceLoss",
    "FusionLoss",
    "FusionModel",
    "GPTFaceModel",
    "GlobalAlignmentLoss",
    "ImageEncoder",
    "LocalAlignmentLoss",
    "Projections",
]
