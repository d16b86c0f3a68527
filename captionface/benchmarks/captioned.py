"""The captioned test split: the photos of a data set's test split that have captions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from captionface.benchmarks.figures import all_pairs_figures
from captionface.benchmarks.systems import CaptionSource, Describe, embed_crops
from captionface.data.cache import aligned_crops
from captionface.data.celeba import Texts
from captionface.data.photo_sets import Layout, read_photos
from captionface.data.photos import captioned
from captionface.data.splits import Split
from captionface.encoders.routing import RoutedEncoder
from captionface.errors import DataError
from captionface.faces import degrade
from captionface.fuser import Fuser
from captionface.reports.report import Report


class CaptionedSplit:
    def __init__(self, root: Path, split: Split = "test", layout: Layout = "celeba", texts: Texts = "mmceleba") -> None:
        self.photos = captioned(read_photos(root, layout, texts)[split], root)
        self.name = texts.replace("mmceleba", "celeba") if layout == "celeba" else layout
        self.crops, self.found = aligned_crops([photo.path for photo in self.photos])
        self.identities = np.array([photo.identity for photo in self.photos])
        if len(np.unique(self.identities)) < 2:
            raise DataError(f"{root}: the captioned {split} split shows fewer than two people")
        self.captions = [photo.captions[0] for photo in self.photos]

    def pair(self, harm: degrade.Damage, reference: int, probe: int) -> list[np.ndarray]:
        return [self.crops[reference], *degrade.damage_rows(self.crops[[probe]], [probe], harm, 0)]

    def wrong_captions(self) -> list[str]:
        """For each photo, the caption of a random other person."""
        rng = np.random.default_rng(0)
        return [self.captions[rng.choice(np.flatnonzero(self.identities != own))] for own in self.identities]


def evaluate_captioned(
    encoder: RoutedEncoder,
    fuser: Fuser | None,
    split: CaptionedSplit,
    damages: Sequence[str],
    describe: Describe | None,
    report: Report | None = None,
) -> Iterator[dict[str, Any]]:
    """Every clean face, without a caption, against every other face as the probe. One record a system and damage."""
    harms = {name: degrade.named(name) for name in damages}
    sources: dict[str, CaptionSource] = {"none": None, "given": split.captions, "wrong": split.wrong_captions()}
    if describe:
        sources["generated"] = describe
    clean = embed_crops(encoder, fuser, split.crops, split.found, degrade.named("clean"), {"none": None})
    for damage, harm in harms.items():
        embedded = embed_crops(encoder, fuser, split.crops, split.found, harm, sources)
        for system, probes in embedded.items():
            references = clean[system if system in clean else "none"]
            if report:
                faces = partial(split.pair, harm) if system == ("none" if fuser else "encoder") else None
                report.all_pairs(system, damage, (references, probes), split.identities, faces)
            yield {
                "benchmark": split.name,
                "damage": damage,
                "system": system,
                "undetected": int((~split.found).sum()),
                **all_pairs_figures(references, probes, split.identities),
            }
