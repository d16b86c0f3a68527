"""Blur the captioned test faces, restore them, and compare with the originals."""

from collections.abc import Iterator, Mapping

import numpy as np

from captionface.datasets.captioned import CaptionedSplit
from captionface.datasets.degraded import degraded_batches
from captionface.faces import degrade
from captionface.metrics.resampling import mean_interval
from captionface.metrics.restoration import psnr, ssim
from captionface.reports.report import Report
from captionface.reports.results import Result, exhibit
from captionface.tasks.deblur.predictor import Deblurrer


def restored_faces(split: CaptionedSplit, condition: str, deblurrer: Deblurrer | None) -> np.ndarray:
    """Return the split's faces under a named degradation, restored if there is a deblurrer."""
    batches = (batch for _, batch in degraded_batches(split.crops, degrade.named(condition)))
    return np.concatenate([deblurrer.crops(batch) if deblurrer else batch for batch in batches])


def evaluate_deblur(deblurrers: Mapping[str, Deblurrer], split: CaptionedSplit) -> Iterator[Result]:
    """Measure PSNR and SSIM on blurred faces, and on sharp ones, which a deblurrer should leave alone.

    Args:
        deblurrers: By their `system` names.
        split: The faces.

    Yields:
        A result for the blurred input, and for each deblurrer and condition.
    """
    sharp, people = split.crops[split.found], split.identities[split.found]
    for condition in ("blur", "clean"):
        for system, deblurrer in (({"input": None} if condition == "blur" else {}) | dict(deblurrers)).items():
            faces = restored_faces(split, condition, deblurrer)[split.found]
            values = psnr(faces, sharp)
            record = {"system": system, "damage": condition, "faces": len(faces), "psnr": float(values.mean())} | {
                "interval": mean_interval(values, people),
                "lowest_psnr": float(values.min()),
                "ssim": float(ssim(faces, sharp).mean()),
            }
            examples = exhibit(_show_restorations, split, values, faces)
            yield Result(record, [examples] if deblurrer and condition == "blur" else [])


def _show_restorations(report: Report, split: CaptionedSplit, values: np.ndarray, restored: np.ndarray) -> None:
    report.restorations(values, restored_faces(split, "blur", None)[split.found], restored, split.crops[split.found])
