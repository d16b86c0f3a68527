"""LFW's 6,000 pairs, from the original photos."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from captionface.benchmarks.figures import verification_figures
from captionface.benchmarks.systems import CaptionSource, embed_crops
from captionface.data.cache import aligned_crops
from captionface.data.lfw import read_lfw
from captionface.encoders.routing import RoutedEncoder
from captionface.faces import degrade
from captionface.metrics.verification import fold_accuracies
from captionface.model.fuser import Fuser


def evaluate_lfw(
    encoder: RoutedEncoder, fuser: Fuser, root: Path, captions: Mapping[str, CaptionSource], damage: str = "clean"
) -> list[dict[str, Any]]:
    """One record for each system. `damage` is done to the second photo of each pair, after alignment."""
    harm = degrade.named(damage)
    pairs = read_lfw(root)
    crops, found = aligned_crops(pairs.paths)
    references = embed_crops(encoder, fuser, crops, found, degrade.named("clean"), captions)
    probes, second = references, pairs.second
    if damage != "clean":
        rows, second = np.unique(pairs.second, return_inverse=True)
        probes = embed_crops(encoder, fuser, crops[rows], found[rows], harm, captions)
    records = []
    for system in references:
        scores = (references[system][pairs.first] * probes[system][second]).sum(axis=1)
        accuracies = fold_accuracies(scores, pairs.same, pairs.folds)
        records.append(
            {
                "benchmark": "lfw",
                "damage": damage,
                "system": system,
                "undetected": int((~found).sum()),
                "accuracy": float(accuracies.mean()),
                "accuracy_std": float(accuracies.std()),
                **verification_figures(scores[pairs.same], scores[~pairs.same], fars=(1e-2, 1e-3)),
            }
        )
    return records
