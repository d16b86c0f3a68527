"""The labelled faces of CelebA, UTKFace, FairFace, FER2013 and the masks data, in one form."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import cache
from pathlib import Path

import numpy as np

from captionface.datasets.cache.arrays import aligned_crops, cached_rows, detector_key, files_key
from captionface.datasets.cache.frames import labelled_face
from captionface.datasets.celeba import read_celeba
from captionface.datasets.fairface import read_fairface
from captionface.datasets.splits import Split
from captionface.datasets.utkface import read_utkface
from captionface.errors import DataError
from captionface.faces.detect import Detector
from captionface.faces.portrait import WINDOW, portrait_window
from captionface.io.files import digest
from captionface.io.images import load_image
from captionface.tasks.expression.data import USUAL, read_expressions
from captionface.tasks.masks.data import read_masks
from captionface.tasks.portrait.labels import Labels, celeba_labels, mask_labels, person_labels
from captionface.text.vocabulary import EXPRESSION_NAMES


class LabelledFaces:
    """One split of one data set.

    Attributes:
        key: Changes with the photos.
        windows: Each face's `portrait_window`, mapped from the cache.
        rows: Those of the faces that were found.
        labels: For each field of `Labels`, an array with a row for each face.
    """

    def __init__(self, paths: Sequence[Path], windows: np.ndarray, found: np.ndarray, labels: Sequence[Labels]) -> None:
        self.key, self.windows, self.rows = digest(files_key(paths), detector_key()), windows, np.flatnonzero(found)
        self.labels = {own.name: np.array([getattr(one, own.name) for one in labels]) for own in fields(Labels)}
        if not len(self.rows):
            raise DataError(f"{paths[0].parent}: no face was found in any photo of a split")


def _celeba(photos: list, device: str) -> LabelledFaces:
    windows, found = aligned_crops(paths := [photo.path for photo in photos], portrait_window)
    return LabelledFaces(paths, windows, found, list(map(celeba_labels, photos, windows, strict=True)))


def _utkface(people: list, device: str) -> LabelledFaces:
    paths = [person.path for person in people]
    labels = [person_labels((one.age, one.age), one.gender == 0, one.race) for one in people]
    return LabelledFaces(paths, *aligned_crops(paths, portrait_window), labels)


def _fairface(photos: list, device: str) -> LabelledFaces:
    paths = [photo.path for photo in photos]
    labels = [person_labels((one.age, one.oldest), one.gender == "male" if one.gender else None) for one in photos]
    return LabelledFaces(paths, *aligned_crops(paths, portrait_window), labels)


def _fer2013(samples: list, device: str) -> LabelledFaces:
    """The photos are cropped to the face already, so they are placed by its usual landmarks."""
    paths, labels = [sample.source for sample in samples], [mask_labels() for _ in samples]
    for sample, own in zip(samples, labels, strict=True):
        own.express(EXPRESSION_NAMES[sample.label])

    def compute(rows: range) -> list[np.ndarray]:
        images = (load_image(paths[row]) for row in rows)
        return [np.stack([portrait_window(image, USUAL * image.shape[1::-1]) for image in images])]

    (windows,) = cached_rows("fer2013-windows", files_key(paths), len(paths), compute)
    return LabelledFaces(paths, windows, np.ones(len(paths), bool), labels)


def _masks(faces: list, device: str) -> LabelledFaces:
    paths, detector = [face.path for face in faces], cache(lambda: Detector(device))

    def window(row: int) -> tuple[np.ndarray, bool]:
        found = detector().detect(image := load_image(paths[row]))
        chosen = labelled_face([one.box for one in found], faces[row].box.reshape(2, 2))
        if chosen is None:
            return np.zeros((WINDOW[3], WINDOW[2], 3), np.uint8), False
        return portrait_window(image, found[chosen].landmarks), True

    def compute(rows: range) -> list[np.ndarray]:
        return [np.stack(part) for part in zip(*map(window, rows), strict=True)]

    key = digest(files_key(paths), detector_key(), *(face.box.tolist() for face in faces))
    windows, found = cached_rows("masks-windows", key, len(paths), compute)
    return LabelledFaces(paths, windows, found, [mask_labels(face.kind is not None) for face in faces])


SOURCES: dict[str, tuple[Callable, Callable[[list, str], LabelledFaces]]] = {
    "celeba": (read_celeba, _celeba),
    "utkface": (read_utkface, _utkface),
    "fairface": (read_fairface, _fairface),
    "fer2013": (read_expressions, _fer2013),
    "masks": (lambda root: read_masks(root, "voc"), _masks),
}


def read_source(name: str, root: Path, split: Split, device: str = "cpu") -> LabelledFaces:
    """Read a split of a data set, and cache its faces.

    Args:
        name: One of SOURCES.
        root: Its folder.
        split: The one that is wanted.
        device: Where the masks data's faces are detected.

    Returns:
        Its faces.

    Raises:
        DataError: The data is missing or damaged, or the split is empty.
    """
    read, label = SOURCES[name]
    if not (items := read(root)[split]):
        raise DataError(f"{root}: too small; its {split} split has no photos")
    return label(items, device)
