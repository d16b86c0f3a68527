"""The detector's second stage: each candidate is cut out upright, judged, and given a better box and landmarks."""

import numpy as np

from captionface.faces.align import roll, warp
from captionface.faces.boxes import centres, moved_boxes, overlaps, sides
from captionface.faces.candidates import BOX, LANDMARKS, LOGIT, decoded
from captionface.runtime.graphs import Graph

CROP = 64
FACE = 40  # a candidate's size in its crop
MIRRORED = [1, 0, 2, 4, 3]  # for each landmark, the one that takes its place in a mirror image
PASSES = 3
PROPOSER_SHARE = 0.5  # a face's logit is the refiner's plus this share of YuNet's
HOPELESS, SURE = -2.0, 5.0  # logits; a candidate between them gets another pass
SMALL = 48  # and so does a smaller face than this, whose landmarks gain from the mean of two passes


def crop_matrix(centre: np.ndarray, size: np.ndarray, angle: np.ndarray, mirror: bool = False) -> np.ndarray:
    """Return the matrices [n, 2, 3] from each candidate's own coordinates to the photo's.

    Args:
        centre: [n, 2], which becomes the origin.
        size: [n], which becomes the unit.
        angle: [n], the roll in radians.
        mirror: Whether the candidate's x axis is reversed.
    """
    cos, sin, sign = size * np.cos(angle), size * np.sin(angle), -1 if mirror else 1
    return np.array([[sign * cos, -sin, centre[:, 0]], [sign * sin, cos, centre[:, 1]]]).transpose(2, 0, 1)


def cut(image: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """The crop [64, 64, 3] for one of `crop_matrix`'s matrices."""
    (a, b, x), (c, d, y) = matrix.tolist()
    scale, middle = FACE / (a * a + c * c), (CROP - 1) / 2
    a, b, c, d = a * scale, b * scale, c * scale, d * scale
    inverse = np.array([[a, c, middle - a * x - c * y], [b, d, middle - b * x - d * y]])
    return warp(image, inverse, (CROP, CROP), most=2)


def refined(network: Graph, image: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Judge candidates, and correct their boxes and landmarks.

    A candidate that a pass moves or turns much gets another from there. Every other pass is mirrored, and two
    passes from one place are averaged.

    Args:
        network: The `RefinerNetwork`.
        image: uint8 RGB.
        candidates: Rows in the image's coordinates.

    Returns:
        A row for each candidate, whose logit holds both stages' verdicts.
    """
    rows, due = candidates.copy(), np.arange(len(candidates))
    settled = np.zeros(len(rows), bool)  # whether the last pass left it about where it was
    for number in range(PASSES):
        if not len(due):
            break
        before, mirror = rows[due], number % 2 == 1
        angle = roll(before[LANDMARKS].reshape(-1, 5, 2))
        matrices = crop_matrix(centres(before[BOX]), sides(before[BOX]).clip(1), angle, mirror)
        after = decoded(network(np.stack([cut(image, matrix) for matrix in matrices]))[0])
        after[:, 0] += PROPOSER_SHARE * candidates[due, 0]
        points = after[LANDMARKS].reshape(-1, 5, 2)[:, MIRRORED if mirror else slice(None)]
        points = points @ matrices[..., :2].transpose(0, 2, 1) + matrices[:, None, :, 2]
        after[BOX], after[LANDMARKS] = moved_boxes(after[BOX], matrices), points.reshape(-1, 10)
        stayed = (np.cos(roll(points) - angle) > 0.92) & (overlaps(before[BOX], after[BOX]).diagonal() > 0.55)
        twice = stayed & settled[due]
        rows[due], settled[due] = np.where(twice[:, None], (before + after) / 2, after), stayed
        clear = stayed & (after[LOGIT] > SURE) & (sides(after[BOX]) >= SMALL)
        due = due[~(twice | clear) & (after[LOGIT] > HOPELESS)]
    return rows
