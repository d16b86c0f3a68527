"""Probes whose whole photo was degraded, so that detection suffers too."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from captionface import CaptionFace
from captionface.benchmarks.altered import found_crops
from captionface.benchmarks.systems import Systems
from captionface.benchmarks.verification import compared_metrics
from captionface.datasets.cache.arrays import main_landmarks
from captionface.datasets.captioned import CaptionedSplit
from captionface.faces import degrade
from captionface.faces.align import SIZE, TEMPLATE, similarity
from captionface.io.images import load_image
from evaluation.catalogue import FACES, benchmark, table
from evaluation.cells import Record, Rows, by_damage, tar_with_interval
from evaluation.result_files import read

JPEG_QUALITY = 90

# The size that the face's aligned crop has in the damaged photo, and what else is done to the photo.
CONDITIONS: dict[str, tuple[int, degrade.Degradation]] = {
    "24px": (24, degrade.named("clean")),
    "16px": (16, degrade.named("clean")),
    "turbulence3": (SIZE, degrade.named("turbulence3")),
}


def degraded_photo(paths: list[Path], landmarks: np.ndarray, condition: str, row: int) -> np.ndarray:
    """A photo in which no face was found has no scale, and stays as it is."""
    photo, (side, degradation) = load_image(paths[row]), CONDITIONS[condition]
    if np.isnan(landmarks[row]).any():
        return photo
    scale = np.hypot(*similarity(landmarks[row], TEMPLATE)[0, :2]) * side / SIZE
    small = cv2.resize(photo, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return degrade.jpeg(degradation(small, np.random.default_rng([0, row])), JPEG_QUALITY)


@benchmark("whole-photos", FACES, minutes=4)
def measure(celeba: Path) -> Iterator[Record]:
    model, split = CaptionFace(), CaptionedSplit(celeba)
    systems, paths = Systems.of(model), [photo.path for photo in split.photos]
    references, landmarks = systems.embed(split.crops, split.found), main_landmarks(paths)
    for name in CONDITIONS:
        crops, found = found_crops(model.finder, partial(degraded_photo, paths, landmarks, name), len(paths))
        for system, metrics in compared_metrics(references, systems.embed(crops, found), split.identities):
            yield {**systems.label(system), "damage": name, "undetected": int((~found).sum()), **metrics}


@table
def whole_photos() -> Rows:
    records = read("whole-photos")
    missed = {record["damage"]: str(record["undetected"]) for record in records}
    return [*by_damage(records, tar_with_interval), ["Photos without a detected face", *missed.values()]]
