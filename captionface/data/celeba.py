"""CelebA with the captions of Multi-Modal CelebA-HQ and the descriptions of Face2Text."""

from __future__ import annotations

import zlib
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from captionface.data.files import read_lines, read_records
from captionface.errors import DataError
from captionface.text.attributes import NAMES

Split = Literal["train", "validation", "test"]

HELD_OUT = 10  # one in this many of the train partition's identities is kept for validation
HOW_TO_GET = (
    "Download CelebA (https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html) and put img_align_celeba/, "
    "identity_CelebA.txt, list_attr_celeba.txt and list_eval_partition.txt there. For captions, download Multi-Modal "
    "CelebA-HQ (https://github.com/IIGROUP/MM-CelebA-HQ-Dataset) and add its celeba-caption/ folder and "
    "CelebA-HQ-to-CelebA-mapping.txt"
)


@dataclass(frozen=True)
class Photo:
    path: Path
    identity: int
    attributes: np.ndarray  # [40], PRESENT or ABSENT
    captions: tuple[str, ...]  # Multi-Modal CelebA-HQ's
    descriptions: tuple[str, ...]  # Face2Text's


def read_celeba(root: Path) -> dict[Split, list[Photo]]:
    """The photos that are on disk, by split. No identity is in two splits."""
    for name in ("img_align_celeba", "identity_CelebA.txt", "list_attr_celeba.txt", "list_eval_partition.txt"):
        if not (root / name).exists():
            raise DataError(f"{root}: no {name}. {HOW_TO_GET}")
    names = {path.name for path in (root / "img_align_celeba").glob("*.jpg")}
    identities = _table(root / "identity_CelebA.txt", names, columns=1)
    partitions = _table(root / "list_eval_partition.txt", names, columns=1)
    attributes = _table(root / "list_attr_celeba.txt", names, columns=len(NAMES))
    captions, descriptions = _captions(root), _descriptions(root)
    splits: dict[Split, list[Photo]] = {"train": [], "validation": [], "test": []}
    split_of: dict[int, Split] = {}
    for name in sorted(names):
        identity, partition = int(identities[name][0]), partitions[name][0]
        held_out = partition == 1 or zlib.crc32(str(identity).encode()) % HELD_OUT == 0
        split: Split = "test" if partition == 2 else "validation" if held_out else "train"
        if split_of.setdefault(identity, split) != split:
            raise DataError(f"{root}: identity {identity} is in both the {split_of[identity]} and the {split} split")
        texts = (tuple(source.get(name, ())) for source in (captions, descriptions))
        splits[split].append(
            Photo(root / "img_align_celeba" / name, identity, attributes[name].astype(np.int8), *texts)
        )
    return splits


def captioned(photos: list[Photo], root: Path) -> list[Photo]:
    """The photos that have captions of their own."""
    if kept := [photo for photo in photos if photo.captions]:
        return kept
    raise DataError(f"{root}: a split has no photo with captions. {HOW_TO_GET}")


def _table(path: Path, names: set[str], columns: int) -> dict[str, np.ndarray]:
    rows = {}
    for number, line in read_lines(path):
        name, *values = line.replace(",", " ").split() or [""]
        if name in names:
            try:
                rows[name] = np.array(values, int).reshape(columns)
            except ValueError:
                raise DataError(f"{path}, line {number}: expected {columns} whole numbers after the name") from None
    if missing := names - rows.keys():
        raise DataError(f"{path}: no row for {min(missing)}")
    return rows


def _captions(root: Path) -> dict[str, list[str]]:
    if (linked := root / "mmceleba_captions.jsonl").exists():
        return {image: texts for _, (image, texts) in read_records(linked, {"image": str, "captions": list})}
    if not (folder := root / "celeba-caption").exists():
        return {}
    rows = (line.split() for _, line in read_lines(root / "CelebA-HQ-to-CelebA-mapping.txt"))
    files = {row[-1]: folder / f"{row[0]}.txt" for row in rows}
    return {image: [line for _, line in read_lines(file)] for image, file in files.items() if file.exists()}


def _descriptions(root: Path) -> dict[str, list[str]]:
    found = defaultdict(list)
    if (path := root / "face2text_raw_2.0.jsonl").exists():
        for _, (image, text) in read_records(path, {"filename": str, "description": str}):
            found[image].append(text)
    return found
