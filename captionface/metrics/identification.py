"""Figures of a search among many people."""

from __future__ import annotations

from typing import Any

import numpy as np

from captionface.metrics.resampling import mean_interval
from captionface.metrics.verification import threshold_at_far


def identification_metrics(scores: np.ndarray, order: np.ndarray, mates: np.ndarray, fpir: float) -> dict[str, Any]:
    """From scores [probes, people], the values that hits are listed by, and each probe's own person. Ties lose.

    Each probe is also a stranger to the gallery less its own person. TPIR is the share of probes whose person comes
    first, and is above the threshold that the best score of at most the share `fpir` of those strangers passes.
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
    """For each probe, the class whose known vectors' mean is nearest in angle."""
    names = np.unique(classes)
    centres = np.stack([known[classes == name].mean(axis=0) for name in names])
    return names[(probes @ (centres / np.linalg.norm(centres, axis=1, keepdims=True)).T).argmax(axis=1)]
