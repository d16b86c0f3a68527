"""The result of `explain`, and its picture."""

from __future__ import annotations

from dataclasses import dataclass
from textwrap import wrap

import cv2
import numpy as np
from PIL import Image

from captionface.reports.sheet import Tile, sheet


@dataclass(frozen=True)
class FaceMaps:
    """An aligned face. Its maps are [112, 112], each scaled to 0..1."""

    image: str
    faces_in_image: int
    crop: np.ndarray
    encoder: np.ndarray  # Grad-CAM++ for the frozen encoder
    captionface: np.ndarray | None  # the same for the fused vector; None for an encoder without a fusion

    def tiles(self, name: str) -> list[Tile]:
        maps = {"Plain encoder": self.encoder, "CaptionFace": self.captionface}
        return [(self.crop, [name]), *((overlaid(self.crop, m), [title]) for title, m in maps.items() if m is not None)]


@dataclass(frozen=True)
class Explanation:
    face: FaceMaps
    against: FaceMaps | None
    score: float | None  # of the two faces
    caption: str | None  # the given text, or else GPTFace's
    phrases: dict[str, np.ndarray]  # the attention of each of the caption's phrases on `face`

    def picture(self) -> Image.Image:
        return sheet(self.groups(), side=224, columns=3)

    def groups(self) -> list[tuple[str, list[Tile]]]:
        """Headings, each with its pictures."""
        groups = [("What the face is known by", self.face.tiles("The face"))]
        if self.against:
            tiles = self.face.tiles("First face") + self.against.tiles("Second face")
            groups = [(f"What raises the score of {self.score:.3f}", tiles)]
        if self.phrases:
            looks = [(overlaid(self.face.crop, m), wrap(text, 28, max_lines=2)) for text, m in self.phrases.items()]
            groups.append(("Where each phrase looks", list(looks)))
        return groups


def overlaid(crop: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The face in grey, coloured where the map is high."""
    grey = cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)[..., None]
    colours = cv2.applyColorMap((255 * values).astype(np.uint8), cv2.COLORMAP_INFERNO)[..., ::-1]
    return (0.5 * grey + 0.5 * colours).astype(np.uint8)
