"""Masks, from whole photos through our own detector, as `analyze` finds them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from captionface.console import progress
from captionface.datasets.cache.frames import labelled_face, overlap
from captionface.errors import DataError
from captionface.faces.finder import Face, FaceFinder
from captionface.metrics.classification import average_precision
from captionface.metrics.resampling import mean_interval
from captionface.reports.report import Report
from captionface.reports.results import Result, exhibit
from captionface.tasks.masks.data import MaskAnnotation
from captionface.tasks.masks.predictor import WORN, Mask


def evaluate_masks(
    finder: FaceFinder, find: Callable[[list[Face]], list[Mask]], test: Sequence[MaskAnnotation]
) -> Result:
    """`find` gives each face's likeliest mask. A labelled face that is not detected is wrong in every figure."""
    by_photo: dict[Path, list[MaskAnnotation]] = defaultdict(list)
    for annotation in test:
        by_photo[annotation.path].append(annotation)
    worn, typed, claims, detected = [], [], [], []
    seen: list[tuple[np.ndarray | None, str, str, float]] = []  # for the report: frame, label, estimate, confidence
    for path in progress(list(by_photo), "Finding masks"):
        masks = find(faces) if (faces := finder.all_frames(path)) else []
        for annotation in by_photo[path]:
            boxes = [face.box for face in faces]
            chosen = (
                (0 if faces else None) if annotation.box is None else labelled_face(boxes, annotation.box.reshape(2, 2))
            )
            mask = None if chosen is None else masks[chosen]
            detected.append(mask is not None)
            if mask and chosen is not None:
                said = mask.type if mask.probability > WORN else "bare"
                seen.append(
                    (faces[chosen].frame, annotation.kind or "bare", said, max(mask.probability, 1 - mask.probability))
                )
            worn.append(mask is not None and (mask.probability > WORN) == bool(annotation.kind))
            typed += [worn[-1] and mask is not None and mask.type == annotation.kind] if annotation.kind else []
        unclaimed = [annotation.box for annotation in by_photo[path] if annotation.kind and annotation.box is not None]
        for mask in sorted(masks, key=lambda mask: -mask.probability):
            overlaps = [overlap(np.array(mask.box), box) for box in unclaimed]
            claims.append((mask.probability, hit := max(overlaps, default=0) >= 0.5))
            if hit:
                del unclaimed[int(np.argmax(overlaps))]
    if not typed:
        raise DataError("the split has no masked face")
    photos = np.array([annotation.identity for faces in by_photo.values() for annotation in faces])
    masked = np.array([bool(annotation.kind) for faces in by_photo.values() for annotation in faces])
    record = {
        "faces": len(worn),
        "masks": len(typed),
        "undetected": detected.count(False),
        "worn": float(np.mean(worn)),
        "worn_interval": mean_interval(np.array(worn), photos),
        "type": float(np.mean(typed)),
        "type_interval": mean_interval(np.array(typed), photos[masked]),
        "worn_if_detected": sum(worn) / max(1, sum(detected)),
        "type_if_detected": sum(typed) / max(1, int((masked & detected).sum())),
        "average_precision": average_precision(claims, len(typed)),
    }
    return Result(record, [exhibit(_show_types, seen)] if seen else [])


def _show_types(report: Report, seen: Sequence[tuple[np.ndarray | None, str, str, float]]) -> None:
    frames, labels, estimates, confidence = map(np.array, zip(*seen, strict=True))
    names, (truth, predicted) = np.unique([labels, estimates], return_inverse=True)
    report.classes("masks", names.tolist(), truth, np.eye(len(names))[predicted] * confidence[:, None], frames)
