"""Metrics of 1:N identification."""

from typing import Any

import numpy as np

from captionface.metrics.resampling import mean_interval
from captionface.metrics.verification import threshold_at_far


def identification_metrics(scores: np.ndarray, order: np.ndarray, mates: np.ndarray, fpir: float) -> dict[str, Any]:
    """Compute closed-set and open-set identification rates. A tie counts against the probe.

    Each probe also serves as a non-mated search, against the gallery less its own person. TPIR is the share of probes
    whose person comes first, and is above the threshold that at most the share `fpir` of those searches pass.

    Args:
        scores: [probes, people].
        order: What hits are ranked by, in the same shape.
        mates: The column of each probe's own person.
        fpir: The false positive identification rate.

    Returns:
        The counts, `rank_1`, `rank_5` and `tpir`, and their `intervals`.
    """
    own = np.arange(scores.shape[1]) == mates[:, None]
    ranks = np.where(np.isneginf(scores[own]), np.inf, (order >= order[own][:, None]).sum(axis=1))
    threshold = threshold_at_far(np.where(own, -np.inf, scores).max(axis=1), fpir)
    found = {"rank_1": ranks <= 1, "rank_5": ranks <= 5, "tpir": (ranks <= 1) & (scores[own] > threshold)}
    return {
        "people": scores.shape[1],
        "probes": len(scores),
        **{name: float(hits.mean()) for name, hits in found.items()},
        "intervals": {name: mean_interval(hits, mates) for name, hits in found.items()},
    }


def nearest_class(known: np.ndarray, classes: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """Return for each probe the class whose mean `known` vector is nearest in angle."""
    names = np.unique(classes)
    centres = np.stack([known[classes == name].mean(axis=0) for name in names])
    return names[(probes @ (centres / np.linalg.norm(centres, axis=1, keepdims=True)).T).argmax(axis=1)]
