"""Masks, from whole photos through our own detector, as `analyze` finds them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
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
    """Score whether a mask is worn, its type and its box. An undetected face is wrong in every metric.

    Args:
        finder: Detects the faces.
        find: Gives each face's likeliest mask.
        test: The labelled faces.

    Raises:
        DataError: No face is labelled with a mask.
    """
    by_photo: dict[Path, list[MaskAnnotation]] = defaultdict(list)
    for annotation in test:
        by_photo[annotation.path].append(annotation)
    rows, seen, claims = [], [], list[tuple[float, bool]]()
    for path, labelled in progress(list(by_photo.items()), "Finding masks"):
        masks = find(faces) if (faces := finder.all_frames(path)) else []
        claims += _claims(masks, [one.box for one in labelled if one.kind and one.box is not None])
        for one in labelled:
            chosen = 0 if one.box is None else labelled_face([face.box for face in faces], one.box.reshape(2, 2))
            said = ""  # for an undetected face
            if faces and chosen is not None:
                probability = masks[chosen].probability
                said = masks[chosen].type if probability > WORN else "bare"
                seen.append((faces[chosen].frame, one.kind or "bare", said, max(probability, 1 - probability)))
            rows.append((one.identity, one.kind or "bare", said))
    photos, truth, predicted = np.reshape(rows, (-1, 3)).T
    if not (masked := truth != "bare").any():
        raise DataError("the split has no masked face")
    detected = predicted != ""
    worn, typed = detected & (masked == (predicted != "bare")), (truth == predicted)[masked]
    record = {
        "faces": len(worn),
        "masks": len(typed),
        "undetected": int((~detected).sum()),
        "worn": float(worn.mean()),
        "worn_interval": mean_interval(worn, photos),
        "type": float(typed.mean()),
        "type_interval": mean_interval(typed, photos[masked]),
        "worn_if_detected": float(worn.sum() / max(1, detected.sum())),
        "type_if_detected": float(typed.sum() / max(1, (masked & detected).sum())),
        "average_precision": average_precision(claims, len(typed)),
    }
    return Result(record, [exhibit(_show_types, seen)] if seen else [])


def _claims(masks: list[Mask], unclaimed: list[np.ndarray]) -> Iterator[tuple[float, bool]]:
    """Yield each mask's probability, the highest first, and whether it claims a labelled box that is still free."""
    for mask in sorted(masks, key=lambda mask: -mask.probability):
        overlaps = [overlap(np.array(mask.box), box) for box in unclaimed]
        if hit := max(overlaps, default=0) >= 0.5:
            del unclaimed[int(np.argmax(overlaps))]
        yield mask.probability, hit


def _show_types(report: Report, seen: Sequence[tuple[np.ndarray | None, str, str, float]]) -> None:
    frames, labels, estimates, confidence = map(np.array, zip(*seen, strict=True))
    names, (truth, predicted) = np.unique([labels, estimates], return_inverse=True)
    report.classes("masks", names.tolist(), truth, np.eye(len(names))[predicted] * confidence[:, None], frames)
