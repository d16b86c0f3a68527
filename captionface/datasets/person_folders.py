"""A data set of one's own: a folder with a folder for each person."""

import unicodedata
from pathlib import Path

from captionface.console import note
from captionface.datasets.custom import SPLITS, split_own
from captionface.datasets.photos import UNLABELLED, Photo
from captionface.datasets.splits import Split, Splits
from captionface.errors import DataError
from captionface.io.images import list_photos


def read_person_folders(root: Path) -> Splits[Photo]:
    """Read `root/PERSON/...` or, if every folder in `root` is named after a split, `root/SPLIT/PERSON/...`.

    Returns:
        The photos at any depth under each person's folder, split as `split_own` does. Names ignore case.

    Raises:
        DataError: Fewer than two people have a folder with photos, or a person is in two splits.
    """
    listing = list_photos(root)
    if listing.skipped:
        note(f"{root}: {listing.summary()}")
    parents = {path: path.relative_to(root).parts[:-1] for path in listing.files}
    by_split = all(names[0].lower() in SPLITS for names in parents.values() if names)
    photos: list[tuple[Split | None, Photo]] = []
    for path, names in parents.items():
        if len(names) > by_split:
            person = unicodedata.normalize("NFC", names[by_split]).casefold()
            photos.append((SPLITS[names[0].lower()] if by_split else None, Photo(path, person, UNLABELLED, ())))
    if (people := len({photo.identity for _, photo in photos})) < 2:
        raise DataError(
            f"{root}: needs a folder of photos for each person, and has {people}; "
            "or name a table of image and identity, or CelebA's folder (docs/data.md)"
        )
    if loose := len(parents) - len(photos):
        note(f"{root}: left out {loose:,} photos that are in no person's folder")
    return split_own(photos, root)
