"""The photos of a data set's split that have captions, with their aligned faces."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from captionface.datasets.cache.arrays import aligned_crops
from captionface.datasets.celeba import Texts
from captionface.datasets.photo_sets import PhotoLayout, read_photos
from captionface.datasets.photos import captioned
from captionface.datasets.splits import Split
from captionface.errors import DataError
from captionface.faces import degrade


class CaptionedSplit:
    """The photos of a split that have captions, with their aligned faces.

    Args:
        root, layout, texts: See `read_photos`.
        split: Which to take.

    Attributes:
        name: The benchmark's name in records.
        crops, found: As `aligned_crops` returns them.
        captions: Each photo's first.

    Raises:
        DataError: The data set cannot be read, or the split shows fewer than two people.
    """

    def __init__(
        self, root: Path, split: Split = "test", layout: PhotoLayout = "celeba", texts: Texts = "mmceleba"
    ) -> None:
        self.photos = captioned(read_photos(root, layout, texts)[split], root)
        self.name = texts.replace("mmceleba", "celeba") if layout == "celeba" else layout
        self.crops, self.found = aligned_crops([photo.path for photo in self.photos])
        self.identities = np.array([photo.identity for photo in self.photos])
        if len(np.unique(self.identities)) < 2:
            raise DataError(f"{root}: the captioned {split} split shows fewer than two people")
        self.captions = [photo.captions[0] for photo in self.photos]

    def pair(self, degradation: degrade.Degradation, reference: int, probe: int) -> list[np.ndarray]:
        """Return a clean and a degraded face, by their rows."""
        return [self.crops[reference], self.probe(degradation, probe)]

    def probe(self, degradation: degrade.Degradation, row: int) -> np.ndarray:
        """Return one face as a benchmark sees it under this degradation."""
        return degrade.degrade_rows(self.crops[[row]], [row], degradation, 0)[0]

    def wrong_captions(self) -> list[str]:
        """Return, for each photo, the caption of a random other person."""
        rng = np.random.default_rng(0)
        return [self.captions[rng.choice(np.flatnonzero(self.identities != own))] for own in self.identities]
