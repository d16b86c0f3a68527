"""UBIPr: close-ups of one eye, named C<class>_S<session>_I<number>, each with a .txt file of its labels."""

import re
from pathlib import Path

from captionface.datasets.people import Person
from captionface.datasets.splits import Splits, gather, split_by_hash
from captionface.errors import DataError
from captionface.io.images import photos_under
from captionface.io.text_files import read_lines
from captionface.tasks.appearance.predictor import GENDERS

HOW_TO_GET = "Download the single-eye set from https://iris.di.ubi.pt/ubipr.html and unpack it there"


def read_ubipr(root: Path) -> Splits[Person]:
    """Read UBIPr, split by subject. Classes 2k - 1 and 2k are the two eyes of subject k.

    Raises:
        DataError: There is no such photo, or one's file of labels gives no gender.
    """
    people = [
        Person(path, (int(match[1]) + 1) // 2, gender=_gender(path.with_suffix(".txt")))
        for path in photos_under(root)
        if (match := re.fullmatch(r"C(\d+)_S\d+_I\d+", path.stem, re.IGNORECASE))
    ]
    if not people:
        raise DataError(f"{root}: no photos named like C1_S1_I1.jpg. {HOW_TO_GET}")
    return gather(((split_by_hash(person.identity), person) for person in people), root)


def _gender(path: Path) -> int:
    for _, line in read_lines(path):
        if (value := line.strip("; ").lower()) in GENDERS:
            return GENDERS.index(value)
    raise DataError(f"{path}: no line says Male or Female")
