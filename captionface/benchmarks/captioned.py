"""The captioned test split: the photos of a data set's test split that have captions."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from captionface.benchmarks.figures import compared_figures
from captionface.benchmarks.systems import CaptionSource, Systems
from captionface.benchmarks.templates import score_factors
from captionface.data.cache import aligned_crops
from captionface.data.celeba import Texts
from captionface.data.photo_sets import Layout, read_photos
from captionface.data.photos import captioned
from captionface.data.splits import Split
from captionface.errors import DataError
from captionface.faces import degrade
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
    systems: Systems,
    split: CaptionedSplit,
    damages: Sequence[str],
    captions: Mapping[str, CaptionSource],
    report: Report | None = None,
) -> Iterator[dict[str, Any]]:
    """Score every clean face, without a caption, against every other face as the probe.

    Args:
        systems: What to compare.
        split: The photos. One without a face matches nobody.
        damages: The names of what is done to the probes.
        captions: The probes' captions, for each further system.
        report: Gets the scores and the worst pairs.

    Yields:
        A record for each damage and system.

    Raises:
        UsageError: A damage is unknown.
    """
    harms = {name: degrade.named(name) for name in damages}
    clean = systems.embed(split.crops, split.found, captions=captions if "clean" in harms else None)
    references = {system: templates for system, templates in clean.items() if system not in captions}
    for damage, harm in harms.items():
        probes = clean if damage == "clean" else systems.embed(split.crops, split.found, harm, captions)
        for system, figures in compared_figures(references, probes, split.identities):
            if report:
                sides = score_factors(references["none" if system in captions else system], probes[system])
                faces = partial(split.pair, harm) if system == systems.main else None
                report.all_pairs(system, damage, sides, split.identities, faces)
            names = {"benchmark": split.name, "damage": damage, **systems.label(system)}
            yield names | {"undetected": int((~split.found).sum())} | figures
