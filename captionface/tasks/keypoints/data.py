"""Faces with marked points: ibug's .pts files, dlib's XML, and IMM's .asf files."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from captionface.datasets.cache.frames import Frames
from captionface.datasets.splits import Split, Splits, gather, names_test_split, split_by_hash, train_or_validation
from captionface.errors import DataError
from captionface.faces.frame import moved
from captionface.io.images import load_image, photos_under
from captionface.io.text_files import read_lines, read_xml, report_missing

KeypointLayout = Literal["ibug", "dlib", "imm"]

IMM_VALIDATION, IMM_TEST = 29, 33  # the first people of these splits, of IMM's 40


@dataclass(frozen=True)
class KeypointAnnotation:
    """A labelled face."""

    path: Path
    identity: str  # the person in IMM, and elsewhere the photo
    points: np.ndarray  # [points, 2], in pixels from the middle of the top left one


def read_keypoints(root: Path, layout: KeypointLayout) -> Splits[KeypointAnnotation]:
    """Read a data set of keypoints.

    Args:
        root: Its folder, or one label file.
        layout: With ibug and dlib, a folder or file with the word "test" in its name is the test split. Without one,
            a hash splits. IMM is split by person.

    Raises:
        DataError: There is no label file, or one is malformed.
    """
    pattern, count = {"ibug": ("*.pts", 68), "dlib": ("*.xml", 68), "imm": ("*.asf", 58)}[layout]
    files = [root] if root.is_file() else sorted(root.rglob(f"[!.]{pattern}"))
    if not files:
        raise DataError(f"{root}: no {pattern} files; docs/data.md says where to get them")
    tested = {file for file in files if names_test_split(file.relative_to(root))}
    if layout == "dlib" and tested:  # beside its two splits, the 300-W download has a file with both
        files = [file for file in files if file in tested or "train" in file.name.lower()]
    photos = {path.with_suffix(""): path for path in photos_under(root)}
    shapes: list[tuple[Split, KeypointAnnotation]] = []
    missing = []
    for file in files:
        for photo, points in _dlib(file) if layout == "dlib" else [(photos.get(file.with_suffix("")), _numbers(file))]:
            if points.shape != (count, 2) or not np.isfinite(points).all() or not np.ptp(points, axis=0).all():
                raise DataError(f"{file}: a face needs {count} points")
            if photo is None or not photo.is_file():
                missing.append(photo or file.stem)
            elif layout == "imm":
                shapes.append(_imm(photo, points))
            else:
                name = photo.relative_to(root).as_posix() if photo.is_relative_to(root) else photo.name
                name = name.replace("_mirror", "")  # 300-W holds each photo's mirror image too
                split = "test" if file in tested else train_or_validation(name) if tested else split_by_hash(name)
                shapes.append((split, KeypointAnnotation(photo, name, points)))
    report_missing(root, missing, len(shapes), root)
    return gather(shapes, root)


def _imm(photo: Path, shares: np.ndarray) -> tuple[Split, KeypointAnnotation]:
    if not (person := photo.stem.split("-")[0]).isdecimal():
        raise DataError(f"{photo}: expected a name like 01-1m.jpg, which starts with the person's number")
    split: Split = "test" if int(person) >= IMM_TEST else "validation" if int(person) >= IMM_VALIDATION else "train"
    return split, KeypointAnnotation(photo, person, shares * load_image(photo).shape[1::-1] - 0.5)


def _numbers(file: Path) -> np.ndarray:
    """A .pts file has x and y on each point's line, and an .asf file has them as its third and fourth of seven."""
    rows = [line.split() for _, line in read_lines(file) if line[0] in "0123456789-."]
    try:
        points = np.array([row if len(row) == 2 else row[2:4] for row in rows if len(row) > 1], float)
        return points - 1 if file.suffix == ".pts" else points  # ibug counts from 1
    except ValueError:
        raise DataError(f"{file}: a point's line does not hold numbers") from None


def _dlib(file: Path) -> Iterator[tuple[Path | None, np.ndarray]]:
    for image in read_xml(file).iter("image"):
        for box in image.iter("box"):
            try:
                fields = (part.attrib for part in box.iter("part"))
                parts = sorted((int(part["name"]), float(part["x"]), float(part["y"])) for part in fields)
                yield file.parent / image.attrib["file"].replace("\\", "/"), np.array([part[1:] for part in parts])
            except KeyError, ValueError:
                raise DataError(f"{file}: an image needs a file, and each of its parts a number, x and y") from None


def framed_points(shapes: list[KeypointAnnotation]) -> tuple[Frames, np.ndarray]:
    """Return the frames of the detected faces, and their points [faces, points, 2] in the wide frames."""
    frames = Frames([shape.path for shape in shapes], [shape.points for shape in shapes])
    return frames, np.stack([moved(shapes[row].points, m) for row, m in zip(frames.rows, frames.matrices, strict=True)])
