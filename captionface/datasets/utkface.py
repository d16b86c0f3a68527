"""UTKFace, whose file names hold the labels: AGE_GENDER_RACE_TIME.jpg."""

import re
from pathlib import Path

from captionface.console import messages
from captionface.datasets.copies import without_leaks
from captionface.datasets.people import UNKNOWN, Person
from captionface.datasets.splits import Splits, gather, split_by_hash
from captionface.errors import DataError
from captionface.io.files import sha256
from captionface.io.images import photos_under

HOW_TO_GET = "Download the aligned and cropped faces from https://susanqq.github.io/UTKFace/ and unpack them there"
NAME = re.compile(r"(\d{1,3})_([01])_(?:([0-4])?_)?\d{6}")


def read_utkface(root: Path) -> Splits[Person]:
    """Read UTKFace in a fixed split: 20% test, and a tenth of the rest validation.

    UTKFace does not say who is who. Copies of one file count as one identity, so they stay together, each with its own
    labels. A re-encoded copy of a photo in a later split is dropped.

    Args:
        root: The folder with the aligned and cropped faces.

    Returns:
        The photos whose names hold labels. The others are counted in a note.

    Raises:
        DataError: No name holds labels.
    """
    paths = photos_under(root)
    labelled = [(path, match) for path in paths if (match := NAME.match(path.name))]
    if not labelled:
        raise DataError(f"{root}: no photos named AGE_GENDER_RACE_TIME.jpg. {HOW_TO_GET}")
    if len(labelled) < len(paths):
        messages.print(f"note: {root}: left out {len(paths) - len(labelled)} photos whose names hold no labels")
    people = [Person(path, sha256(path), *(int(n or UNKNOWN) for n in match.groups())) for path, match in labelled]
    splits = gather(((split_by_hash(person.identity), person) for person in people), root)
    return without_leaks(splits, lambda person: person.path)
