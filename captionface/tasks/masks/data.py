"""Faces with and without masks: Pascal VOC's XML files, or the mask CSV of AI Blitz XIII."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from captionface.datasets.blitz import blitz_rows
from captionface.datasets.cache.arrays import fitted_photos
from captionface.datasets.cache.frames import Frames
from captionface.datasets.celeba import read_celeba
from captionface.datasets.splits import Split, Splits, gather, names_test_split, split_by_hash, train_or_validation
from captionface.errors import DataError
from captionface.faces.frame import moved
from captionface.io.images import photos_under
from captionface.io.text_files import read_xml, report_missing
from captionface.text.attributes import NAMES, PRESENT

MaskLayout = Literal["voc", "blitz"]

BARE = ("", "bare", "none", "nomask", "withoutmask")
ALIKE = 0.97  # the correlation of two thumbnails above which the photos are copies


@dataclass(frozen=True)
class MaskAnnotation:
    """A labelled face, masked or bare."""

    path: Path
    identity: str  # the same for a photo's faces, and for those of its copies
    kind: str | None  # in lower case; None for a bare face
    box: np.ndarray | None  # x1, y1, x2, y2 of the mask or of the bare lower face; None means the main face


def read_masks(path: Path, layout: MaskLayout) -> Splits[MaskAnnotation]:
    """Read a data set of masks.

    Args:
        path: A folder of Pascal VOC files, or AI Blitz's CSV.
        layout: Which of the two. A VOC folder with the word "test" in its name is the test split, and copies of its
            photos are dropped from the others. Without such a folder, a hash splits.

    Raises:
        DataError: There is no label file, or one is malformed.
    """
    rows = list(_voc(path) if layout == "voc" else _blitz(path))
    photos = list(dict.fromkeys(photo for photo, _, _ in rows))
    tested = {photo for photo in photos if layout == "voc" and names_test_split(photo.parent.relative_to(path))}
    photos.sort(key=lambda photo: photo not in tested)
    original = dict(zip(photos, (photos[first] for first in first_copies(photos)), strict=True))
    faces: list[tuple[Split, MaskAnnotation]] = []
    for photo, kind, box in rows:
        if photo in tested or original[photo] not in tested:
            name = f"{original[photo].parent.name}/{original[photo].name}"
            split = "test" if photo in tested else train_or_validation(name) if tested else split_by_hash(name)
            bare = re.sub(r"[\W_]", "", kind.lower()) in BARE
            faces.append((split, MaskAnnotation(photo, name, None if bare else kind.strip().lower(), box)))
    return gather(faces, path)


def first_copies(photos: list[Path]) -> list[int]:
    """Return for each photo the index of the first that shows the same picture, at any size or compression."""
    small = fitted_photos(photos, (12, 12)).reshape(len(photos), -1).astype(np.float32)
    small -= small.mean(axis=1, keepdims=True)
    small /= np.linalg.norm(small, axis=1, keepdims=True) + 1e-6
    first: list[int] = []
    for start in range(0, len(photos), 512):
        for row, alike in enumerate(small[start : start + 512] @ small[: start + 512].T > ALIKE, start):
            first.append(first[alike.argmax()] if alike[:row].any() else row)
    return first


def _voc(root: Path) -> Iterator[tuple[Path, str, np.ndarray | None]]:
    files = sorted(root.rglob("[!.]*.xml"))
    if not files:
        raise DataError(f"{root}: no Pascal VOC .xml files; docs/data.md says where to get them")
    photos = photos_under(root)
    # A photo lies beside its .xml file or, as in VOC itself, in a folder beside that file's.
    beside, near = {p.with_suffix(""): p for p in photos}, {(p.parent.parent, p.stem): p for p in photos}
    found = {file: beside.get(file.with_suffix("")) or near.get((file.parent.parent, file.stem)) for file in files}
    report_missing(root, [file.stem for file in files if not found[file]], sum(map(bool, found.values())), root)
    for file, photo in found.items():
        for face in read_xml(file).iter("object") if photo else ():
            corners = [face.findtext(f"bndbox/{name}", "") for name in ("xmin", "ymin", "xmax", "ymax")]
            yield photo or file, face.findtext("name", ""), _box(corners, str(file))


def _blitz(file: Path) -> Iterator[tuple[Path, str, np.ndarray | None]]:
    for where, photo, cells in blitz_rows(file, ("bbox", "masktype")):
        kind = cells.get("masktype", "")
        yield photo, kind, _box(re.findall(r"[^\s,;\[\]()]+", cells.get("bbox", "")), where) if kind else None


def _box(corners: list[str], where: str) -> np.ndarray:
    try:
        box = np.array(corners, float).reshape(4)
    except ValueError:
        box = np.zeros(4)
    if not (np.isfinite(box).all() and (box[2:] > box[:2]).all()):
        raise DataError(f"{where}: a box needs xmin, ymin, xmax and ymax, in that order of size")
    return box


class MaskFrames:
    """The detected faces that are bare or wear one of `types`.

    Attributes:
        frames: Their frames.
        labels: 0 for bare, or else one more than the type's index.
        corners: Their boxes in the wide frames [faces, 2, 2].
    """

    def __init__(self, faces: list[MaskAnnotation], types: list[str]) -> None:
        faces = [face for face in faces if face.kind is None or face.kind in types]
        corners = [None if face.box is None else face.box.reshape(2, 2) for face in faces]
        self.frames = Frames([face.path for face in faces], corners)
        kinds = [faces[row].kind for row in self.frames.rows]
        self.labels = np.array([0 if kind is None else 1 + types.index(kind) for kind in kinds])
        marked = (np.zeros((2, 2)) if (own := corners[row]) is None else own for row in self.frames.rows)
        self.corners = np.stack(list(map(moved, marked, self.frames.matrices, strict=True)))


def bare_faces(root: Path, count: int) -> list[MaskAnnotation]:
    """Return `count` of CelebA's training photos as bare faces, up to half of them chosen for their beards."""
    photos = read_celeba(root)["train"]
    bearded = [photo for photo in photos if photo.attributes[NAMES.index("No_Beard")] != PRESENT][: count // 2]
    paths = dict.fromkeys(photo.path for photo in [*bearded, *photos[::-1]])
    return [MaskAnnotation(path, path.name, None, None) for path in list(paths)[:count]]
