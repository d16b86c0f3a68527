"""What the appearance model's streams read. This module does not import PyTorch."""

from collections.abc import Sequence

# A stream has one of these two names, or else that of the backbone which reads the portrait.
ENCODER = "encoder"  # a head on the face encoder's features
COMMITTEE = "committee"  # the heads of `captionface train attributes`, which read the same and know CelebA's 40 alone
ENCODER_INPUTS = ("vector", "local", "thumbnail")
# These lie outside an aligned crop, or only the few photos of the masks data show them.
UNSEEN_BY_ENCODER = ("Long_Hair", "Short_Hair", "Wearing_Necklace", "Wearing_Necktie", "Wearing_Earrings", "Face_Mask")


def input_names(streams: Sequence[str]) -> list[str]:
    """Return the names of the inputs of a network with these streams, in order."""
    on_features = [name in (ENCODER, COMMITTEE) for name in streams]
    return [*["portrait"] * (not all(on_features)), *ENCODER_INPUTS * any(on_features)]
