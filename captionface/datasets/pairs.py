"""Pairs of images to verify, in folds."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from captionface.errors import DataError

FOLDS = 10


@dataclass(frozen=True)
class Pairs:
    source: Path  # the file that lists them
    images: list[Path] | list[bytes]  # each once: photos, or encoded crops that are already aligned
    first: np.ndarray  # [pairs], indices into images
    second: np.ndarray
    same: np.ndarray
    folds: np.ndarray


def pairs_of(source: Path, rows: Iterable[tuple[Path, Path, bool]], folds: Sequence[object] | None = None) -> Pairs:
    """A missing photo is an error, since leaving its pairs out would change the benchmark.

    Without folds, the genuine pairs are cut into ten consecutive parts, and the impostor pairs likewise.
    """
    index: dict[Path, int] = {}
    table = [(index.setdefault(a, len(index)), index.setdefault(b, len(index)), same) for a, b, same in rows]
    first, second, flags = np.array(table, int).reshape(-1, 3).T
    same = flags.astype(bool)
    if min(same.sum(), (~same).sum()) < 2:
        raise DataError(f"{source}: needs at least two pairs of one person and two of different people")
    if missing := [path for path in index if not os.path.isfile(path)]:  # noqa: PTH113 (never raises)
        raise DataError(f"{missing[0]}: named in {source.name} but missing, like {len(missing) - 1} more")
    if folds is not None:
        numbers = np.unique(np.array(folds), return_inverse=True)[1]
    else:
        numbers = np.zeros(len(same), int)
        for kind in (same, ~same):
            numbers[kind] = np.arange(kind.sum()) * min(FOLDS, same.sum(), (~same).sum()) // kind.sum()
    if not numbers.any():
        raise DataError(f"{source}: needs at least two folds")
    return Pairs(source, list(index), first, second, same, numbers)


def is_number(text: str) -> bool:
    return text.isdecimal() and len(text) < 10
