"""python evaluation/whole_photos.py CELEBA: probes whose whole photo was damaged, so that detection suffers too."""

import json
import sys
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


if __name__ == "__main__":
    model, split = CaptionFace(), CaptionedSplit(Path(sys.argv[1]))
    systems, paths = Systems.of(model), [photo.path for photo in split.photos]
    references, landmarks = systems.embed(split.crops, split.found), main_landmarks(paths)
    for name in CONDITIONS:
        crops, found = found_crops(model.finder, partial(degraded_photo, paths, landmarks, name), len(paths))
        for system, figures in compared_metrics(references, systems.embed(crops, found), split.identities):
            print(json.dumps({**systems.label(system), "damage": name, "undetected": int((~found).sum()), **figures}))
