"""Compare a run's weights with the shipped ones, on people whom neither was trained on."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from captionface.benchmarks.systems import Systems
from captionface.benchmarks.templates import score_factors, verdicts
from captionface.benchmarks.verification import lowest_supported_far
from captionface.datasets.cache.arrays import aligned_crops
from captionface.datasets.photos import Photo
from captionface.fusion.thresholds import DEFAULT_FAR
from captionface.metrics.resampling import interval
from captionface.metrics.verification import all_pairs, eer, resampled_tars, tar_at_far

if TYPE_CHECKING:
    from captionface.pipeline import CaptionFace


def compare(models: Mapping[str, CaptionFace], photos: list[Photo]) -> Iterator[dict[str, Any]]:
    """Score all pairs of the photos, without captions, as `verify` does. A photo without a face matches nobody.

    Args:
        models: By name, with the baseline first.
        photos: Of two people or more, of whom one has two photos.

    Yields:
        For each model: the TAR at the lowest FAR that the pairs support, its 95% interval and that of its gain over
        the baseline, the EER and, if it has thresholds, the shares of genuine and of impostor pairs that match at
        the default rate.

    Raises:
        ImageError: A photo cannot be read.
    """
    crops, found = aligned_crops([photo.path for photo in photos])
    people = np.array([photo.identity for photo in photos])
    far, same, baseline = lowest_supported_far(people), people[:, None] == people, None
    for name, model in models.items():
        systems = Systems.of(model, controls=False)
        faces = systems.embed(crops, found)[systems.main]
        sides = score_factors(faces, faces)
        scores, tars = all_pairs(*sides, people), resampled_tars(*sides, people, far)
        baseline = tars if baseline is None else baseline
        record = {"system": name, "photos": len(photos), "people": len(set(people)), "far": far}
        record |= {"tar": tar_at_far(*scores, far).tar, "interval": interval(tars), "gain": interval(tars - baseline)}
        record["eer"] = eer(*scores)
        if systems.thresholds:
            matches = verdicts(systems.thresholds, faces, faces, DEFAULT_FAR)
            genuine = same & ~np.eye(len(people), dtype=bool)
            record |= {"true_accepts": float(matches[genuine].mean()), "false_accepts": float(matches[~same].mean())}
        yield record
