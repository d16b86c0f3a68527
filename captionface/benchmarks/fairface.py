"""The promise on FairFace's `val`: within each age and race group, and for impostors who share a condition."""

from collections.abc import Iterator, Sequence
from functools import partial

import cv2
import numpy as np
from numpy.random import Generator

from captionface.benchmarks.altered import found_crops, turned
from captionface.benchmarks.promise import promise_records
from captionface.benchmarks.systems import Systems
from captionface.datasets.cache.arrays import aligned_crops
from captionface.datasets.degraded import CLEAN
from captionface.datasets.fairface import FairFacePhoto
from captionface.faces import degrade, occluders
from captionface.faces.finder import FaceFinder
from captionface.io.images import load_image
from captionface.reports.results import Result

AGES = {"0-2": (0, 2), "3-9": (3, 9)} | {f"{age}-{age + 9}": (age, age + 9) for age in range(10, 60, 10)}
AGES |= {"60+": (60, 200)}
AGES_OF_RACE_GROUPS = (20, 59)
ANGLES = (90, 180)
DARKNESS, DARK_NOISE = 0.2, 3  # the share of the light that is left, and the sensor's noise in grey levels
BLUR = 3  # the Gaussian's standard deviation, in pixels of an aligned crop


def _dark(crop: np.ndarray, rng: Generator) -> np.ndarray:
    return degrade.sensor_noise(cv2.convertScaleAbs(crop, alpha=DARKNESS), DARK_NOISE, rng)


CONDITIONS: dict[str, degrade.Degradation] = {
    "masked": lambda crop, rng: occluders.wearing(crop, occluders.face_mask(rng)),
    "sunglasses": lambda crop, rng: occluders.wearing(crop, occluders.sunglasses(rng)),
    "dark": _dark,
    "blurred": lambda crop, rng: cv2.GaussianBlur(crop, (0, 0), BLUR),
}


def groups_of(photos: Sequence[FairFacePhoto]) -> dict[str, np.ndarray | bool]:
    """Whether each photo is in each group: all, the ages, and the races among those of 20 to 59 years."""
    ages, races = np.array([photo.age for photo in photos]), np.array([photo.race for photo in photos])

    def aged(low: int, high: int) -> np.ndarray:
        return (low <= ages) & (ages <= high)

    return {
        "all": True,
        **{f"age {name}": aged(*span) for name, span in AGES.items()},
        **{race.replace("_", " "): (races == race) & aged(*AGES_OF_RACE_GROUPS) for race in sorted({*races} - {""})},
    }


def evaluate_promise(
    systems: Systems, finder: FaceFinder, photos: Sequence[FairFacePhoto], per_condition: int
) -> Iterator[Result]:
    """Count the false accepts of `verify` among photos that all show different people.

    Args:
        systems: Must have thresholds.
        finder: Finds the faces of the turned photos.
        photos: FairFace's test split.
        per_condition: How many of the photos, evenly spaced, are put through each condition. 0 leaves those out.

    Yields:
        `promise_records` for each group under the `condition` "clean", and then for all under each other one.

    Raises:
        ImageError: A photo cannot be read.
    """
    thresholds = systems.thresholds
    assert thresholds

    def records(
        condition: str, crops: np.ndarray, found: np.ndarray, groups: dict[str, np.ndarray | bool]
    ) -> Iterator[Result]:
        faces = systems.embed(crops, found, CONDITIONS.get(condition, CLEAN))[systems.main]
        for record in promise_records(thresholds, faces, np.arange(len(crops)), groups):
            yield Result({"benchmark": "promise", **systems.label(systems.main), "condition": condition} | record)

    crops, found = aligned_crops([photo.path for photo in photos])
    yield from records("clean", crops, found, groups_of(photos))
    if not per_condition:
        return
    rows = np.linspace(0, len(photos) - 1, min(per_condition, len(photos))).round().astype(int)

    def turned_photo(degrees: int, row: int) -> np.ndarray:
        return turned(load_image(photos[rows[row]].path), degrees)

    for degrees in ANGLES:
        turned_crops = found_crops(finder, partial(turned_photo, degrees), len(rows))
        yield from records(f"turned {degrees}", *turned_crops, {"all": True})
    for condition in CONDITIONS:
        yield from records(condition, crops[rows], found[rows], {"all": True})
