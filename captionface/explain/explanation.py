"""The result of `explain`, and its picture."""

from dataclasses import dataclass, field
from textwrap import wrap

import cv2
import numpy as np
from PIL import Image

from captionface.reports.sheet import Tile, sheet


@dataclass(frozen=True)
class FaceMaps:
    """An aligned face and its maps, which are [112, 112] and each scaled to 0..1.

    Attributes:
        image: The name of its photo.
        faces_in_image: How many faces that photo shows.
        crop: The aligned face.
        encoder: Grad-CAM++ for the frozen encoder.
        captionface: The same for the fused vector, or None if the encoder has no fusion.
    """

    image: str
    faces_in_image: int
    crop: np.ndarray
    encoder: np.ndarray
    captionface: np.ndarray | None

    def tiles(self, name: str) -> list[Tile]:
        """Return the face, labelled `name`, and each of its maps laid over it."""
        maps = {"Plain encoder": self.encoder, "CaptionFace": self.captionface}
        return [(self.crop, [name]), *((overlaid(self.crop, m), [title]) for title, m in maps.items() if m is not None)]


@dataclass(frozen=True)
class Explanation:
    """Where the models look on one face, or on two that are compared.

    Attributes:
        face: The first face's maps.
        against: The second face's, if there is one.
        score: The cosine of the two faces' vectors.
        caption: The given text, or else GPTFace's.
        phrases: The map of each of the caption's phrases on `face`.
        against_text: The second face's description, if it was given one.
        against_phrases: The map of each of that text's phrases on `against`.
    """

    face: FaceMaps
    against: FaceMaps | None
    score: float | None
    caption: str | None
    phrases: dict[str, np.ndarray]
    against_text: str | None = None
    against_phrases: dict[str, np.ndarray] = field(default_factory=dict)

    def picture(self) -> Image.Image:
        """Return all the maps, drawn as one picture."""
        return sheet(self.groups(), side=224, columns=3)

    def groups(self) -> list[tuple[str, list[Tile]]]:
        """Return the picture's headings, each with its tiles."""
        groups = [("What the face is known by", self.face.tiles("The face"))]
        if self.against:
            tiles = self.face.tiles("First face") + self.against.tiles("Second face")
            groups = [(f"What raises the score of {self.score:.3f}", tiles)]
        sides = (self.face, self.phrases, ""), (self.against, self.against_phrases, " on the second face")
        for face, phrases, where in sides:
            if face and phrases:
                looks = [(overlaid(face.crop, m), wrap(text, 28, max_lines=2)) for text, m in phrases.items()]
                groups.append((f"Where each phrase looks{where}", list(looks)))
        return groups


def overlaid(crop: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the face in grey, coloured where the map is high."""
    grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)[..., None]
    colours = cv2.applyColorMap((255 * values).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    return (0.5 * grey + 0.5 * colours).astype(np.uint8)
