"""Keep the people that weights were trained on out of their calibration, since their impostors score too low."""

from typing import TYPE_CHECKING

from captionface.console import note
from captionface.datasets.photo_sets import PhotoLayout
from captionface.datasets.photos import Photo
from captionface.datasets.splits import Splits
from captionface.encoders.source import DEFAULT_SOURCE
from captionface.io.files import digest
from captionface.runtime.checkpoint import read_settings
from captionface.runtime.trained import SHIPPED

if TYPE_CHECKING:
    from captionface.pipeline import CaptionFace

SHIPPED_FUSION = SHIPPED / "captionface.safetensors"


def not_trained_on(model: CaptionFace, splits: Splits[Photo], layout: PhotoLayout) -> list[Photo]:
    """Join splits, and leave out with a note each one that the model was trained on.

    A fusion's file holds the hashes of some of its training photos. One of release 0.1.0 holds none, and is taken to
    have seen the train split. Our encoder has seen CelebA's.

    Args:
        model: The system to calibrate.
        splits: Some or all of a data set's.
        layout: Which kind of data set it is.

    Returns:
        The photos of the other splits.
    """
    seen_train, hashes = layout == "celeba" and model.encoder.source is DEFAULT_SOURCE, set[str]()
    if (file := model.fusion_file) and digest(file) != digest(SHIPPED_FUSION):
        hashes = set(read_settings(file, "captionface").get("trained_on", ()))
        seen_train |= not hashes
    photos = []
    for split, own in splits.items():
        if (split == "train" and seen_train) or (hashes and any(digest(photo.path) in hashes for photo in own)):
            note(f"left out the {split} split, since these weights were trained on its people")
        else:
            photos += own
    return photos
