"""Labeled Faces in the Wild: the photos and the official `pairs.txt`."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from captionface.data.files import read_lines
from captionface.errors import DataError

HOW_TO_GET = "Download lfw.tgz and pairs.txt from https://vis-www.cs.umass.edu/lfw/, and put lfw/ and pairs.txt there"


@dataclass(frozen=True)
class Pairs:
    paths: list[Path]  # each photo once
    first: np.ndarray  # [pairs], indices into paths
    second: np.ndarray
    same: np.ndarray
    folds: np.ndarray


def read_lfw(root: Path) -> Pairs:
    """`root` holds `pairs.txt` and either `lfw/` or the people's folders; or it is that `lfw/` itself."""
    photos = root / "lfw" if (root / "lfw").is_dir() else root
    listing = next((path for path in (root / "pairs.txt", root / ".." / "pairs.txt") if path.is_file()), None)
    if listing is None:
        raise DataError(f"{root}: no pairs.txt. {HOW_TO_GET}")
    rows = [(number, fields) for number, line in read_lines(listing) if (fields := _fields(line))]
    if not rows or len(rows[0][1]) != 2 or not all(map(_is_number, rows[0][1])):
        raise DataError(f"{listing}: the first line must give the number of folds and of pairs of each kind in a fold")
    folds, size = map(int, rows.pop(0)[1])
    if folds < 2 or not size or len(rows) != 2 * folds * size:
        raise DataError(
            f"{listing}: has {len(rows)} pairs, which are not {folds} folds of {size} + {size}, at least two"
        )
    index: dict[Path, int] = {}
    pairs = []
    for place, (number, fields) in enumerate(rows):
        same = place // size % 2 == 0
        full = [*fields[:2], fields[0], *fields[2:]] if same else fields
        if len(full) != 4 or not _is_number(full[1]) or not _is_number(full[3]):
            form = "NAME NUMBER NUMBER" if same else "NAME NUMBER NAME NUMBER"
            raise DataError(f"{listing}, line {number}: expected {form}")
        paths = [photos / name / f"{name}_{int(photo):04d}.jpg" for name, photo in (full[:2], full[2:])]
        pairs.append([*(index.setdefault(path, len(index)) for path in paths), same])
    if missing := [path for path in index if not os.path.isfile(path)]:  # noqa: PTH113 (never raises)
        raise DataError(
            f"{missing[0]}: named in {listing.name} but missing, like {len(missing) - 1} more. {HOW_TO_GET}"
        )
    first, second, same_person = np.array(pairs).T
    return Pairs(list(index), first, second, same_person.astype(bool), np.arange(len(pairs)) // (2 * size))


def _fields(line: str) -> list[str]:
    return re.findall(r'[^\s,;"]+', line)


def _is_number(text: str) -> bool:
    return text.isdecimal() and len(text) < 10
