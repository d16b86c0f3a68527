"""Labeled Faces in the Wild: the photos and the official `pairs.txt`."""

from itertools import dropwhile
from pathlib import Path

from captionface.datasets.pairs import Pairs, is_number, pairs_of
from captionface.errors import DataError
from captionface.io.text_files import read_words


def read_lfw(listing: Path, photos: Path | None = None) -> Pairs:
    """Read LFW's official pairs, in their folds.

    Args:
        listing: `pairs.txt`.
        photos: The photos' folder. By default `lfw/` beside the list, or else the list's own.

    Raises:
        DataError: A list is malformed, or a photo is missing.
    """
    photos = photos or (listing.parent / "lfw" if (listing.parent / "lfw").is_dir() else listing.parent)
    # A title may stand above the line with the two counts, and a spreadsheet may have written 12 as 12.0.
    lines = ((number, [word.removesuffix(".0") for word in words]) for number, words in read_words(listing))
    rows = list(dropwhile(lambda row: len(row[1]) != 2 or not all(map(is_number, row[1])), lines))
    if not rows:
        raise DataError(f"{listing}: the first line must give the number of folds and of pairs of each kind in a fold")
    folds, size = map(int, rows.pop(0)[1])
    if folds < 2 or not size or len(rows) != 2 * folds * size:
        raise DataError(
            f"{listing}: has {len(rows)} pairs, which are not {folds} folds of {size} + {size}, at least two"
        )
    pairs = []
    for place, (number, words) in enumerate(rows):
        same = place // size % 2 == 0
        full = [*words[:2], words[0], *words[2:]] if same else words
        if len(full) != 4 or not is_number(full[1]) or not is_number(full[3]):
            form = "NAME NUMBER NUMBER" if same else "NAME NUMBER NAME NUMBER"
            raise DataError(f"{listing}, line {number}: expected {form}")
        a, b = (photos / name / f"{name}_{int(photo):04d}.jpg" for name, photo in (full[:2], full[2:]))
        pairs.append((a, b, same))
    return pairs_of(listing, pairs, [place // (2 * size) for place in range(len(pairs))])
