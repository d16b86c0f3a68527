"""Match a detector's boxes to the labelled ones."""

import numpy as np

from captionface.faces.boxes import overlaps

LEAST_OVERLAP = 0.5


def matched_boxes(detected: np.ndarray, scores: np.ndarray, labelled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Let each detection, the most confident first, claim the labelled box that it overlaps most, as Pascal VOC does.

    A detection is false if it overlaps that box by less than LEAST_OVERLAP, or if the box is already claimed.

    Args:
        detected: Boxes [detections, 4] of x1, y1, x2, y2.
        scores: The confidence of each.
        labelled: Boxes [faces, 4].

    Returns:
        Whether each detection is true, and whether each labelled face was found.
    """
    true, found = np.zeros(len(detected), bool), np.zeros(len(labelled), bool)
    table = overlaps(detected, labelled)
    for row in np.argsort(-scores, kind="stable") if len(labelled) else ():
        face = table[row].argmax()
        if table[row, face] >= LEAST_OVERLAP and not found[face]:
            true[row] = found[face] = True
    return true, found
