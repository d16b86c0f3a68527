"""Batches of aligned faces under a degradation."""

from collections.abc import Iterator

import numpy as np

from captionface.console import progress
from captionface.faces import degrade
from captionface.faces.finder import BATCH

CLEAN = degrade.named("clean")


def degraded_batches(
    crops: np.ndarray, degradation: degrade.Degradation, seed: int = 0
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield each batch's rows and degraded crops. A face's degradation depends only on the seed and its row."""
    for first in progress(range(0, len(crops), BATCH), "Encoding"):
        rows = slice(first, first + BATCH)
        yield rows, degrade.degrade_rows(crops[rows], range(len(crops))[rows], degradation, seed)
