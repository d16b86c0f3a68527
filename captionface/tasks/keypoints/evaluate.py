"""Keypoints, from whole photos through our own detector, as `analyze` finds them."""

from collections.abc import Iterator, Sequence

import numpy as np

from captionface.console import progress
from captionface.datasets.cache.frames import labelled_face
from captionface.errors import DataError
from captionface.faces.finder import Face, FaceFinder, frames_of
from captionface.faces.frame import moved, moved_back
from captionface.metrics.resampling import mean_interval
from captionface.reports.report import Report
from captionface.reports.results import Result, exhibit
from captionface.tasks.keypoints.data import KeypointAnnotation
from captionface.tasks.keypoints.predictor import KeypointAnalyzer, point_errors

FAILED = 0.1  # the error above which a face's keypoints count as a failure


def _detected(finder: FaceFinder, shapes: Sequence[KeypointAnnotation]) -> list[tuple[KeypointAnnotation, Face]]:
    pairs = []
    for shape in progress(shapes, "Detecting"):
        faces = finder.all_frames(shape.path)
        if (chosen := labelled_face([face.box for face in faces], shape.points)) is not None:
            pairs.append((shape, faces[chosen]))
    if not pairs:
        raise DataError("a split has no labelled face that can be detected")
    return pairs


def evaluate_keypoints(
    finder: FaceFinder,
    network: KeypointAnalyzer,
    train: Sequence[KeypointAnnotation],
    test: Sequence[KeypointAnnotation],
) -> Iterator[Result]:
    """Score a network against the mean shape. An undetected face is a failure, and has no error.

    Args:
        finder: Detects the faces.
        network: What to score.
        train: The faces whose mean shape is the baseline.
        test: The faces to score on.

    Yields:
        The baseline's result, then the network's.

    Raises:
        DataError: The labels have other points than the network, or a split has no detected face.
    """
    if odd := [shape for shape in (*train, *test) if len(shape.points) != len(network.scheme.mirror)]:
        raise DataError(f"{odd[0].path.parent}: its faces have other points than these weights were trained on")
    mean = np.mean([moved(shape.points, face.frame_matrix) for shape, face in _detected(finder, train)], axis=0)
    shapes, faces = zip(*_detected(finder, test), strict=True)
    systems = {
        "mean-shape": np.stack([moved_back(mean[network.scheme.found], face.frame_matrix) for face in faces]),
        "keypoints": np.concatenate([network.find([face]) for face in faces]),
    }
    truth = np.stack([shape.points for shape in shapes])
    for system, found in systems.items():
        errors = point_errors(found, truth, network.scheme)
        record = {
            "system": system,
            "faces": len(test),
            "undetected": len(test) - len(faces),
            "error": float(errors.mean()),
            "interval": mean_interval(errors, np.array([shape.identity for shape in shapes])),
            "failures": 1 - np.count_nonzero(errors <= FAILED) / len(test),
        }
        shown = exhibit(_show_points, faces, truth[:, network.scheme.found], found, errors)
        yield Result(record, [shown] if system == "keypoints" else [])


def _show_points(
    report: Report, faces: Sequence[Face], truth: np.ndarray, found: np.ndarray, errors: np.ndarray
) -> None:
    frames, matrices = frames_of(faces)
    report.points(
        frames, list(map(moved, truth, matrices, strict=True)), list(map(moved, found, matrices, strict=True)), errors
    )
