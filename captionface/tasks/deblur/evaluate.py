"""Blur the captioned test faces, restore them, and compare with the originals."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from captionface.datasets.captioned import CaptionedSplit
from captionface.datasets.degraded import damaged_batches
from captionface.faces import degrade
from captionface.metrics.resampling import mean_interval
from captionface.metrics.restoration import psnr, ssim
from captionface.reports.report import Report
from captionface.tasks.deblur.predictor import Deblurrer


def restored_faces(split: CaptionedSplit, damage: str, deblurrer: Deblurrer | None) -> np.ndarray:
    batches = (batch for _, batch in damaged_batches(split.crops, degrade.named(damage)))
    return np.concatenate([deblurrer.crops(batch) if deblurrer else batch for batch in batches])


def evaluate_deblur(
    deblurrers: Mapping[str, Deblurrer], split: CaptionedSplit, report: Report | None = None
) -> Iterator[dict[str, Any]]:
    """Each also gets the sharp faces, which it should leave alone."""
    sharp, people = split.crops[split.found], split.identities[split.found]
    for damage in ("blur", "clean"):
        for system, deblurrer in (({"input": None} if damage == "blur" else {}) | dict(deblurrers)).items():
            faces = restored_faces(split, damage, deblurrer)[split.found]
            values = psnr(faces, sharp)
            if report and deblurrer and damage == "blur":
                report.restorations(values, restored_faces(split, damage, None)[split.found], faces, sharp)
            yield {"system": system, "damage": damage, "faces": len(faces), "psnr": float(values.mean())} | {
                "interval": mean_interval(values, people),
                "lowest_psnr": float(values.min()),
                "ssim": float(ssim(faces, sharp).mean()),
            }
