"""The figures that every verification benchmark reports."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from captionface.metrics.resampling import interval
from captionface.metrics.verification import all_pairs, auc, eer, resampled_tars, tar_at_far


def verification_figures(genuine: np.ndarray, impostor: np.ndarray, fars: Sequence[float]) -> dict[str, Any]:
    points = [asdict(tar_at_far(genuine, impostor, far)) for far in fars]
    return {
        "genuine_pairs": len(genuine),
        "impostor_pairs": len(impostor),
        "tar_at_far": [point | {"threshold": _finite(point["threshold"])} for point in points],
        "eer": eer(genuine, impostor),
        "auc": auc(genuine, impostor),
    }


def all_pairs_figures(references: np.ndarray, probes: np.ndarray, identities: np.ndarray) -> dict[str, Any]:
    return {
        **verification_figures(*all_pairs(references, probes, identities), fars=(1e-3, 1e-4, 1e-5)),
        "interval_at_1e-4": interval(resampled_tars(references, probes, identities, 1e-4)),
    }


def _finite(value: float) -> float | None:
    return value if np.isfinite(value) else None  # JSON has no infinity
