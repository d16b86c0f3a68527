"""Find faces of any size and at any angle. A tuned YuNet proposes them, and a second network judges each."""

import math
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from captionface.faces.boxes import centres, extents, sides
from captionface.faces.candidates import BOX, LANDMARKS, LOGIT, from_grids, suppressed
from captionface.faces.refiner.predictor import refined
from captionface.runtime import graphs
from captionface.runtime.trained import Folder, trained_file

PROPOSED = -2.0  # the logit at which YuNet's candidate is passed to the refiner
GLANCED = -4.0  # the same in a glance, since the refiner then sees detail that YuNet did not
# Where there is one face there are often more. So the best candidate needs CONVINCING, and the others ACCEPTED.
ACCEPTED, CONVINCING = 1.4, 2.5  # logits, chosen on held-out crowds and pets
TINY = 16  # pixels; a smaller face is of little use, and must always be CONVINCING
GLANCE_PIXELS = 1_600_000  # a larger photo first gets a glance: a search of a reduced copy
GLANCE_SCALE = 0.7  # of that of a full search; with less, 48-pixel faces in 12 megapixels go unseen
CLEAR = 20  # a glance that shows a smaller face may well have missed others
PYRAMID_STEP = 4
SMALLEST, LARGEST = 32, 240  # faces outside these sizes are left to the next finer or coarser level, if there is one
CLOSE_UP_SIDE = 96


@dataclass(frozen=True)
class Detection:
    """A face, in the coordinates of its photo.

    Attributes:
        box: x1, y1, x2, y2.
        landmarks: [5, 2]: eyes, nose tip and mouth corners. Of each pair, first the left one if the face were upright.
        score: The confidence, from 0 to 1.
    """

    box: np.ndarray
    landmarks: np.ndarray
    score: float

    def scaled(self, factor: float) -> Detection:
        """The same face in a copy of the photo that is this many times as large."""
        return Detection(self.box * factor, self.landmarks * factor, self.score)


class Proposer:
    """The first stage: YuNet, which by itself sees faces of about 10 to 250 pixels, on a pyramid of scales.

    Args:
        path: Its weights.
        device: As `graphs.load` takes it.

    Raises:
        WeightsError: The file is damaged.
    """

    def __init__(self, path: Path, device: str = "cpu") -> None:
        self._graph = graphs.load_trained("captionface.faces.detector.network:YuNet", path, device)

    def propose(self, image: np.ndarray, finest: float, least: float) -> np.ndarray:
        """Propose faces in an image pyramid.

        Args:
            image: uint8 RGB.
            finest: The scale of the pyramid's largest level.
            least: The lowest logit that is kept.

        Returns:
            Rows as in `candidates`, after non-maximum suppression.
        """
        scales = [finest]
        while min(image.shape[:2]) * scales[-1] > LARGEST + 16:
            scales.append(scales[-1] / PYRAMID_STEP)
        found, view = [], image
        for scale in scales:
            view = _resized(view, np.array(image.shape[1::-1]) * scale)
            rows = self._level(view, image, least)
            if len(scales) > 1:
                side = sides(rows[BOX]) * scale
                rows = rows[((side >= SMALLEST) | (scale == finest)) & ((side <= LARGEST) | (scale == scales[-1]))]
            found.append(rows)
        return suppressed(np.concatenate(found))

    def close_up(self, image: np.ndarray, least: float) -> np.ndarray:
        """Candidates that fill the frame, from a copy of a fixed size with a margin around it."""
        view = _resized(image, np.array(image.shape[1::-1]) * CLOSE_UP_SIDE / max(image.shape[:2]))
        rows = self._level(view, image, least, margin=32)
        return suppressed(rows[sides(rows[BOX]) > min(image.shape[:2]) / 3])

    def _level(self, view: np.ndarray, image: np.ndarray, least: float, margin: int = 0) -> np.ndarray:
        """Candidates in a scaled view, in the image's own coordinates."""
        height, width = view.shape[:2]
        bottom, right = (margin + -(side + 2 * margin) % 32 for side in (height, width))
        padded = cv2.copyMakeBorder(view, margin, bottom, margin, right, cv2.BORDER_CONSTANT)
        rows = from_grids([grid[0] for grid in self._graph(padded[None])], least)
        if view is not image or margin:
            rows[:, 1:] = (rows[:, 1:] - margin + 0.5) * ((image.shape[1] / width, image.shape[0] / height) * 7) - 0.5
        return rows


class Detector:
    """Finds human faces. Several threads may use one at once.

    Args:
        device: As `graphs.load` takes it.
        weights: A folder whose `detector.safetensors` or `refiner.safetensors` replaces the shipped one.

    Raises:
        WeightsError: A file of weights is damaged.
    """

    def __init__(self, device: str = "cpu", weights: Folder = None) -> None:
        first, second = detector_files(weights)
        self._proposer = Proposer(first, device)
        self._refiner = graphs.load_trained("captionface.faces.refiner.network:RefinerNetwork", second, device)

    def detect(self, image: np.ndarray) -> list[Detection]:
        """Find every face in an image.

        Args:
            image: uint8 RGB [height, width, 3].

        Returns:
            The faces. The main one, large and central, comes first.
        """
        return self.glance(image) or self.search(image)

    def glance(self, image: np.ndarray) -> list[Detection]:
        """Detect a large photo's faces in a reduced copy, which is faster.

        Args:
            image: uint8 RGB.

        Returns:
            As `detect`. It is empty if the photo needs `search`: it is small, or the copy shows no face, or it shows
            one so small that others may have been missed.
        """
        if image.shape[0] * image.shape[1] <= GLANCE_PIXELS:
            return []
        scale = view_scale(*image.shape[:2]) * GLANCE_SCALE
        rows = self._judged(image, self._proposer.propose(image, scale, GLANCED))
        return [] if (sides(rows[BOX]) * scale < CLEAR).any() else _ranked(rows, image)

    def search(self, image: np.ndarray) -> list[Detection]:
        """As `detect`, but without a glance: at the photo's own scale, or a power of a half of it."""
        rows = self._judged(image, self._proposer.propose(image, view_scale(*image.shape[:2]), PROPOSED))
        return _ranked(rows if len(rows) else self._judged(image, self._proposer.close_up(image, 2 * PROPOSED)), image)

    def _judged(self, image: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        rows = refined(self._refiner, image, candidates)
        centre = centres(rows[BOX])
        inside = ((centre >= 0) & (centre < image.shape[1::-1])).all(axis=1)
        rows = rows[inside & (rows[LOGIT] >= np.where(sides(rows[BOX]) < TINY, CONVINCING, ACCEPTED))]
        return suppressed(rows if (rows[LOGIT] >= CONVINCING).any() else rows[:0])


def detector_files(weights: Folder = None) -> tuple[Path, Path]:
    """The weights of the two stages: a folder's, or else the shipped ones."""
    return trained_file("detector.safetensors", weights), trained_file("refiner.safetensors", weights)


def view_scale(*sides: int) -> float:
    """Return the power of a half at which a photo with these two sides is searched."""
    scale = 1.0
    while sides[0] * sides[1] * scale**2 > 4 * GLANCE_PIXELS:
        scale /= 2
    return scale


def _resized(image: np.ndarray, size: np.ndarray) -> np.ndarray:
    width, height = np.maximum(1, np.round(size).astype(int))
    if (height, width) == image.shape[:2]:
        return image
    return cv2.resize(
        image, (width, height), interpolation=cv2.INTER_AREA if width < image.shape[1] else cv2.INTER_CUBIC
    )


def _ranked(rows: np.ndarray, image: np.ndarray) -> list[Detection]:
    size = image.shape[1::-1]
    boxes, order = rows[BOX].clip(0, size * 2), np.arange(len(rows))
    if len(rows) > 1:
        off_centre = ((centres(boxes) / size - 0.5) ** 2).sum(axis=1)
        order = np.argsort(-np.sqrt(extents(boxes).prod(axis=1)) * np.exp(-8 * off_centre))
    return [Detection(boxes[i], rows[i][LANDMARKS].reshape(5, 2), 1 / (1 + math.exp(-rows[i, 0]))) for i in order]
