"""Keypoints and masks, from whole photos through our own detector, as `analyze` finds them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from captionface.auxiliary.keypoints import KeypointFinder, point_errors
from captionface.auxiliary.masks import WORN, Mask
from captionface.console import progress
from captionface.data.frames import labelled_face, overlap
from captionface.data.masks import Marked
from captionface.data.shapes import Shape
from captionface.errors import DataError, NoFaceError
from captionface.faces.finder import Face, FaceFinder, frames_of
from captionface.faces.frame import moved, moved_back
from captionface.metrics.classification import average_precision
from captionface.metrics.resampling import mean_interval
from captionface.reports.report import Report

FAILED = 0.1  # the error above which a face's keypoints count as a failure


def all_faces(finder: FaceFinder, path: Path) -> list[Face]:
    try:
        return finder.find(path, "all", frame=True)
    except NoFaceError:
        return []


def _detected(finder: FaceFinder, shapes: Sequence[Shape]) -> list[tuple[Shape, Face]]:
    pairs = []
    for shape in progress(shapes, "Detecting"):
        faces = all_faces(finder, shape.path)
        if (chosen := labelled_face([face.box for face in faces], shape.points)) is not None:
            pairs.append((shape, faces[chosen]))
    if not pairs:
        raise DataError("a split has no labelled face that can be detected")
    return pairs


def evaluate_keypoints(
    finder: FaceFinder,
    network: KeypointFinder,
    train: Sequence[Shape],
    test: Sequence[Shape],
    report: Report | None = None,
) -> Iterator[dict[str, Any]]:
    """The mean shape of the training frames, then the network. An undetected face is a failure, and has no error."""
    if odd := [shape for shape in (*train, *test) if len(shape.points) != len(network.scheme.mirror)]:
        raise DataError(f"{odd[0].path.parent}: its faces have other points than these weights were trained on")
    mean = np.mean([moved(shape.points, face.frame_matrix) for shape, face in _detected(finder, train)], axis=0)
    shapes, faces = zip(*_detected(finder, test), strict=True)
    systems = {
        "mean-shape": np.stack([moved_back(mean[network.scheme.found], face.frame_matrix) for face in faces]),
        "keypoints": np.concatenate([network.find(*frames_of([face])) for face in faces]),
    }
    for system, found in systems.items():
        errors = point_errors(found, np.stack([shape.points for shape in shapes]), network.scheme)
        if report and system == "keypoints":
            truth = [moved(s.points[network.scheme.found], f.frame_matrix) for s, f in zip(shapes, faces, strict=True)]
            own = [moved(points, face.frame_matrix) for points, face in zip(found, faces, strict=True)]
            report.points(frames_of(faces)[0], truth, own, errors)
        yield {
            "system": system,
            "faces": len(test),
            "undetected": len(test) - len(faces),
            "error": float(errors.mean()),
            "interval": mean_interval(errors, np.array([shape.identity for shape in shapes])),
            "failures": 1 - np.count_nonzero(errors <= FAILED) / len(test),
        }


def evaluate_masks(
    finder: FaceFinder, find: Callable[[list[Face]], list[Mask]], test: Sequence[Marked], report: Report | None = None
) -> dict[str, Any]:
    """`find` gives each face's likeliest mask. A labelled face that is not detected is wrong in every figure."""
    by_photo: dict[Path, list[Marked]] = defaultdict(list)
    for marked in test:
        by_photo[marked.path].append(marked)
    worn, typed, claims, detected = [], [], [], []
    seen: list[tuple[np.ndarray | None, str, str, float]] = []  # for the report: frame, label, estimate, confidence
    for path in progress(list(by_photo), "Finding masks"):
        masks = find(faces) if (faces := all_faces(finder, path)) else []
        for marked in by_photo[path]:
            boxes = [face.box for face in faces]
            chosen = (0 if faces else None) if marked.box is None else labelled_face(boxes, marked.box.reshape(2, 2))
            mask = None if chosen is None else masks[chosen]
            detected.append(mask is not None)
            if report and mask and chosen is not None:
                said = mask.type if mask.probability > WORN else "bare"
                seen.append(
                    (faces[chosen].frame, marked.kind or "bare", said, max(mask.probability, 1 - mask.probability))
                )
            worn.append(mask is not None and (mask.probability > WORN) == bool(marked.kind))
            typed += [worn[-1] and mask is not None and mask.type == marked.kind] if marked.kind else []
        unclaimed = [marked.box for marked in by_photo[path] if marked.kind and marked.box is not None]
        for mask in sorted(masks, key=lambda mask: -mask.probability):
            overlaps = [overlap(np.array(mask.box), box) for box in unclaimed]
            claims.append((mask.probability, hit := max(overlaps, default=0) >= 0.5))
            if hit:
                del unclaimed[int(np.argmax(overlaps))]
    if not typed:
        raise DataError("the split has no masked face")
    if report and seen:
        frames, labels, estimates, sure = map(np.array, zip(*seen, strict=True))
        names, (truth, chosen_kinds) = np.unique([labels, estimates], return_inverse=True)
        report.classes("masks", names.tolist(), truth, np.eye(len(names))[chosen_kinds] * sure[:, None], frames)
    photos = np.array([marked.identity for faces in by_photo.values() for marked in faces])
    masked = np.array([bool(marked.kind) for faces in by_photo.values() for marked in faces])
    return {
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
