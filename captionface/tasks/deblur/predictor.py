"""Sharpen a photo of any size, at the scale at which its main face is as large as those of training."""

from itertools import product
from pathlib import Path

import cv2
import numpy as np

from captionface.faces.align import TEMPLATE, similarity
from captionface.runtime import checkpoint, graphs

MAX_PIXELS = 110_000_000  # which keeps the process within 2 GB
MULTIPLE = 16  # of a network's input size
TILE, OVERLAP = 512, 64
NEAR_ENOUGH = 0.75  # a photo that would be shrunk by less is taken as it is


class Deblurrer:
    """Runs a trained deblurring network.

    Args:
        path: Its weights.
        device: As `graphs.load` takes it.

    Raises:
        WeightsError: The file is damaged, or holds another model.
    """

    def __init__(self, path: Path, device: str = "cpu") -> None:
        checkpoint.read_settings(path, "deblur")
        self._graph = graphs.load_trained("captionface.tasks.deblur.network:DeblurNetwork", path, device, by_rows=False)

    def crops(self, crops: np.ndarray) -> np.ndarray:
        """Restore uint8 RGB [batch, height, width, 3] whose sides are multiples of 16."""
        return self._graph(crops)[0].round().clip(0, 255).astype(np.uint8)

    def photo(self, pixels: np.ndarray, landmarks: np.ndarray | None) -> np.ndarray:
        """Restore a photo at the scale that suits its main face.

        Only the correction is scaled back and added, so detail that is finer than the network's view stays.

        Args:
            pixels: uint8 RGB of any size.
            landmarks: The main face's five points, or None to work at the photo's correction scale.

        Returns:
            uint8 RGB of the same size.
        """
        scale = 1.0 if landmarks is None else float(np.hypot(*similarity(landmarks, TEMPLATE)[0, :2]))
        height, width = pixels.shape[:2]
        if scale > NEAR_ENOUGH:
            change = self._change(pixels)
        else:
            size = max(1, round(width * scale)), max(1, round(height * scale))
            change = self._change(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA))
            change = cv2.resize(change, (width, height), interpolation=cv2.INTER_CUBIC)
        return cv2.addWeighted(pixels, 1, change, 1, -128, dst=change)

    def _change(self, pixels: np.ndarray) -> np.ndarray:
        """Restored minus given, plus 128 so that it fits in bytes."""
        change = np.empty_like(pixels)
        for y, x in product(*(range(0, side, TILE) for side in pixels.shape[:2])):
            top, left = max(0, y - OVERLAP), max(0, x - OVERLAP)
            tile = pixels[top : y + TILE + OVERLAP, left : x + TILE + OVERLAP]
            below, right = (-side % MULTIPLE for side in tile.shape[:2])
            tile = cv2.copyMakeBorder(tile, 0, below, 0, right, cv2.BORDER_REFLECT)
            correction = cv2.addWeighted(self.crops(tile[None])[0], 1, tile, -1, 128)
            target = change[y : y + TILE, x : x + TILE]
            target[:] = correction[y - top :, x - left :][: target.shape[0], : target.shape[1]]
        return change
