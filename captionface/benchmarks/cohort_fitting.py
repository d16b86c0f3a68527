"""Fit the cohort and its screen to impostors of all ages and origins, under all kinds of degradation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from captionface.datasets.cache.arrays import aligned_crops
from captionface.datasets.degraded import CLEAN, degraded_batches
from captionface.datasets.people import UNKNOWN, Person
from captionface.errors import DataError
from captionface.faces import degrade, occluders
from captionface.faces.non_faces import non_face
from captionface.fusion.cohort import Cohort
from captionface.runtime.openmp import load_faiss
from captionface.runtime.perceptron import Perceptron

Embed = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # crops -> unit vectors and severities

CLEAN_FACES, DEGRADED_FACES = 24000, 1500  # at most; the latter for each of CONDITIONS
PEOPLE_IN_GROUP, FEWEST_IN_GROUP = 200, 50  # on average, and at least: a group must not stand for any one person
RANK = 24
SLOPE = 0.75  # of a face's offset against its crowding; chosen on held-out identities
INFANT = 2  # years, at most
DOUBT = 0.5  # by which a reason's logit must beat that of a usable face

# What both faces of a pair may have in common, and so must not pass for likeness.
CONDITIONS: dict[str, degrade.Degradation] = {
    "mask": lambda crop, rng: _now_and_then_small(occluders.wearing(crop, occluders.face_mask(rng)), rng),
    "sunglasses": lambda crop, rng: _now_and_then_small(occluders.wearing(crop, occluders.sunglasses(rng)), rng),
    "dark": lambda crop, rng: degrade.sensor_noise(
        cv2.convertScaleAbs(crop, alpha=rng.uniform(0.05, 0.35)), rng.uniform(0, 4), rng
    ),
    "blur": lambda crop, rng: cv2.GaussianBlur(crop, (0, 0), rng.uniform(1.5, 7)),
    "small": lambda crop, rng: degrade.low_resolution(crop, int(rng.integers(7, 28))),
    "grey": lambda crop, rng: degrade.random_blur(np.repeat(crop[..., 1:2], 3, axis=2), rng),
    "random": degrade.random_degradation,
}


@dataclass(frozen=True)
class Impostors:
    """Embedded faces, nearly all of different people."""

    vectors: np.ndarray
    severity: np.ndarray
    ages: np.ndarray  # in years, or UNKNOWN

    @classmethod
    def of(
        cls, people: Sequence[Person], embed: Embed, degradation: degrade.Degradation, most: int, seed: int = 0
    ) -> Impostors:
        """At most this many of the people's faces, drawn at random, under a degradation. Raises DataError for none."""
        crops, found = aligned_crops([person.path for person in people])
        if not found.any():
            raise DataError(f"{people[0].path.parent}: no face was found to calibrate on")
        rows = np.sort(np.random.default_rng(seed).permutation(np.flatnonzero(found))[:most])
        parts = (embed(batch) for _, batch in degraded_batches(crops[rows], degradation, seed))
        vectors, estimates = map(np.concatenate, zip(*parts, strict=True))
        return cls(vectors, estimates, np.array([people[row].age for row in rows]))


def fit_cohort(sets: Sequence[Sequence[Person]], embed: Embed) -> Cohort:
    """Fit a cohort.

    Args:
        sets: One photo of each person, from each of some data sets. Ages teach the screen what an infant is.
        embed: The system whose scores are to be normalised.

    Raises:
        DataError: There are too few faces.
    """
    total = sum(map(len, sets))

    def drawn(degradation: degrade.Degradation, most: int, seed: int) -> list[Impostors]:
        return [Impostors.of(people, embed, degradation, 1 + most * len(people) // total, seed) for people in sets]

    clean = drawn(CLEAN, CLEAN_FACES, 0)
    degraded = [part for seed, one in enumerate(CONDITIONS.values(), 1) for part in drawn(one, DEGRADED_FACES, seed)]
    if (count := sum(len(part.ages) for part in clean)) < PEOPLE_IN_GROUP:
        raise DataError(f"{sets[0][0].path.parent}: {count} faces are too few for a cohort; it takes {PEOPLE_IN_GROUP}")
    faces = np.concatenate([part.vectors for part in (*clean, *degraded)])
    ages = np.concatenate([part.ages for part in (*clean, *degraded)])
    others = np.concatenate([part.vectors for part in drawn(non_face, 2 * DEGRADED_FACES, 0)])
    classes = np.concatenate([(ages != UNKNOWN) & (ages <= INFANT), np.full(len(others), 2)])
    screen = Perceptron.fit(np.concatenate([faces, others]), classes, 128)
    screen.output[-1, 0] += DOUBT
    groups = [gaussian_groups(vectors) for vectors in (faces[:count], faces[count:], others)]
    means, axes, residuals = map(np.concatenate, zip(*groups, strict=True))
    cohort = Cohort(means, axes, residuals, np.array([SLOPE, 0]), screen.hidden, screen.output)
    return replace(cohort, line=np.array([SLOPE, -np.median(cohort.offsets(faces[:count]))], np.float32))


def gaussian_groups(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Cluster unit vectors by k-means. Returns the groups' means, axes and residuals, as `Cohort` holds them."""
    faiss = load_faiss()
    clusters = faiss.Kmeans(vectors.shape[1], max(1, len(vectors) // PEOPLE_IN_GROUP), niter=20, spherical=True)
    clusters.train(vectors)
    nearest, groups = clusters.assign(vectors)[1], []
    for group in np.flatnonzero(np.bincount(nearest) >= FEWEST_IN_GROUP):
        members = vectors[nearest == group]
        variances, directions = np.linalg.eigh(np.cov(members.T))
        rest = variances[:-RANK].sum() / max(1, min(len(variances), 128) - RANK)  # a fused vector fills about 128
        axes = directions[:, -RANK:].T * np.sqrt((variances[-RANK:] - rest).clip(0))[:, None]
        groups.append((members.mean(axis=0), axes, rest))
    means, axes, residuals = (np.array(part, np.float32) for part in zip(*groups, strict=True))
    return means, axes, residuals


def _now_and_then_small(crop: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return degrade.low_resolution(crop, int(rng.integers(24, 80))) if rng.random() < 0.5 else crop
