"""Photos that are changed as a whole before the detector sees them."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from captionface.console import progress
from captionface.errors import NoFaceError
from captionface.faces.align import SIZE
from captionface.faces.finder import FaceFinder, InputOptions
from captionface.runtime.threads import in_order


def turned(photo: np.ndarray, degrees: float) -> np.ndarray:
    """An RGB photo turned anticlockwise, on a black canvas that holds all of it. A right angle changes no pixel."""
    return np.asarray(Image.fromarray(photo).rotate(degrees, Image.Resampling.BICUBIC, expand=True))


def found_crops(
    finder: FaceFinder, photo: Callable[[int], np.ndarray], count: int, options: InputOptions = InputOptions()
) -> tuple[np.ndarray, np.ndarray]:
    """Find the main face of photos that are made on demand, on all cores.

    Args:
        finder: The model's.
        photo: Makes the RGB photo of a row. Several threads call it at once.
        count: The number of rows.
        options: Whether the photos are taken as aligned crops.

    Returns:
        As `aligned_crops`: the crops, black where there is no face, and whether there is one.
    """
    crops, found = np.zeros((count, SIZE, SIZE, 3), np.uint8), np.zeros(count, bool)

    def crop(row: int) -> np.ndarray | None:
        try:
            return finder.find(photo(row), options)[0].crop
        except NoFaceError:
            return None

    _ = options.aligned or finder.detector  # loaded once, before the threads ask for it
    for row, face in enumerate(in_order(crop, progress(range(count), "Detecting"))):
        if face is not None:
            crops[row], found[row] = face, True
    return crops, found
