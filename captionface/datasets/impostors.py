"""Faces without identity labels, of all ages and origins. Nearly all are different people."""

from pathlib import Path

import numpy as np

from captionface.datasets.cache.arrays import cached_rows, files_key
from captionface.datasets.fairface import read_fairface
from captionface.datasets.people import Person
from captionface.datasets.splits import Splits
from captionface.datasets.utkface import read_utkface
from captionface.datasets.wider import read_wider_train
from captionface.errors import DataError
from captionface.faces.align import align
from captionface.faces.boxes import sides
from captionface.io.images import load_image

LARGE_ENOUGH = 56  # pixels; a smaller face of WIDER's is no clean target


def read_impostors(root: Path) -> Splits[Person]:
    """Read FairFace or UTKFace, whichever the folder holds, with ages but without race and gender.

    Returns:
        The data set's splits, with one photo of each set of copies. A FairFace age is the lowest of its group.

    Raises:
        DataError: The folder holds neither.
    """
    splits = read_fairface(root) if any(root.glob("fairface_label_*.csv")) else read_utkface(root)
    return {
        split: list({photo.identity: Person(photo.path, photo.identity, photo.age) for photo in photos}.values())
        for split, photos in splits.items()
    }


def wider_crops(root: Path) -> np.ndarray:
    """Return the large faces of WIDER's train split, aligned by their labels [faces, 112, 112, 3]."""
    faces = [
        (scene.path, landmarks)
        for scene in read_wider_train(root)["train"]
        for box, landmarks in zip(scene.boxes, scene.landmarks, strict=True)
        if sides(box) >= LARGE_ENOUGH and not np.isnan(landmarks).any()
    ]
    if not faces:
        raise DataError(f"{root}: no face of {LARGE_ENOUGH} pixels or more has landmarks")

    def compute(rows: range) -> list[np.ndarray]:
        images = {path: load_image(path) for path in {faces[row][0] for row in rows}}
        return [np.stack([align(images[faces[row][0]], faces[row][1]) for row in rows])]

    return cached_rows("wider", files_key([path for path, _ in faces]), len(faces), compute)[0]
