"""The detector's recall and precision on photos in which every face is labelled, such as WIDER FACE's."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from captionface.console import progress
from captionface.datasets.wider import Scene
from captionface.faces.boxes import extents
from captionface.faces.detect import Detection
from captionface.io.images import load_image
from captionface.metrics.detection import matched_boxes
from captionface.metrics.resampling import mean_interval
from captionface.runtime.threads import in_order

LEAST_HEIGHT = 20  # pixels, of the faces that count for the recall
HEIGHTS = (0, 10, 20, 32, 64, np.inf)  # each range includes its lower end


def evaluate_detection(detect: Callable[[np.ndarray], list[Detection]], scenes: Sequence[Scene]) -> dict[str, Any]:
    """Measure the recall of faces at least LEAST_HEIGHT high, and the precision against boxes of any height.

    Args:
        detect: Such as `Detector.detect`. Several threads call it at once.
        scenes: At least one labelled photo.

    Returns:
        One record. Intervals come from resampling photos. A share of nothing is None.

    Raises:
        ImageError: A photo cannot be read.
    """

    def match(scene: Scene) -> tuple[np.ndarray, np.ndarray]:
        faces = detect(load_image(scene.path))
        boxes, scores = np.reshape([face.box for face in faces], (-1, 4)), np.array([face.score for face in faces])
        return matched_boxes(boxes, scores, scene.boxes)

    by_photo = zip(*in_order(match, progress(scenes, "Detecting")), strict=True)
    (true, detected_in), (found, labelled_in) = map(_with_photos, by_photo)
    heights = np.concatenate([extents(scene.boxes)[:, 1] for scene in scenes])
    counted = heights >= LEAST_HEIGHT
    ranges = {_range_name(low, high): (low <= heights) & (heights < high) for low, high in pairwise(HEIGHTS)}
    return {
        "benchmark": "wider",
        "photos": len(scenes),
        "faces": int(counted.sum()),
        "recall": _share(found[counted]),
        "recall_interval": mean_interval(found[counted], labelled_in[counted]) if counted.any() else None,
        "detections": len(true),
        "precision": _share(true),
        "precision_interval": mean_interval(true, detected_in) if len(true) else None,
        "by_height": {name: {"faces": int(rows.sum()), "recall": _share(found[rows])} for name, rows in ranges.items()},
    }


def _with_photos(parts: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    return np.concatenate(parts), np.repeat(np.arange(len(parts)), list(map(len, parts)))


def _range_name(low: float, high: float) -> str:
    return f"{low}-{high}" if np.isfinite(high) else f"{low}+"


def _share(flags: np.ndarray) -> float | None:
    return float(flags.mean()) if len(flags) else None
