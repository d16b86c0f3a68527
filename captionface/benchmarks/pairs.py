"""Verification on a list of pairs, such as LFW's 6,000."""

from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import cast

import numpy as np

from captionface.benchmarks.systems import Systems
from captionface.benchmarks.templates import Templates, score_factors
from captionface.benchmarks.verification import verification_metrics
from captionface.datasets.cache.arrays import aligned_crops, given_crops
from captionface.datasets.degraded import CLEAN
from captionface.datasets.packed import unpacked_crops
from captionface.datasets.pairs import Pairs, is_number
from captionface.errors import DataError
from captionface.faces import degrade
from captionface.fusion.predictor import CaptionSource
from captionface.io.files import canonical_path, sha256
from captionface.io.labels import read_labels
from captionface.io.tables import read_table
from captionface.metrics.verification import fold_accuracies
from captionface.reports.report import Report
from captionface.reports.results import Result, exhibit


def given_captions(pairs: Pairs, file: Path) -> list[str | None]:
    """Read captions for a benchmark's images from a labels file.

    Args:
        pairs: The benchmark. The images of a .bin file are named by their place in it, from 0.
        file: The table of image and caption.

    Returns:
        A caption or None for each of `pairs.images`.

    Raises:
        DataError: The table is malformed, or has a caption for none of them.
    """
    captions: list[str | None] = [None] * len(pairs.images)
    if isinstance(pairs.images[0], bytes):
        images = np.column_stack([pairs.first, pairs.second]).ravel()
        for number, cells in read_table(file, {"image": ("image",), "caption": ("caption",)}):
            if not is_number(place := cells.get("image", "")) or int(place) >= len(images):
                raise DataError(f"{file}, line {number}: the image must be a number from 0 to {len(images) - 1}")
            captions[images[int(place)]] = cells.get("caption")
    else:
        places = [canonical_path(path) for path in cast(list[Path], pairs.images)]
        labels = read_labels(file, places, on_error=lambda error: None, columns=("image", "caption"))
        captions = [labels[place].caption if place in labels else None for place in places]
    if not any(captions):
        raise DataError(f"{file}: has a caption for none of the images of {pairs.source}")
    return captions


def evaluate_pairs(
    systems: Systems,
    pairs: Pairs,
    captions: Mapping[str, CaptionSource],
    degradations: Mapping[str, degrade.Degradation],
    aligned: bool = False,
    mirror: bool = False,
) -> Iterator[Result]:
    """Score a list of pairs by its folds. A pair with an undetected face is an error, whichever kind it is.

    Args:
        systems: What to compare.
        pairs: The list.
        captions: The images' captions, for each further system.
        degradations: By name, what is done to the second photo of each pair, after alignment.
        aligned: Whether the photos are aligned crops already.
        mirror: Whether to average each vector with its mirror image's.

    Yields:
        A record for each degradation and system.

    Raises:
        ImageError: A photo cannot be read.
    """
    crops, found = _crops(pairs, aligned)
    detected = dict(zip(pairs.images, found.tolist(), strict=True))  # an image with two captions counts once

    def embed(images: np.ndarray, degradation: degrade.Degradation) -> tuple[dict[str, Templates], np.ndarray]:
        rows, places = np.unique(images, return_inverse=True)
        texts = {n: [c[row] for row in rows] if isinstance(c, list) else c for n, c in captions.items()}
        return systems.embed(crops[rows], found[rows], degradation, texts, mirror), places

    def faces(degradation: degrade.Degradation, places: np.ndarray, pair: int) -> list[np.ndarray]:
        return [
            crops[pairs.first[pair]],
            *degrade.degrade_rows(crops[pairs.second[[pair]]], places[[pair]], degradation, 0),
        ]

    sides = [pairs.first, pairs.second] if "clean" in degradations else [pairs.first]
    references, (first, *clean_second) = embed(np.stack(sides), CLEAN)
    for condition, degradation in degradations.items():
        probes, second = (references, clean_second[0]) if condition == "clean" else embed(pairs.second, degradation)
        for system in references:
            left, right = score_factors(references[system].take(first), probes[system].take(second))
            scores = np.where(found[pairs.first] & found[pairs.second], (left * right).sum(axis=1), np.nan)
            accuracies = fold_accuracies(scores, pairs.same, pairs.folds)
            exhibits = [exhibit(Report.scores, system, condition, scores[pairs.same], scores[~pairs.same], 1e-3)]
            if system == systems.main:
                pictures = partial(faces, degradation, second)
                exhibits.append(exhibit(Report.pair_errors, system, condition, scores, pairs.same, pictures))
            record = {
                "damage": condition,
                **systems.label(system),
                "mirror": mirror,
                "pairs_sha256": sha256(pairs.source) if pairs.source.is_file() else None,
                "images": len(detected),
                "undetected": len(detected) - sum(detected.values()),
                "accuracy": float(accuracies.mean()),
                "accuracy_std": float(accuracies.std()),
                **verification_metrics(scores[pairs.same], scores[~pairs.same], fars=(1e-2, 1e-3)),
            }
            yield Result(record, exhibits)


def _crops(pairs: Pairs, aligned: bool) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(pairs.images[0], bytes):
        crops = unpacked_crops(pairs.source, cast(list[bytes], pairs.images))
    elif aligned or pairs.source.name.endswith("_ann.txt"):
        crops = given_crops(cast(list[Path], pairs.images))
    else:
        return aligned_crops(cast(list[Path], pairs.images))
    return crops, np.ones(len(crops), bool)
