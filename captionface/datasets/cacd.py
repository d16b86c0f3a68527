"""CACD-VS (Chen et al., 2014): 4,000 pairs of photos of celebrities across ages. The files' names are the list."""

import re
from pathlib import Path

from captionface.console import note
from captionface.datasets.pairs import FOLDS, Pairs, pairs_of
from captionface.errors import DataError
from captionface.io.images import photos_under

HOW_TO_GET = "Download the verification subset from https://bcsiriuschen.github.io/CARC/"
NAME = re.compile(r"(\d{4})_([01])", re.ASCII)
FOLD = 400  # pairs, of which the first half show one person


def read_cacd_vs(root: Path) -> Pairs:
    """Read CACD-VS, all of which is a test set.

    Args:
        root: The folder with `0000_0.jpg`, `0000_1.jpg` and so on to `3999_1.jpg`, at any depth.

    Returns:
        The pairs in their ten folds. A copy that lacks whole pairs is read with a note, and if all its pairs are of
        one fold, they are cut into folds as those of a plain list are.

    Raises:
        DataError: There is no photo, one has another kind of name or a copy, or one lacks its partner.
    """
    sides: dict[tuple[int, int], Path] = {}
    for path in photos_under(root):
        if not (parts := NAME.fullmatch(path.stem)) or int(parts[1]) >= FOLDS * FOLD:
            raise DataError(f"{path}: expected a name from 0000_0.jpg to {FOLDS * FOLD - 1}_1.jpg")
        if (first := sides.setdefault((int(parts[1]), int(parts[2])), path)) != path:
            raise DataError(f"{path}: has the same name as {first}")
    if not sides:
        raise DataError(f"{root}: no photos such as 0000_0.jpg. {HOW_TO_GET}")
    for (number, side), path in sides.items():
        if (number, 1 - side) not in sides:
            raise DataError(f"{path}: the other photo of its pair, {number:04}_{1 - side}{path.suffix}, is missing")
    numbers = sorted({number for number, _ in sides})
    if len(numbers) < FOLDS * FOLD:
        note(f"{root}: has only {len(numbers)} of CACD-VS's {FOLDS * FOLD:,} pairs, so this is not the benchmark")
    folds = [number // FOLD for number in numbers]
    rows = ((sides[number, 0], sides[number, 1], number % FOLD < FOLD // 2) for number in numbers)
    return pairs_of(root, rows, folds if len(set(folds)) > 1 else None)
