"""Verification metrics. A pair is accepted when its score is strictly above the threshold.

A pair that could not be scored, such as one with an undetected face, is passed as NaN and always counts as an error.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from captionface.errors import UsageError
from captionface.metrics.resampling import draws

MIN_FALSE_ACCEPTS = 10
BLOCK = 2**22  # pairs that are scored at a time

# Who each photo shows, if references and probes are of the same photos. Or else the references', and the probes'.
Identities = np.ndarray | tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class OperatingPoint:
    """A point of the ROC.

    Attributes:
        far: The false accept rate that was asked for.
        tar: The share of genuine scores above the threshold.
        threshold: The lowest that keeps to `far`.
        supported: Whether at least ten impostor scores lie above the threshold.
    """

    far: float
    tar: float
    threshold: float
    supported: bool  # whether there are enough impostors for ten to lie above the threshold


def _checked(genuine: np.ndarray, impostor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    if not len(genuine) or not len(impostor):
        raise UsageError("verification figures need both genuine and impostor pairs")
    # The maximum is NaN if any score is. Scores are copied only then, as there may be a hundred million.
    impostor = np.where(np.isnan(impostor), np.inf, impostor) if np.isnan(impostor.max()) else impostor
    return np.where(np.isnan(genuine), -np.inf, genuine), impostor


def threshold_at_far(impostor: np.ndarray, far: float) -> float:
    """Return the lowest threshold that accepts at most the share `far` of the impostor scores.

    Raises:
        UsageError: The rate is not in [0, 1).
    """
    if not 0 <= far < 1:
        raise UsageError(f"a false accept rate must be at least 0 and below 1, not {far}")
    rank = len(impostor) - 1 - math.floor(Fraction(str(far)) * len(impostor))  # in floats, 0.29 * 100 is under 29
    return float(np.partition(impostor, rank)[rank])


def tar_at_far(genuine: np.ndarray, impostor: np.ndarray, far: float) -> OperatingPoint:
    """Return the operating point at a false accept rate.

    Raises:
        UsageError: A kind of pair has no score, or the rate is not in [0, 1).
    """
    genuine, impostor = _checked(genuine, impostor)
    threshold = threshold_at_far(impostor, far)
    supported = np.count_nonzero(impostor > threshold) >= MIN_FALSE_ACCEPTS
    return OperatingPoint(far, float(np.mean(genuine > threshold)), threshold, bool(supported))


def roc(genuine: np.ndarray, impostor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return FAR and TAR from (0, 0) to (1, 1), with a point on either side of each distinct genuine score."""
    genuine, impostor = map(np.sort, _checked(genuine, impostor))
    levels = np.unique(genuine)[::-1]

    def accepted(scores: np.ndarray) -> np.ndarray:
        below = np.stack([scores.searchsorted(levels, "right"), scores.searchsorted(levels, "left")], axis=1)
        return np.concatenate([[0], 1 - below.ravel() / len(scores), [1]])

    return accepted(impostor), accepted(genuine)


def auc(genuine: np.ndarray, impostor: np.ndarray) -> float:
    """Return the area under the ROC."""
    far, tar = roc(genuine, impostor)
    return float(np.trapezoid(tar, far))


def eer(genuine: np.ndarray, impostor: np.ndarray) -> float:
    """Return the equal error rate, interpolating linearly between the ROC's points."""
    far, tar = roc(genuine, impostor)
    return float(np.interp(1, far + tar, far))


def fold_accuracies(scores: np.ndarray, same: np.ndarray, folds: np.ndarray) -> np.ndarray:
    """Return each fold's accuracy at the threshold that is best on the other folds (the lowest, if several are).

    Args:
        scores: [pairs].
        same: Whether each pair is genuine.
        folds: Each pair's fold.

    Raises:
        UsageError: There are fewer than two folds.
    """
    if len(np.unique(folds)) < 2:
        raise UsageError("cross-validated accuracy needs at least two folds")
    scored = ~np.isnan(scores)
    accuracies = []
    for fold in np.unique(folds):
        own, others = folds == fold, (folds != fold) & scored
        levels = np.unique(scores[others]).astype(float)
        candidates = np.concatenate([[-np.inf], (levels[:-1] + levels[1:]) / 2, [np.inf]])
        rejected = [np.sort(scores[others & kind]).searchsorted(candidates, "right") for kind in (~same, same)]
        threshold = candidates[np.argmax(rejected[0] - rejected[1])]
        accuracies.append(np.mean(((scores[own] > threshold) == same[own]) & scored[own]))
    return np.array(accuracies)


def _people(identities: Identities) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The number of each reference's person and of each probe's, then how many of either each person has."""
    first, second = identities if isinstance(identities, tuple) else (identities, identities)
    names, numbers = np.unique(np.concatenate([first, second]), return_inverse=True)
    left, right = numbers[: len(first)], numbers[len(first) :]
    return left, right, np.bincount(left, minlength=len(names)), np.bincount(right, minlength=len(names))


def _blocks(references: np.ndarray, probes: np.ndarray, identities: Identities) -> Iterator[tuple[np.ndarray, ...]]:
    """For some references at a time: their rows, their scores, and which pairs are genuine and which impostors."""
    left, right, *_ = _people(identities)
    for rows in np.array_split(np.arange(len(left)), 1 + len(left) * len(right) // BLOCK):
        same = left[rows, None] == right
        genuine = same if isinstance(identities, tuple) else same & (rows[:, None] != np.arange(len(right)))
        yield rows, references[rows] @ probes.T, genuine, ~same


def all_pairs(references: np.ndarray, probes: np.ndarray, identities: Identities) -> tuple[np.ndarray, np.ndarray]:
    """Score every reference against every probe of another photo.

    Args:
        references, probes: Vectors [photos, width], whose inner products are the scores.
        identities: One array if both are of the same photos, or else the references' and the probes'.

    Returns:
        The genuine scores, and the impostor scores.
    """
    left, right, left_sizes, right_sizes = _people(identities)
    genuine, filled = [], 0
    impostor = np.empty(len(left) * len(right) - left_sizes @ right_sizes, np.result_type(references, probes))
    for _, scores, same, different in _blocks(references, probes, identities):
        genuine.append(scores[same])
        part = scores[different]
        impostor[filled : filled + len(part)] = part
        filled += len(part)
    return np.concatenate(genuine), impostor


def resampled_tars(references: np.ndarray, probes: np.ndarray, identities: Identities, far: float) -> np.ndarray:
    """Return the TAR over `all_pairs` in each bootstrap round. Each round sets its own threshold for `far`."""
    left, right, left_sizes, right_sizes = _people(identities)
    depth = 1000 + math.ceil(20 * far * len(left) * len(right))  # only the highest impostors can set a threshold
    genuine_parts, owner_parts = [], []
    highest, pair = np.zeros(0, np.float32), np.zeros((2, 0), int)
    for rows, scores, same, different in _blocks(references, probes, identities):
        genuine_parts.append(scores[same])
        owner_parts.append(left[rows[np.nonzero(same)[0]]])
        floor = highest[-1] if len(highest) == depth else -np.inf
        row, column = np.nonzero(different & ~(scores <= floor))
        highest = np.concatenate([highest, np.nan_to_num(scores[row, column], nan=np.inf)])
        kept = np.argpartition(-highest, depth)[:depth] if len(highest) > depth else np.arange(len(highest))
        kept = kept[np.argsort(-highest[kept])]
        highest, pair = highest[kept], np.hstack([pair, [rows[row], column]])[:, kept]
    genuine, owners = _checked(np.concatenate(genuine_parts), highest)[0], np.concatenate(owner_parts)
    first, second = left[pair[0]], right[pair[1]]
    tars = []
    for drawn in draws(len(left_sizes)):
        pairs = (drawn @ left_sizes) * (drawn @ right_sizes) - drawn**2 @ (left_sizes * right_sizes)
        rank = np.cumsum(drawn[first] * drawn[second]).searchsorted(far * pairs, "right")
        if pairs and drawn[owners].any():
            tars.append(np.average(genuine > highest[min(rank, len(highest) - 1)], weights=drawn[owners]))
    return np.array(tars)


def worst_pairs(references: np.ndarray, probes: np.ndarray, identities: Identities, count: int) -> list[np.ndarray]:
    """Find the `count` lowest genuine and the `count` highest impostor pairs of `all_pairs`.

    Each reference is in at most one of either kind, so that one wrongly labelled photo does not fill the list.

    Returns:
        The references' rows, the probes' rows and the scores, with the genuine pairs first.
    """
    kinds: tuple[list[np.ndarray], list[np.ndarray]] = [], []
    for rows, scores, *masks in _blocks(references, probes, identities):
        for found, mask, sign in zip(kinds, masks, (-1, 1), strict=True):
            error = np.where(mask & ~np.isnan(scores), sign * scores, -np.inf)
            found.append(np.column_stack([error.max(axis=1), rows, error.argmax(axis=1)]))
    ranked = (part[np.argsort(-part[:, 0], kind="stable")[:count]] for part in map(np.concatenate, kinds))
    first, second = np.concatenate([part[np.isfinite(part[:, 0]), 1:] for part in ranked]).astype(int).T
    return [first, second, (references[first] * probes[second]).sum(axis=1)]
