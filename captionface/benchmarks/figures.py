"""The figures that every verification benchmark reports."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from captionface.metrics.verification import auc, eer, tar_at_far


def verification_figures(genuine: np.ndarray, impostor: np.ndarray, fars: Sequence[float]) -> dict[str, Any]:
    points = [asdict(tar_at_far(genuine, impostor, far)) for far in fars]
    return {
        "genuine_pairs": len(genuine),
        "impostor_pairs": len(impostor),
        "tar_at_far": [point | {"threshold": _finite(point["threshold"])} for point in points],
        "eer": eer(genuine, impostor),
        "auc": auc(genuine, impostor),
    }


def _finite(value: float) -> float | None:
    return value if np.isfinite(value) else None  # JSON has no infinity
