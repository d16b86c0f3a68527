"""The 40 attributes, and finding a face by its description, on the captioned test split."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from captionface.datasets.cache.arrays import aligned_crops
from captionface.datasets.captioned import CaptionedSplit
from captionface.datasets.degraded import degraded_batches
from captionface.faces import degrade
from captionface.faces.portrait import portrait
from captionface.metrics.resampling import mean_interval
from captionface.reports.report import Report
from captionface.reports.results import Result, exhibit
from captionface.tasks.portrait.analyzer import PortraitAnalyzer
from captionface.tasks.portrait.predictor import portraits_of_crops
from captionface.text.attributes import NAMES, PRESENT
from captionface.text.description import Description
from captionface.text.vocabulary import CELEBA

RANKS = (1, 5, 10)


def evaluate_attributes(
    analyzer: PortraitAnalyzer, split: CaptionedSplit, conditions: Sequence[str]
) -> Iterator[Result]:
    """Score the 40 attributes, and a search for each photo by its caption.

    A clean face is seen in its whole portrait, and a degraded one in its aligned crop alone. An attribute that is
    unknown counts as its commoner value, and a photo without a face as wrong.

    Args:
        analyzer: Gives the estimates.
        split: The photos, with their labels and texts.
        conditions: Names of degradations.

    Yields:
        Two results for scale, the commoner value for every face and the true labels, and then one for each condition.

    Raises:
        UsageError: A condition is unknown.
    """
    degradations = {name: degrade.named(name) for name in conditions}
    labels = np.stack([photo.attributes for photo in split.photos]) == PRESENT
    queries = {
        "captions": [(row, Description.read(text)) for row, text in enumerate(split.captions)],
        "descriptions": [
            (row, Description.read(text)) for row, photo in enumerate(split.photos) for text in photo.descriptions
        ],
    }

    def record(system: str, condition: str, probabilities: np.ndarray) -> dict[str, Any]:
        right = ((filled(probabilities, labels) > 0.5) == labels) & split.found[:, None]
        metrics = {
            "unknown": float(np.isnan(probabilities[:, CELEBA]).mean()),
            "accuracy": float(right.mean()),
            "accuracy_interval": mean_interval(right.mean(axis=1), split.identities),
            "by_attribute": dict(zip(NAMES, right.mean(axis=0).round(4).tolist(), strict=True)),
        }
        for source, pairs in queries.items():
            if pairs:
                rows = np.array([row for row, _ in pairs])
                found = (
                    np.array([_recalled(query, probabilities, row) for row, query in pairs]) * split.found[rows, None]
                )
                metrics[source] = {
                    "queries": len(pairs),
                    **{f"recall_at_{rank}": float(share) for rank, share in zip(RANKS, found.mean(0), strict=True)},
                    "interval_at_10": mean_interval(found[:, -1], split.identities[rows]),
                }
        return {"benchmark": "attributes", "damage": condition, "system": system, "photos": len(labels), **metrics}

    yield Result(record("majority", "clean", np.tile(labels.mean(axis=0), (len(labels), 1))))
    yield Result(record("labels", "clean", labels.astype(np.float32)))
    portraits = aligned_crops([photo.path for photo in split.photos], portrait)[0]
    for condition, degradation in degradations.items():
        batches = degraded_batches(split.crops, degradation)
        parts = []
        for rows, crops in batches:
            seen = portraits[rows] if condition == "clean" else portraits_of_crops(crops)
            parts.append(analyzer.estimates(seen, analyzer.estimator.encoder.encode(crops)))
        probabilities = np.concatenate(parts)
        errors = exhibit(
            Report.attributes, NAMES, labels, filled(probabilities, labels), partial(split.probe, degradation)
        )
        yield Result(record("estimator", condition, probabilities), [errors] if condition == conditions[0] else [])


def filled(estimates: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return CelebA's 40 of the estimates, with each unknown one replaced by how common it is among the labels."""
    return np.where(np.isnan(estimates[:, CELEBA]), labels.mean(axis=0), estimates[:, CELEBA])


def _recalled(query: Description | None, probabilities: np.ndarray, row: int) -> np.ndarray:
    """For each of RANKS, the probability that a search lists this face so early, with ties in a random order."""
    if query is not None:
        rows, scores = query.best(probabilities, len(probabilities))
        if len(own := scores[rows == row]):
            return ((np.array(RANKS) - np.count_nonzero(scores > own)) / np.count_nonzero(scores == own)).clip(0, 1)
    return np.zeros(len(RANKS))
