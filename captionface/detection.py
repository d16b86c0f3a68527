"""What `CaptionFace.detect` returns."""

from dataclasses import dataclass

import numpy as np

from captionface.faces.finder import Box, Face


@dataclass(frozen=True)
class DetectedFace:
    """A face that was found in a photo.

    Attributes:
        image: The photo's path, or "<array>" or "<image>" if it has none.
        index: The position of its input among those that were given.
        box: x1, y1, x2, y2 in the upright photo.
        landmarks: The eyes, the nose tip and the mouth's corners [5, 2], in the upright photo. Of each pair, the first
            is on the left when the face is upright.
        confidence: The detector's, from 0 to 1.
        crop: The aligned face, uint8 RGB [112, 112, 3], as the encoders take it.
        is_main: Whether it is the photo's large, central face.
    """

    image: str
    index: int
    box: Box
    landmarks: np.ndarray
    confidence: float
    crop: np.ndarray
    is_main: bool


def detected(face: Face) -> DetectedFace:
    """Return the part of a found face that is for users."""
    return DetectedFace(face.image, face.index, face.box, face.landmarks, face.confidence, face.crop, face.is_main)
