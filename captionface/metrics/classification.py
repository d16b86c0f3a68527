"""Figures of a classifier. A prediction of -1 stands for a face that was not found, and is always wrong."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from captionface.metrics.resampling import mean_interval

BINS = 15


def class_metrics(truth: np.ndarray, predicted: np.ndarray, names: Sequence[str], people: np.ndarray) -> dict[str, Any]:
    """Precision, recall and F1 are means over the classes that occur. The confusion matrix has a row for each truth."""
    classes = np.arange(len(names))
    *metrics, sizes = precision_recall_fscore_support(truth, predicted, labels=classes, zero_division=0)
    return {
        "accuracy": float(np.mean(truth == predicted)),
        "interval": mean_interval(truth == predicted, people),
        **{name: float(v[sizes > 0].mean()) for name, v in zip(("precision", "recall", "f1"), metrics, strict=True)},
        "weighted_f1": float(np.average(metrics[2], weights=sizes)),
        "classes": list(names),
        "confusion": confusion_matrix(truth, predicted, labels=classes).tolist(),
    }


def calibration_error(confidence: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between confidence and accuracy, over BINS bins of confidence of equal width."""
    bins = np.minimum((confidence * BINS).astype(int), BINS - 1)
    return float(abs(np.bincount(bins, confidence - right)).sum() / len(right))


def vote_accuracy(truth: np.ndarray, predicted: np.ndarray, people: np.ndarray) -> float:
    """The share of people whose commonest prediction is their commonest label. A tie of predictions is wrong."""
    right = []
    for person in np.unique(people):
        own = people == person
        votes = np.bincount(predicted[own & (predicted >= 0)], minlength=truth.max() + 1)
        label = np.bincount(truth[own]).argmax()
        right.append(votes[label] > np.delete(votes, label).max(initial=0))
    return float(np.mean(right))


def average_precision(claims: Sequence[tuple[float, bool]], objects: int) -> float:
    """Of a detector's claims, each a confidence and whether it found a new object. As in Pascal VOC since 2010."""
    hits = np.array([hit for _, hit in sorted(claims, key=lambda claim: (-claim[0], claim[1]))], bool)
    precision = hits.cumsum() / np.arange(1, len(hits) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][hits].sum() / objects)
