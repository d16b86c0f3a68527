"""CUB-200-2011 with the captions of Reed et al. (2016). An identity is a species."""

from collections import Counter
from pathlib import Path

from captionface.datasets.photos import UNLABELLED, Photo
from captionface.datasets.splits import Splits
from captionface.errors import DataError
from captionface.io.text_files import read_lines, report_missing

HELD_OUT = 6  # one in this many of each species' training photos is kept for validation
HOW_TO_GET = (
    "Unpack https://www.vision.caltech.edu/datasets/cub_200_2011/ there, and add the captions' folder (text_c10/ or "
    "text/) from https://github.com/reedscot/cvpr2016"
)


def read_cub(root: Path) -> Splits[Photo]:
    """Read CUB in the publisher's split. Its task is to name a known species, so each identity is on every side.

    Args:
        root: The unpacked download, with the captions' folder.

    Returns:
        The photos that are on disk. A sixth of each species' training photos is for validation.

    Raises:
        DataError: A list is missing or malformed, or no listed photo is there.
    """
    names, classes, is_training = (
        _column(root / file) for file in ("images.txt", "image_class_labels.txt", "train_test_split.txt")
    )
    texts = root / ("text_c10" if (root / "text_c10").is_dir() else "text")
    splits: Splits[Photo] = {"train": [], "validation": [], "test": []}
    missing, seen = [], Counter[str]()
    for number, name in names.items():
        if number not in classes or is_training.get(number) not in ("0", "1"):
            raise DataError(f"{root}: image {number} has no class, or no place in train_test_split.txt")
        if not (path := root / "images" / name).is_file():
            missing.append(name)
            continue
        file = (texts / name).with_suffix(".txt")
        captions = tuple(line for _, line in read_lines(file)) if file.exists() else ()
        photo = Photo(path, classes[number], UNLABELLED, captions)
        if is_training[number] == "0":
            splits["test"].append(photo)
        else:
            seen[classes[number]] += 1
            splits["validation" if seen[classes[number]] % HELD_OUT == 2 else "train"].append(photo)
    report_missing(root / "images.txt", missing, len(names) - len(missing), root / "images")
    return splits


def _column(path: Path) -> dict[str, str]:
    if not path.is_file():
        raise DataError(f"{path.parent}: no {path.name}. {HOW_TO_GET}")
    rows = {}
    for number, line in read_lines(path):
        if len(fields := line.split(maxsplit=1)) != 2:
            raise DataError(f"{path}, line {number}: expected an image's number and a value")
        rows[fields[0]] = fields[1]
    return rows
