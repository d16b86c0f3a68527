"""The photos of a data set's split that have captions, with their aligned faces."""

from pathlib import Path

import numpy as np

from captionface.console import note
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
        all_photos: Whether to take those without captions too. That is also done if a split of one's own has none.

    Attributes:
        name: The benchmark's name in records.
        crops, found: As `aligned_crops` returns them.
        captions: Each photo's first, or none at all unless every photo has one.

    Raises:
        DataError: The data set cannot be read, or the split shows fewer than two people.
    """

    def __init__(
        self,
        root: Path,
        split: Split = "test",
        layout: PhotoLayout = "celeba",
        texts: Texts = "mmceleba",
        all_photos: bool = False,
    ) -> None:
        photos = read_photos(root, layout, texts)[split]
        if not all_photos and (layout == "celeba" or any(photo.captions for photo in photos)):
            photos, every = captioned(photos, root), len(photos)
            if layout != "celeba" and len(photos) < every:
                note(f"{root}: left out {every - len(photos):,} photos without a caption; --all-photos takes them")
        if len({photo.identity for photo in photos}) < 2:
            raise DataError(f"{root}: the {split} split shows fewer than two people")
        self.photos = photos
        self.name = texts.replace("mmceleba", "celeba") if layout == "celeba" else layout.replace("auto", "table")
        self.crops, self.found = aligned_crops([photo.path for photo in self.photos])
        self.identities = np.array([photo.identity for photo in self.photos])
        self.captions = [photo.captions[0] for photo in photos] if all(photo.captions for photo in photos) else []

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
