"""A data set of one's own: a table of image, identity, and perhaps caption and split."""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from captionface.datasets.photos import UNLABELLED, Photo
from captionface.datasets.splits import Split, Splits, gather, in_hash_order, split_by_hash, train_or_validation
from captionface.errors import DataError
from captionface.io.labels import COLUMNS, tidy
from captionface.io.tables import read_table
from captionface.io.text_files import report_missing

HEADINGS = {
    "image": COLUMNS["image"],
    "identity": ("identity", "subject", "subjectid", "personid", *COLUMNS["person"], "label", "class", "id"),
    "caption": COLUMNS["caption"],
    "split": ("split", "partition"),
}
SPLITS: dict[str, Split] = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLITS |= dict.fromkeys(("validation", "val", "valid", "dev"), "validation")
VALIDATION_PEOPLE = 20  # at least, or a quarter of those outside the test split if that is fewer


def read_own(file: Path) -> Splits[Photo]:
    """Read a data set from a table.

    Args:
        file: Its paths are relative to its folder, and a photo has a row for each caption. Identities ignore case.

    Returns:
        The photos that are on disk, split as `split_own` does.

    Raises:
        DataError: The table is malformed or contradicts itself, or an identity is in two splits.
    """
    if file.is_dir():
        raise DataError(f"{file}: a folder, where a table of image, identity and caption is needed")
    rows: dict[Path, tuple[Split | None, Photo]] = {}
    for number, cells in read_table(file, HEADINGS):
        where, identity = f"{file}, line {number}", tidy(cells.get("identity"))
        if "image" not in cells or not identity:
            raise DataError(f"{where}: needs an image and an identity")
        if "split" in cells and cells["split"].lower() not in SPLITS:
            raise DataError(f"{where}: the split must be train, validation or test, not {cells['split']!r}")
        path = Path(os.path.normpath(file.parent / cells["image"].replace("\\", "/")))
        split, caption = SPLITS.get(cells.get("split", "").lower()), tidy(cells.get("caption"))
        before, photo = rows.get(path, (split, Photo(path, identity.casefold(), UNLABELLED, ())))
        if (before, photo.identity) != (split, identity.casefold()):
            raise DataError(f"{where}: {cells['image']} has another identity or split on an earlier line")
        rows[path] = split, replace(photo, captions=(*photo.captions, caption)) if caption else photo
    given = {split for split, _ in rows.values()}
    if None in given and len(given) > 1:
        raise DataError(f"{file}: some rows name a split and others do not")

    splits = split_own(list(rows.values()), file)
    missing = {path: None for path in rows if not os.path.isfile(path)}  # noqa: PTH113 (never raises)
    report_missing(file, list(missing), len(rows) - len(missing), file.parent)
    return {split: [photo for photo in photos if photo.path not in missing] for split, photos in splits.items()}


def split_own(photos: Sequence[tuple[Split | None, Photo]], source: Path) -> Splits[Photo]:
    """Split a user's photos by identity.

    Args:
        photos: Each with the split that the user gave it. Where there is none, a hash of the identity decides.
        source: The data set, for the error message.

    Returns:
        The splits. Unless the user chose validation people, some are held out of train: a tenth, and of a small set
        more, up to VALIDATION_PEOPLE with two photos or more.

    Raises:
        DataError: An identity is in two splits.
    """
    if any(split == "validation" for split, _ in photos):
        return gather(((split or split_by_hash(photo.identity), photo) for split, photo in photos), source)

    def placed(split: Split | None, photo: Photo) -> Split:
        return train_or_validation(photo.identity) if split == "train" else split or split_by_hash(photo.identity)

    splits = gather(((placed(*row), row[1]) for row in photos), source)
    train, validation = (
        [person for person, count in Counter(photo.identity for photo in part).items() if count > 1]
        for part in (splits["train"], splits["validation"])
    )
    wanted = min(VALIDATION_PEOPLE, max(2, (len(train) + len(validation)) // 4), len(train) + len(validation) - 2)
    moved = set(in_hash_order(train)[: max(0, wanted - len(validation))])
    splits["validation"] += [photo for photo in splits["train"] if photo.identity in moved]
    splits["train"] = [photo for photo in splits["train"] if photo.identity not in moved]
    return splits
