"""Impostor scores for each kind of pair: to set thresholds on held-out identities, and to check them on others."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from captionface.benchmarks.cohort_fitting import CONDITIONS, Embed, Impostors, fit_cohort
from captionface.datasets.cache.arrays import aligned_crops
from captionface.datasets.caption_pool import CaptionPool
from captionface.datasets.degraded import CLEAN, degraded_batches
from captionface.datasets.impostors import read_impostors
from captionface.datasets.people import Person
from captionface.datasets.photos import Photo
from captionface.encoders.routing import FaceEncoder
from captionface.errors import DataError
from captionface.faces import degrade
from captionface.fusion.cohort import Cohort
from captionface.fusion.predictor import Fuser
from captionface.fusion.thresholds import FARS, LOOSEST_IN_GALLERY, QUALITIES, Thresholds, kind_of_pair, quality_of
from captionface.metrics.verification import MIN_FALSE_ACCEPTS, threshold_at_far

if TYPE_CHECKING:
    from captionface.pipeline import CaptionFace

MAX_PHOTOS = 4000
DEGRADED_FACES = 4000  # a small set is degraded more often, to fill every quality
SHARED_CAPTIONS = 4  # how many different captions impostors are made to share
ALIKE = 3  # times as many false accepts among people of one age and origin as in a mixed crowd
# Ruined faces all come out near the training set's typical one, so two of them score far higher than any other pair.
RUINED = [degrade.named(name) for name in ("6px", "11px")]
# Which faces of a pair have a caption, and how many captions that makes. "same" gives both the same one.
WAYS = {"none": 0, "first": 1, "second": 1, "both": 2, "same": 2}


@dataclass(frozen=True)
class Population:
    """Faces, each fused without a caption, with its own, and with one that it shares with many impostors."""

    identities: np.ndarray
    severity: np.ndarray
    groups: np.ndarray  # faces of one group were given the same shared caption
    plain: np.ndarray
    own: np.ndarray
    shared: np.ndarray

    @property
    def qualities(self) -> np.ndarray:
        """Indices into QUALITIES."""
        return quality_of(self.severity)

    def impostors(self, first: np.ndarray, second: np.ndarray, way: str, cohort: Cohort | None = None) -> np.ndarray:
        """Scores between the impostors of two sets of rows, with captions in one of the WAYS, less their offsets."""
        wanted = self.identities[first, None] != self.identities[second]
        if way == "same":
            wanted &= self.groups[first, None] == self.groups[second]
        a, b = (self.own if way in (side, "both") else self.plain for side in ("first", "second"))
        a, b = (self.shared, self.shared) if way == "same" else (a, b)
        return normalised_scores(a[first], b[second], cohort)[wanted]


def normalised_scores(first: np.ndarray, second: np.ndarray, cohort: Cohort | None) -> np.ndarray:
    """The cosines [first, second] of unit vectors, less both faces' offsets."""
    scores = first @ second.T
    return scores - cohort.offsets(first)[:, None] - cohort.offsets(second) if cohort and scores.size else scores


def population(
    encoder: FaceEncoder, fuser: Fuser | None, photos: list[Photo], degradations: Sequence[degrade.Degradation]
) -> Population:
    """Embed photos' faces under each degradation in turn.

    Args:
        encoder: The system's encoder.
        fuser: Its fusion. Without one, a caption changes nothing.
        photos: With identities. The first MAX_PHOTOS that have a face are used.
        degradations: One pass over the faces is made for each.

    Returns:
        All passes' faces.

    Raises:
        DataError: No face was found.
    """
    crops, found = aligned_crops([photo.path for photo in photos])
    pool = CaptionPool(photos, descriptions=False) if fuser else None
    rows = np.flatnonzero(found & pool.has_caption if pool else found)[:MAX_PHOTOS]
    if not len(rows):
        raise DataError(f"{photos[0].path.parent}: no face was found to calibrate on")
    crops, rng = crops[rows], np.random.default_rng(0)
    own = [pool.texts[pool.choices[row][0]] if pool else "" for row in rows]
    groups, common = np.arange(len(rows)) % (SHARED_CAPTIONS if fuser else 1), rng.choice(own, SHARED_CAPTIONS)
    texts = (None, own, common[groups].tolist())
    parts = []
    for seed, degradation in enumerate(degradations):
        for batch_rows, batch in degraded_batches(crops, degradation, seed):
            features = encoder.encode(batch)
            vectors = (fuser.fuse(features, t and t[batch_rows]) if fuser else features.vectors for t in texts)
            parts.append([features.severity, *vectors])
    estimates, plain, with_own, with_shared = map(np.concatenate, zip(*parts, strict=True))
    identities = np.tile([photos[row].identity for row in rows], len(degradations))
    return Population(identities, estimates, np.tile(groups, len(degradations)), plain, with_own, with_shared)


def calibrate(
    encoder: FaceEncoder,
    fuser: Fuser | None,
    photos: list[Photo],
    source: Path,
    made_for: str,
    cohort: Cohort | None = None,
) -> Thresholds:
    """Give each kind of pair the highest threshold that any of its WAYS needs, at each measurable rate.

    Args:
        encoder: The system's encoder.
        fuser: Its fusion, or None for the encoder alone.
        photos: Of people who were not trained on.
        source: Where they are from, for messages.
        made_for: What the thresholds will hold for, as `CaptionFace.scores_from` names it.
        cohort: Normalises the scores.

    Returns:
        The thresholds.

    Raises:
        DataError: There are too few photos.
    """
    advice = "are too few to calibrate; that takes about 500 photos of 50 people or more, and twice that with captions"
    impostors = len(photos) ** 2 - sum(count**2 for count in Counter(photo.identity for photo in photos).values())
    if impostors / 2 * LOOSEST_IN_GALLERY < 1:
        raise DataError(f"{source}: {len(photos)} photos {advice}")
    passes = min(8, max(2, DEGRADED_FACES // len(photos)))
    faces = population(encoder, fuser, photos, [CLEAN, *[degrade.random_degradation] * passes])
    rows = [np.flatnonzero(faces.qualities == quality)[:MAX_PHOTOS] for quality in range(len(QUALITIES))]
    table: dict[str, list[float]] = {}
    fewest = impostors // 2  # degrading a photo again makes no new pair of people
    for first, second in combinations_with_replacement(range(len(QUALITIES)), 2):
        for way, captions in WAYS.items():
            kind = kind_of_pair(first, second, captions)
            scores = faces.impostors(rows[first], rows[second], way, cohort)
            if (fewest := min(fewest, len(scores))) * LOOSEST_IN_GALLERY < 1:
                raise DataError(f"{source}: {len(scores)} pairs of the kind {kind} {advice}")
            needed = [round(threshold_at_far(scores, far), 4) for far in FARS]
            table[kind] = list(map(max, needed, table.get(kind, needed), strict=True))
    fars = tuple(far for far in FARS if fewest * far >= 1)
    table, supported = {kind: values[-len(fars) :] for kind, values in table.items()}, supported_far(faces.identities)
    return Thresholds(made_for, table, fars, cohort, supported if supported > fars[0] else 0.0)


def supported_far(identities: np.ndarray) -> float:
    """Return the lowest rate at which one pair of these people is a false accept.

    More photos of the same people do not lower it: whether two people look alike is one draw, however often they meet.
    """
    pairs = math.comb(len(np.unique(identities)), 2)
    return next(far for far in (*FARS, 0.03, 0.1, 0.3, 1.0) if far * max(1, pairs) >= 1)


def carried_over(
    start: Thresholds, encoder: FaceEncoder, fuser: Fuser | None, photos: list[Photo], made_for: str
) -> Thresholds:
    """Calibrate weights that were tuned on a small set, from the thresholds of the weights that they started from.

    A few people cannot set a threshold for a low rate, but they do show impostors who score too high. So the cohort
    and its screen stay, and all thresholds rise by the most that any measurable rate needs. None is lowered.

    Args:
        start: The thresholds before tuning.
        encoder, fuser: The tuned system.
        photos: Of people who were not trained on.
        made_for: What the thresholds will hold for, as `CaptionFace.scores_from` names it.

    Returns:
        The thresholds. If they or the weights have changed, they claim only the rate that these people support.

    Raises:
        DataError: No face was found.
    """
    faces = population(encoder, fuser, photos, [CLEAN])
    impostors, rise = faces.identities[:, None] != faces.identities, 0.0
    fars = [far for far in start.fars if impostors.sum() / 2 * far >= MIN_FALSE_ACCEPTS] or start.fars[-1:]
    sides = (faces.plain, faces.plain), (faces.own, faces.plain), (faces.own, faces.own)
    for (captions, (first, second)), far in product(enumerate(sides) if impostors.any() else (), fars):
        limits = start.between(start.assess(first, faces.severity), start.assess(second, faces.severity), far, captions)
        rise = max(rise, threshold_at_far((first @ second.T - limits)[impostors], far))
    table = {kind: np.minimum(1, np.add(values, rise)).round(4).tolist() for kind, values in start.table.items()}
    supported = start.supported if made_for == start.weights and not rise else supported_far(faces.identities)
    return replace(start, weights=made_for, table=table, supported=supported)


def calibrate_broadly(
    model: CaptionFace, photos: list[Photo], train: list[Photo], source: Path, roots: Sequence[Path]
) -> Thresholds:
    """Fit a cohort, calibrate with it, and raise the thresholds until they hold for a broad crowd too.

    Args:
        model: The system.
        photos: Of people who were not trained on.
        train: Other people from the same source, for the cohort.
        source: Where both are from, for messages.
        roots: Data sets of impostors, whose train splits join the cohort. The first's validation split is the crowd.

    Returns:
        The thresholds, with the cohort.

    Raises:
        DataError: A data set is damaged or too small.
    """
    fuser = model.fuser

    def embed(crops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        features = model.encoder.encode(crops)
        return fuser.fuse(features) if fuser else features.vectors, features.severity

    impostors = [read_impostors(root) for root in roots]
    if not impostors[0]["validation"]:
        raise DataError(f"{roots[0]}: too small: its validation split has no photos")
    known, held_out = (list({p.identity: Person(p.path, p.identity) for p in own}.values()) for own in (train, photos))
    cohort = fit_cohort([people for people in (*(splits["train"] for splits in impostors), known) if people], embed)
    thresholds = calibrate(model.encoder, fuser, photos, source, model.scores_from, cohort)
    thresholds = raised_for(thresholds, impostors[0]["validation"], embed, [CLEAN, *CONDITIONS.values()])
    return raised_for(thresholds, held_out, embed, RUINED)


def raised_for(
    thresholds: Thresholds, people: Sequence[Person], embed: Embed, conditions: Sequence[degrade.Degradation]
) -> Thresholds:
    """Raise thresholds until they also hold for these impostors, when both faces share one of the conditions.

    Such a set holds a few people twice without saying so. Their pairs would set the thresholds of the lowest rates,
    which therefore rise only as much as that of LOOSEST_IN_GALLERY does.
    """
    table, fars = {kind: np.array(values) for kind, values in thresholds.table.items()}, thresholds.fars
    rises = dict.fromkeys(combinations_with_replacement(range(len(QUALITIES)), 2), np.zeros(len(fars)))
    for degradation in conditions:
        faces = Impostors.of(people, embed, degradation, MAX_PHOTOS if degradation is CLEAN else DEGRADED_FACES // 2)
        assessed, share = thresholds.assess(faces.vectors, faces.severity), 1 / ALIKE if degradation is CLEAN else 1
        rows = [np.flatnonzero((assessed.qualities == q) & (assessed.classes == 0)) for q in range(len(QUALITIES))]
        for (first, second), rise in rises.items():
            scores = normalised_scores(faces.vectors[rows[first]], faces.vectors[rows[second]], thresholds.cohort)
            scores = scores[np.triu_indices(len(scores), 1)] if first == second else scores.ravel()
            if len(scores) * LOOSEST_IN_GALLERY * share >= MIN_FALSE_ACCEPTS:
                rates, kind = np.maximum(fars, LOOSEST_IN_GALLERY).tolist(), kind_of_pair(first, second, 0)
                needed = [threshold_at_far(scores, far * share) - thresholds.at(far, kind) for far in rates]
                rises[first, second] = np.maximum(rise, needed)
    for (pair, rise), captions in product(rises.items(), range(3)):
        table[kind_of_pair(*pair, captions)] += rise
    return replace(thresholds, table={kind: values.clip(max=1).round(4).tolist() for kind, values in table.items()})
