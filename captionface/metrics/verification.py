"""Verification figures. A pair is accepted when its score is strictly above the threshold.

A pair that could not be scored, such as one with an undetected face, is passed as NaN and always counts as an error.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from captionface.errors import UsageError
from captionface.metrics.resampling import draws

MIN_FALSE_ACCEPTS = 10


@dataclass(frozen=True)
class OperatingPoint:
    far: float
    tar: float
    threshold: float
    supported: bool  # whether there are enough impostors for ten to lie above the threshold


def _checked(genuine: np.ndarray, impostor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not len(genuine) or not len(impostor):
        raise UsageError("verification figures need both genuine and impostor pairs")
    return np.where(np.isnan(genuine), -np.inf, genuine), np.where(np.isnan(impostor), np.inf, impostor)


def threshold_at_far(impostor: np.ndarray, far: float) -> float:
    """The lowest threshold that accepts at most the share `far` of the impostors."""
    if not 0 <= far < 1:
        raise UsageError(f"a false accept rate must be at least 0 and below 1, not {far}")
    rank = len(impostor) - 1 - math.floor(Fraction(str(far)) * len(impostor))  # in floats, 0.29 * 100 is under 29
    return float(np.partition(impostor, rank)[rank])


def tar_at_far(genuine: np.ndarray, impostor: np.ndarray, far: float) -> OperatingPoint:
    genuine, impostor = _checked(genuine, impostor)
    threshold = threshold_at_far(impostor, far)
    supported = np.count_nonzero(impostor > threshold) >= MIN_FALSE_ACCEPTS
    return OperatingPoint(far, float(np.mean(genuine > threshold)), threshold, bool(supported))


def roc(genuine: np.ndarray, impostor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """FAR and TAR from (0, 0) to (1, 1), with a point on either side of each distinct genuine score."""
    genuine, impostor = map(np.sort, _checked(genuine, impostor))
    levels = np.unique(genuine)[::-1]

    def accepted(scores: np.ndarray) -> np.ndarray:
        below = np.stack([scores.searchsorted(levels, "right"), scores.searchsorted(levels, "left")], axis=1)
        return np.concatenate([[0], 1 - below.ravel() / len(scores), [1]])

    return accepted(impostor), accepted(genuine)


def auc(genuine: np.ndarray, impostor: np.ndarray) -> float:
    far, tar = roc(genuine, impostor)
    return float(np.trapezoid(tar, far))


def eer(genuine: np.ndarray, impostor: np.ndarray) -> float:
    """The error rate where the ROC, with straight lines between its points, has FAR equal to 1 - TAR."""
    far, tar = roc(genuine, impostor)
    return float(np.interp(1, far + tar, far))


def fold_accuracies(scores: np.ndarray, same: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Each fold's accuracy at the threshold that is best on the other folds (the lowest, if several are)."""
    if len(np.unique(folds)) < 2:
        raise UsageError("cross-validated accuracy needs at least two folds")
    scored = ~np.isnan(scores)
    accuracies = []
    for fold in np.unique(folds):
        own, others = folds == fold, (folds != fold) & scored
        levels = np.unique(scores[others]).astype(float)
        candidates = np.concatenate([[-np.inf], (levels[:-1] + levels[1:]) / 2, [np.inf]])
        impostors, genuines = (
            np.sort(scores[others & kind]).searchsorted(candidates, "right") for kind in (~same, same)
        )
        threshold = candidates[np.argmax(impostors - genuines)]
        accuracies.append(np.mean(((scores[own] > threshold) == same[own]) & scored[own]))
    return np.array(accuracies)


def all_pairs(references: np.ndarray, probes: np.ndarray, identities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Genuine and impostor scores of every photo's reference vector against every other photo's probe vector."""
    scores = references @ probes.T
    same = identities[:, None] == identities
    return scores[same & ~np.eye(len(same), dtype=bool)], scores[~same]


def resampled_tars(references: np.ndarray, probes: np.ndarray, identities: np.ndarray, far: float) -> np.ndarray:
    """The TAR over `all_pairs` in each round of resampling identities. Each round sets its own threshold."""
    people, sizes = np.unique(identities, return_inverse=True)[1], np.unique(identities, return_counts=True)[1]
    genuine, impostor = _checked(*all_pairs(references, probes, people))
    same = people[:, None] == people
    owners = people[np.nonzero(same & ~np.eye(len(same), dtype=bool))[0]]
    # Only the highest impostors can set a threshold.
    depth = min(len(impostor), 1000 + math.ceil(20 * far * len(impostor)))
    top = np.argpartition(-impostor, depth - 1)[:depth]
    top = top[np.argsort(-impostor[top])]
    first, second = (people[rows] for rows in np.divmod(np.flatnonzero(~same)[top], len(people)))
    tars = []
    for drawn in draws(len(sizes)):
        pairs = (drawn @ sizes) ** 2 - ((drawn * sizes) ** 2).sum()
        rank = np.cumsum(drawn[first] * drawn[second]).searchsorted(far * pairs, "right")
        if pairs and drawn[owners].any():
            tars.append(np.average(genuine > impostor[top[min(rank, depth - 1)]], weights=drawn[owners]))
    return np.array(tars)
