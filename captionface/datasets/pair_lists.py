"""The pair lists of CALFW, CPLFW and CFP, and plain lists of two images and a flag."""

import csv
import re
from pathlib import Path

from captionface.console import note
from captionface.datasets.pairs import Pairs, is_number, pairs_of
from captionface.errors import DataError
from captionface.io.labels import tidy
from captionface.io.tables import read_table
from captionface.io.text_files import read_lines, read_words

FLAGS = dict.fromkeys(("1", "1.0", "true", "yes", "same"), True) | dict.fromkeys(
    ("0", "0.0", "-1", "false", "no", "different"), False
)
PHOTO = re.compile(r"\.(jpe?g|jfif|png|bmp|webp|gif|tiff?|hei[cf]|avif|p[gpn]m)\b", re.IGNORECASE)
HEADINGS = {
    "image_a": ("imagea", "image1", "img1", "patha", "path1", "file1", "first", "a"),
    "image_b": ("imageb", "image2", "img2", "pathb", "path2", "file2", "second", "b"),
    "same": ("same", "issame", "sameperson", "match", "genuine", "label"),
    "fold": ("fold",),
    "caption_a": ("captiona", "caption1", "texta", "text1"),
    "caption_b": ("captionb", "caption2", "textb", "text2"),
}
# Where CALFW's and CPLFW's downloads keep their photos. The original ones come first.
ALIGNED = "aligned images"
FOLDERS = ("images&landmarks/images&landmarks/images", "images&landmarks/images", "images", ALIGNED, ".")


def read_two_line_pairs(listing: Path, photos: Path | None = None) -> Pairs:
    """Read CALFW's or CPLFW's pairs.

    Args:
        listing: A line for each photo, with 0 for an impostor pair. The genuine pairs all come first.
        photos: The photos' folder. By default the first of `FOLDERS` beside the list.

    Raises:
        DataError: A list is malformed, or a photo is missing.
    """
    rows = list(read_words(listing))
    rows = rows[1:] if rows and not is_number(rows[0][1][-1]) else rows  # a header
    if not rows or len(rows) % 2:
        raise DataError(f"{listing}: has {len(rows)} photos, which are not pairs")
    name = rows[0][1][0]
    if not photos:
        folder = next((folder for folder in FOLDERS if any((listing.parent / folder).glob("*.jpg"))), ".")
        if folder == ALIGNED:
            note(f"{listing.parent}: found no original photos, so those in {ALIGNED}/ are scored; see --photos")
        photos = listing.parent / folder
    pairs = []
    for (number, a), (_, b) in zip(rows[::2], rows[1::2], strict=True):
        if len(a) != 2 or len(b) != 2 or not is_number(a[1]) or a[1] != b[1]:
            raise DataError(f"{listing}, line {number}: expected two lines like `{name} 1` with one number")
        pairs.append((photos / a[0], photos / b[0], int(a[1]) > 0))
    return pairs_of(listing, pairs)


def read_cfp(frontal: Path, photos: Path | None = None) -> Pairs:
    """Read CFP's frontal-profile protocol.

    Args:
        frontal: Protocol/Pair_list_F.txt, with the rest of Protocol/ beside it.
        photos: The photos' folder. By default the lists' paths are followed.

    Raises:
        DataError: A list is malformed, or a photo is missing.
    """
    protocol = frontal.parent
    lists = [
        {key: photos / name.split("Images/")[-1] if photos else protocol / name for key, name in _two_columns(path)}
        for path in (frontal, protocol / "Pair_list_P.txt")
    ]
    pairs, folds = [], []
    for fold in sorted(path.parent for path in protocol.glob("Split/FP/*/same.txt")):
        for path, same in ((fold / "same.txt", True), (fold / "diff.txt", False)):
            for a, b in _two_columns(path):
                if a not in lists[0] or b not in lists[1]:
                    raise DataError(f"{path}: the pair {a},{b} is not in the lists of photos")
                pairs.append((lists[0][a], lists[1][b], same))
                folds.append(fold.name)
    return pairs_of(frontal, pairs, folds)


def _two_columns(path: Path) -> list[tuple[str, str]]:
    rows = []
    for number, words in read_words(path):
        if len(words) != 2:
            raise DataError(f"{path}, line {number}: expected two values")
        rows.append((words[0], words[1]))
    return rows


def read_plain_pairs(listing: Path, photos: Path | None = None) -> Pairs:
    """Read a list of one's own.

    Args:
        listing: A table with the `HEADINGS`, or lines of two images with a flag before or after them.
        photos: The photos' folder. By default the list's.

    Raises:
        DataError: A list is malformed, or a photo is missing.
    """
    rows = _rows_without_header(listing) or list(read_table(listing, HEADINGS))
    pairs = []
    for number, row in rows:
        if "image_a" not in row or "image_b" not in row or row.get("same", "").lower() not in FLAGS:
            raise DataError(f"{listing}, line {number}: needs two images, and 1 or 0 for whether they show one person")
        if ("fold" in row) != ("fold" in rows[0][1]):
            raise DataError(f"{listing}, line {number}: some rows name a fold and others do not")
        a, b = ((photos or listing.parent) / row[side].replace("\\", "/") for side in ("image_a", "image_b"))
        pairs.append((a, b, FLAGS[row["same"].lower()]))
    captions = [(tidy(row.get("caption_a")), tidy(row.get("caption_b"))) for _, row in rows]
    return pairs_of(listing, pairs, [row["fold"] for _, row in rows if "fold" in row] or None, captions)


def _rows_without_header(listing: Path) -> list[tuple[int, dict[str, str]]]:
    """Nothing if the list has a header, or is JSON. Titles may stand above the first line that names a photo."""
    lines = [(number, cells) for number, line in read_lines(listing) if (cells := _cells(line))]
    first = next((place for place, (_, cells) in enumerate(lines) if any(map(PHOTO.search, cells))), None)
    if first is None or lines[0][1][0].startswith(("{", "[")):
        return []
    # Even an unknown header is not passed over as a title, since its last column might mean "different".
    if any(len(cells) > 2 for _, cells in lines[:first]):
        return []
    order = ("image_a", "image_b", "same") if PHOTO.search(lines[first][1][0]) else ("same", "image_a", "image_b")
    return [
        (number, dict(zip(order, cells, strict=True)) if len(cells) == 3 else {}) for number, cells in lines[first:]
    ]


def _cells(line: str) -> list[str]:
    separator = next((mark for mark in "\t;,|" if mark in line), " " if PHOTO.search(line) else ",")
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator)) if cell.strip()]
    except csv.Error:
        return [line]
