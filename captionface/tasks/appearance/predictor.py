"""Estimate the apparent age, gender and race of a face, or of its eye region."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from captionface.faces.align import EYES_SIZE, SIZE, Cut, inner_face, periocular
from captionface.runtime import checkpoint, graphs

Trait = Literal["age", "gender", "race"]
Region = Literal["face", "periocular", "eye"]

YEARS = 101  # a network gives a chance for each age from 0 to 100
GENDERS = ("male", "female")
RACES = ("white", "black", "asian", "indian", "other")  # UTKFace's classes
BUCKETS = tuple(f"{low}-{low + 10}" for low in range(0, 100, 10))
NAMES = {"gender": GENDERS, "race": RACES}
CLASSES: dict[Trait, int] = {"age": YEARS, "gender": len(GENDERS), "race": len(RACES)}
COVERAGE = 0.8  # of an age's interval

# Width and height. An "eye" is a close-up of one, as UBIPr's photos are, and so is not cut from a face.
SIZES: dict[Region, tuple[int, int]] = {"face": (SIZE, SIZE), "periocular": EYES_SIZE, "eye": (80, 64)}
CUTS: dict[Region, Cut] = {"face": inner_face, "periocular": periocular}


@dataclass(frozen=True)
class Estimates:
    chances: dict[Trait, np.ndarray]  # [faces, classes], for the traits that the network was trained on
    features: np.ndarray  # [faces, channels], from which the chances were read


def age_quantile(chances: np.ndarray, share: float = 0.5) -> np.ndarray:
    """The first whole age by which the chances [faces, YEARS] add up to `share`. The median is the estimate."""
    return np.count_nonzero(chances.cumsum(axis=1) < share, axis=1)


def age_interval(chances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return age_quantile(chances, (1 - COVERAGE) / 2), age_quantile(chances, (1 + COVERAGE) / 2)


def bucket_of(ages: np.ndarray) -> np.ndarray:
    """Indices into BUCKETS. A bucket holds its lower end, and the last one everything above."""
    return np.minimum(ages // 10, len(BUCKETS) - 1).astype(int)


class AppearanceEstimator:
    def __init__(self, path: Path, device: str = "cpu") -> None:
        shape = checkpoint.read_settings(path, "appearance")["shape"]
        self.path = path
        self.region: Region = shape["region"]
        self.traits: list[Trait] = shape["traits"]
        self._graph = graphs.load_trained("captionface.tasks.appearance.network:AppearanceNetwork", path, device)

    def estimate(self, crops: np.ndarray) -> Estimates:
        """`crops` show the estimator's region."""
        features, *chances = graphs.in_batches(self._graph, crops)
        return Estimates(dict(zip(self.traits, chances, strict=True)), features)
