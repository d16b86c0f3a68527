"""WIDER FACE (Yang et al., 2016), with the five landmarks of Deng et al. (2020)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from captionface.datasets.splits import Splits, gather, train_or_validation
from captionface.errors import DataError
from captionface.faces.boxes import overlaps
from captionface.io.text_files import read_lines, read_xml, report_missing

HOW_TO_GET = "docs/data.md says where to get WIDER FACE and how to lay it out"
CORNERS = tuple(f"bndbox/{name}" for name in ("xmin", "ymin", "xmax", "ymax"))
LANDMARKS = tuple(f"lm/{axis}{number}" for number in range(1, 6) for axis in "xy")


@dataclass(frozen=True)
class Scene:
    """A photo in which every face is labelled.

    Attributes:
        path: The file.
        boxes: [faces, 4], as x1, y1, x2, y2.
        landmarks: [faces, 5, 2], NaN for a face that has none.
    """

    path: Path
    boxes: np.ndarray
    landmarks: np.ndarray

    @classmethod
    def of(cls, path: Path, boxes: np.ndarray | None = None) -> Scene:
        """Make a scene without landmarks. Without boxes, it shows no face."""
        boxes = np.zeros((0, 4)) if boxes is None else boxes
        return cls(path, boxes, np.full((len(boxes), 5, 2), np.nan))

    @property
    def identity(self) -> str:
        """What the splits keep apart. WIDER does not say who is who."""
        return self.path.name


def read_wider_train(root: Path) -> Splits[Scene]:
    """Read the training photos, of which a tenth is held out for validation.

    Args:
        root: The folder with `WIDER_train`, `WIDER_FACE_rect` and `WIDER_FACE_landmark`.

    Returns:
        The train and validation splits. The test split is empty: `read_wider_val` reads it.

    Raises:
        DataError: There are no photos or labels, or a label file is damaged.
    """
    paths = sorted(root.glob("WIDER_train/images/*/[!.]*.jpg"))
    files = {path: Path("annotations", f"{path.parent.name}_{path.stem}.xml") for path in paths}
    labelled = [path for path in paths if (root / "WIDER_FACE_rect" / files[path]).is_file()]
    if not labelled:
        raise DataError(f"{root}: no WIDER_train/images with labels in WIDER_FACE_rect/annotations; {HOW_TO_GET}")
    scenes = []
    for path in labelled:
        scene = Scene.of(path, _numbers(root / "WIDER_FACE_rect" / files[path], CORNERS))
        if (file := root / "WIDER_FACE_landmark" / files[path]).is_file() and len(scene.boxes):
            marked = _numbers(file, CORNERS + LANDMARKS)
            marked = marked[(marked[:, 4:] > 0).all(axis=1)]
            for row, overlap in zip(marked, overlaps(marked[:, :4], scene.boxes), strict=True):
                if overlap.max() > 0.7:
                    scene.landmarks[overlap.argmax()] = row[4:].reshape(5, 2)
        scenes.append(scene)
    if len(labelled) < len(paths):
        report_missing(root, [path.name for path in sorted({*paths} - {*labelled})], len(labelled), root)
    return gather(((train_or_validation(scene.identity), scene) for scene in scenes), root)


def read_wider_val(root: Path) -> list[Scene]:
    """Read the `val` photos, which are a test set.

    Args:
        root: The folder with `WIDER_val` and `labelv2/val/labelv2.txt`.

    Returns:
        The listed photos that are on disk, with their boxes.

    Raises:
        DataError: The list is missing or damaged, or none of its photos is there.
    """
    file, folder = root / "labelv2" / "val" / "labelv2.txt", root / "WIDER_val" / "images"
    if not file.is_file():
        raise DataError(f"{root}: no labelv2/val/labelv2.txt; {HOW_TO_GET}")
    listed: list[tuple[Path, list[np.ndarray]]] = []
    for number, line in read_lines(file):
        try:
            if line.startswith("#"):
                listed.append((folder / line[1:].split()[0], []))
            else:
                listed[-1][1].append(np.array(line.split()[:4], float).reshape(4))
        except ValueError, IndexError:
            raise DataError(f"{file}, line {number}: expected '# PHOTO', and under it 'x1 y1 x2 y2'") from None
    scenes = [Scene.of(path, np.reshape(boxes, (-1, 4))) for path, boxes in listed if path.is_file()]
    report_missing(file, [path.name for path, _ in listed if not path.is_file()], len(scenes), folder)
    return scenes


def _numbers(file: Path, fields: tuple[str, ...]) -> np.ndarray:
    """These fields of each face whose box has an area. A field that is left out is NaN."""
    try:
        rows = [[float(face.findtext(field) or "nan") for field in fields] for face in read_xml(file).iter("object")]
    except ValueError as error:
        raise DataError(f"{file}: a coordinate is not a number") from error
    values = np.reshape(rows, (-1, len(fields)))
    return values[(values[:, 2:4] > values[:, :2]).all(axis=1)]
