"""The age CSV of AI Blitz XIII: `ImageID,age`, with ages in buckets from 0-10 to 90-100."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from captionface.auxiliary.appearance import BUCKETS
from captionface.data.files import report_missing
from captionface.data.people import Person
from captionface.data.splits import Splits, gather, split_by_hash
from captionface.data.tables import read_table
from captionface.errors import DataError, UsageError
from captionface.faces.load import photos_under
from captionface.runtime.files import check_writable, sha256, staged

FORMULA = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet would run a cell that starts so; an apostrophe prevents it


def read_blitz_ages(file: Path) -> Splits[Person]:
    """The photos of train.csv are in train/. Copies of one file stay in one split."""
    photos = {path.stem: path for path in photos_under(file.with_suffix(""))}
    people, missing = [], []
    for number, cells in read_table(file, {"ImageID": ("imageid",), "age": ("age",)}):
        name, bucket = cells.get("ImageID", ""), re.sub(r"\s*[-–]\s*", "-", cells.get("age", ""))
        if bucket not in BUCKETS:
            raise DataError(f"{file}, line {number}: the age must be one of {BUCKETS[0]} to {BUCKETS[-1]}")
        if path := photos.get(name) or photos.get(name.removeprefix("'")) or photos.get(Path(name).stem):
            people.append(Person(path, sha256(path), age=10 * BUCKETS.index(bucket), age_span=9))
        else:
            missing.append(name)
    report_missing(file, missing, len(people), file.with_suffix(""))
    return gather(((split_by_hash(person.identity), person) for person in people), file)


def check_submission(file: Path, images: Iterable[str]) -> None:
    """Refuse before the work what `write_submission` could not write. A photo's ImageID is its name's stem."""
    if file.suffix.lower() != ".csv":
        raise UsageError(f"{file}: the name must end in .csv")
    check_writable(file)
    seen: dict[str, str] = {}
    for image in images:
        if (other := seen.setdefault(Path(image).stem, image)) != image:
            raise UsageError(f"{other} and {image} would have the same ImageID")


def write_submission(file: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row starts with its photo's path."""
    with staged(file) as stage, stage.open("w", encoding="utf-8", errors="replace", newline="") as output:
        writer = csv.writer(output)
        writer.writerow(["ImageID", *columns])
        for image, *cells in rows:
            name = Path(str(image)).stem
            writer.writerow([f"'{name}" if name.startswith(FORMULA) else name, *cells])
