"""Classification metrics. A prediction of -1 stands for an undetected face, and is always wrong."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from captionface.metrics.resampling import mean_interval

BINS = 15


def class_metrics(truth: np.ndarray, predicted: np.ndarray, names: Sequence[str], people: np.ndarray) -> dict[str, Any]:
    """Score a classifier.

    Args:
        truth, predicted: Class indices [samples].
        names: The classes' names.
        people: Each sample's identity, for the accuracy's interval.

    Returns:
        The accuracy and its interval, precision, recall and F1 as means over the classes that occur, the weighted F1,
        and the confusion matrix with a row for each true class.
    """
    classes = np.arange(len(names))
    *metrics, sizes = precision_recall_fscore_support(truth, predicted, labels=classes, average=None, zero_division=0)
    return {
        "accuracy": float(np.mean(truth == predicted)),
        "interval": mean_interval(truth == predicted, people),
        **{name: float(v[sizes > 0].mean()) for name, v in zip(("precision", "recall", "f1"), metrics, strict=True)},
        "weighted_f1": float(np.average(metrics[2], weights=sizes)),
        "classes": list(names),
        "confusion": confusion_matrix(truth, predicted, labels=classes).tolist(),
    }


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """Return the expected calibration error, over BINS bins of confidence of equal width."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return float(abs(np.bincount(bins, confidence - right)).sum() / len(right))


def vote_accuracy(truth: np.ndarray, predicted: np.ndarray, people: np.ndarray) -> float:
    """Return the share of people whose majority prediction is their majority label. A tied vote is wrong."""
    right = []
    for person in np.unique(people):
        own = people == person
        votes = np.bincount(predicted[own & (predicted >= 0)], minlength=truth.max() + 1)
        label = np.bincount(truth[own]).argmax()
        right.append(votes[label] > np.delete(votes, label).max(initial=0))
    return float(np.mean(right))


def average_precision(claims: Sequence[tuple[float, bool]], objects: int) -> float:
    """Compute average precision as Pascal VOC has since 2010.

    Args:
        claims: For each detection, its confidence and whether it found an object that no earlier one found.
        objects: How many objects are labelled.
    """
    hits = np.array([hit for _, hit in sorted(claims, key=lambda claim: (-claim[0], claim[1]))], bool)
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / objects)
