"""The 40 attributes, and finding a face by its description, on the captioned test split."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from captionface.datasets.captioned import CaptionedSplit
from captionface.datasets.degraded import degraded_batches
from captionface.encoders.routing import FaceEncoder
from captionface.faces import degrade
from captionface.metrics.resampling import mean_interval
from captionface.reports.report import Report
from captionface.reports.results import Result, exhibit
from captionface.tasks.attributes.predictor import AttributeEstimator
from captionface.text.attributes import NAMES, PRESENT
from captionface.text.description import Description

RANKS = (1, 5, 10)


def evaluate_attributes(
    encoder: FaceEncoder, estimator: AttributeEstimator, split: CaptionedSplit, conditions: Sequence[str]
) -> Iterator[Result]:
    """One record for each damage, after two for scale: the commoner value for every face, and the true labels."""
    degradations = {name: degrade.named(name) for name in conditions}
    labels = np.stack([photo.attributes for photo in split.photos]) == PRESENT
    queries = {
        "captions": [(row, Description.read(text)) for row, text in enumerate(split.captions)],
        "descriptions": [
            (row, Description.read(text)) for row, photo in enumerate(split.photos) for text in photo.descriptions
        ],
    }

    def record(system: str, condition: str, probabilities: np.ndarray) -> dict[str, Any]:
        right = ((probabilities > 0.5) == labels) & split.found[:, None]
        metrics = {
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
    for condition, degradation in degradations.items():
        batches = degraded_batches(split.crops, degradation)
        probabilities = np.concatenate([estimator.estimate(encoder.encode(batch)) for _, batch in batches])
        errors = exhibit(Report.attributes, NAMES, labels, probabilities, partial(split.probe, degradation))
        yield Result(record("estimator", condition, probabilities), [errors] if condition == conditions[0] else [])


def _recalled(query: Description | None, probabilities: np.ndarray, row: int) -> np.ndarray:
    """For each of RANKS, the chance that a search lists this face so early, if equal scores come in a random order."""
    if query is not None:
        rows, scores = query.best(probabilities, len(probabilities))
        if len(own := scores[rows == row]):
            return ((np.array(RANKS) - np.count_nonzero(scores > own)) / np.count_nonzero(scores == own)).clip(0, 1)
    return np.zeros(len(RANKS))
