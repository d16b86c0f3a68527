"""Pairs of images to verify, in folds."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path

import numpy as np

from captionface.errors import DataError

FOLDS = 10


@dataclass(frozen=True)
class Pairs:
    """A verification benchmark.

    Attributes:
        source: The file that lists the pairs.
        images: Photos, or encoded crops that are already aligned. Each is there once for each caption that it has.
        first, second: Indices into `images` [pairs].
        same: Whether each pair is genuine.
        folds: Each pair's fold, from 0.
        captions: Each image's caption, if the list gives any.
    """

    source: Path
    images: list[Path] | list[bytes]
    first: np.ndarray
    second: np.ndarray
    same: np.ndarray
    folds: np.ndarray
    captions: list[str | None] | None = None


def pairs_of(
    source: Path,
    rows: Iterable[tuple[Path, Path, bool]],
    folds: Sequence[object] | None = None,
    captions: Iterable[tuple[str | None, str | None]] | None = None,
) -> Pairs:
    """Index and check a list of pairs.

    Args:
        source: The file that lists them.
        rows: Two photos, and whether they show one person.
        folds: Each pair's fold, by any name. Without them, the genuine pairs are cut into ten consecutive parts, and
            the impostor pairs likewise.
        captions: Each pair's two captions.

    Raises:
        DataError: There are too few pairs or folds, or a photo is missing: leaving its pairs out would change the
            benchmark.
    """
    index: dict[tuple[Path, str | None], int] = {}
    table = [
        (index.setdefault((a, text_a), len(index)), index.setdefault((b, text_b), len(index)), same)
        for (a, b, same), (text_a, text_b) in zip(rows, captions or repeat((None, None)), strict=False)
    ]
    images, texts = [path for path, _ in index], [text for _, text in index]
    first, second, flags = np.array(table, int).reshape(-1, 3).T
    same = flags.astype(bool)
    if min(same.sum(), (~same).sum()) < 2:
        raise DataError(f"{source}: needs at least two pairs of one person and two of different people")
    if missing := [path for path in dict.fromkeys(images) if not os.path.isfile(path)]:  # noqa: PTH113 (never raises)
        raise DataError(f"{missing[0]}: named in {source.name} but missing, like {len(missing) - 1} more")
    if folds is not None:
        numbers = np.unique(np.array(folds), return_inverse=True)[1]
    else:
        numbers = np.zeros(len(same), int)
        for kind in (same, ~same):
            numbers[kind] = np.arange(kind.sum()) * min(FOLDS, same.sum(), (~same).sum()) // kind.sum()
    if not numbers.any():
        raise DataError(f"{source}: needs at least two folds")
    return Pairs(source, images, first, second, same, numbers, texts if any(texts) else None)


def is_number(text: str) -> bool:
    """Return whether the text is a whole number of at most nine digits."""
    return text.isdecimal() and len(text) < 10
