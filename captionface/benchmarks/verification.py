"""The metrics that every verification benchmark reports."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import numpy as np

from captionface.benchmarks.templates import Templates, score_factors
from captionface.metrics.resampling import interval
from captionface.metrics.verification import (
    MIN_FALSE_ACCEPTS,
    Identities,
    all_pairs,
    auc,
    eer,
    resampled_tars,
    tar_at_far,
)

FARS = (1e-3, 1e-4, 1e-5)
LOWEST_FAR = 1e-6  # given too, where there are enough impostor pairs


def verification_metrics(genuine: np.ndarray, impostor: np.ndarray, fars: Sequence[float]) -> dict[str, Any]:
    """Compute the counts of pairs, the TAR at each of `fars`, the EER and the AUC from scores.

    With ten million impostor scores or more, the TAR at LOWEST_FAR follows the others.

    Raises:
        UsageError: There is no genuine or no impostor score.
    """
    fars = [*fars, LOWEST_FAR] if len(impostor) >= round(MIN_FALSE_ACCEPTS / LOWEST_FAR) else fars
    points = [asdict(tar_at_far(genuine, impostor, far)) for far in fars]
    return {
        "genuine_pairs": len(genuine),
        "impostor_pairs": len(impostor),
        "tar_at_far": [point | {"threshold": _finite(point["threshold"])} for point in points],
        "eer": eer(genuine, impostor),
        "auc": auc(genuine, impostor),
    }


def all_pairs_metrics(references: np.ndarray, probes: np.ndarray, identities: Identities) -> dict[str, Any]:
    """`verification_metrics` of the inner products of all pairs, with the interval of the TAR at FAR 1e-4."""
    return {
        **verification_metrics(*all_pairs(references, probes, identities), FARS),
        "interval_at_1e-4": interval(resampled_tars(references, probes, identities, 1e-4)),
    }


def compared_metrics(
    references: Mapping[str, Templates], probes: Mapping[str, Templates], identities: Identities, far: float = 1e-4
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Score all pairs with each system, and compare it with the first on the same resampled people.

    Args:
        references: By system. A system with captions is scored against the references of "none".
        probes: By system, with the baseline first.
        identities: As `all_pairs` takes them.
        far: The rate at which intervals are given.

    Yields:
        Each system, and its `verification_metrics` with the intervals of the TAR and of its gain over the baseline.

    Raises:
        UsageError: There is no genuine or no impostor pair.
    """
    baseline = None
    for system, own in probes.items():
        sides = score_factors(references[system if system in references else "none"], own)
        metrics = verification_metrics(*all_pairs(*sides, identities), FARS)
        tars = resampled_tars(*sides, identities, far)
        baseline = tars if baseline is None else baseline
        yield system, metrics | {f"interval_at_{rate_name(far)}": interval(tars), "gain": interval(tars - baseline)}


def lowest_supported_far(identities: np.ndarray) -> float:
    """Return the lowest of 1e-4, 1e-3 and 1e-2 at which ten pairs of these photos are false accepts, or else 0.1."""
    pairs = (len(identities) ** 2 - (np.unique(identities, return_counts=True)[1] ** 2).sum()) / 2
    return next((far for far in (1e-4, 1e-3, 1e-2) if pairs * far >= MIN_FALSE_ACCEPTS), 0.1)


def rate_name(far: float) -> str:
    """A power of ten as the records spell it, such as 1e-4."""
    return f"{far:.0e}".replace("-0", "-")


def _finite(value: float) -> float | None:
    return value if np.isfinite(value) else None  # JSON has no infinity
