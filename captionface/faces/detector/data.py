"""What the detector's two stages are trained on: crowds, portraits, and photos of animals."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image, ImageOps

from captionface.console import progress
from captionface.datasets.cache.arrays import cached_rows, files_key
from captionface.datasets.wider import Scene
from captionface.errors import DataError
from captionface.faces.boxes import overlaps
from captionface.faces.candidates import BOX, LANDMARKS, LOGIT, from_grids
from captionface.faces.detector.network import YuNet
from captionface.faces.refiner.predictor import MIRRORED
from captionface.io.images import load_image, photos_under
from captionface.runtime.threads import in_order

VIEW = 160  # the side of the canvas on which the published YuNet sees a portrait
VIEWS = ((104, False), (144, False), (116, True), (156, True))  # the portrait's longer side, and whether mirrored
ANIMAL_SIDE = 384  # photos without faces are kept no larger than this


def labelled_portraits(paths: Sequence[Path]) -> list[Scene]:
    """Label portraits with the published YuNet, averaged over four views.

    Args:
        paths: The photos.

    Returns:
        A scene for each photo that has one clear face.

    Raises:
        ImageError: A photo cannot be read.
    """
    network = cache(lambda: YuNet.published().to(memory_format=torch.channels_last))

    def label(path: Path) -> np.ndarray:
        image, canvas, scales = load_image(path), np.zeros((len(VIEWS), VIEW, VIEW, 3), np.uint8), []
        for view, (side, mirrored) in zip(canvas, VIEWS, strict=True):
            scales.append(scale := side / max(image.shape))
            small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            margin = (VIEW - side) // 2
            view[margin : margin + len(small), margin : margin + small.shape[1]] = small
            view[:] = view[:, ::-1] if mirrored else view
        with torch.no_grad():
            grids = [grid.numpy() for grid in network()(torch.from_numpy(canvas))]
        found = []
        for number, ((side, mirrored), scale) in enumerate(zip(VIEWS, scales, strict=True)):
            rows = from_grids([grid[number] for grid in grids], 0.0)
            if not len(rows) or overlaps(rows[BOX], rows[BOX]).min() < 0.4:
                return np.full(14, np.nan)
            points = np.average(rows[:, 1:], axis=0, weights=np.exp(rows[LOGIT])).reshape(7, 2)
            if mirrored:
                points = (VIEW - 1, 0) + points[[0, 1, *(2 + np.array(MIRRORED))]] * (-1, 1)
                points[:2, 0] = points[[1, 0], 0]
            found.append((points.ravel() - (VIEW - side) // 2 + 0.5) / scale - 0.5)
        return np.mean(found, axis=0)

    def compute(rows: range) -> list[np.ndarray]:
        return [np.array([[0, *label(paths[row])] for row in rows])]

    if not paths:
        return []
    (rows,) = cached_rows("portraits", files_key(paths), len(paths), compute)
    labelled = ((path, np.array(row)) for path, row in zip(paths, rows, strict=True) if not np.isnan(row[1]))
    return [Scene(path, row[BOX][None], row[LANDMARKS].reshape(1, 5, 2)) for path, row in labelled]


def pet_photos(root: Path, part: str) -> list[Path]:
    """The photos in the folders named `part`, "train" or "test", anywhere under root. Raises DataError for none."""
    if photos := [path for path in photos_under(root) if part in path.relative_to(root).parts[:-1]]:
        return photos
    raise DataError(f"{root}: no photos in a folder named {part}")


def decoded_scenes(scenes: Sequence[Scene]) -> list[np.ndarray]:
    """Each scene's pixels. All are held in memory: 10 GB for the shipped recipe."""

    def decode(scene: Scene) -> np.ndarray:
        image = load_image(scene.path)
        if len(scene.boxes) or max(image.shape) <= ANIMAL_SIDE:
            return image
        return np.asarray(ImageOps.contain(Image.fromarray(image), (ANIMAL_SIDE, ANIMAL_SIDE)))

    return list(in_order(decode, progress(scenes, "Reading photos")))
