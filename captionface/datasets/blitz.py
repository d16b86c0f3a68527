"""The CSV files of AI Blitz XIII: an `ImageID`, which is the stem of a photo's name, and its labels."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from captionface.auxiliary.appearance import BUCKETS
from captionface.data.files import report_missing
from captionface.data.people import Person
from captionface.data.splits import Splits, gather, split_by_hash
from captionface.data.tables import read_table
from captionface.errors import DataError
from captionface.faces.load import photos_under
from captionface.runtime.files import sha256, staged

FORMULA = ("=", "+", "-", "@", "\t", "\r")  # a spreadsheet would run a cell that starts so; an apostrophe prevents it


def blitz_rows(file: Path, columns: Sequence[str]) -> Iterator[tuple[str, Path, dict[str, str]]]:
    """Each row's place for errors, its photo and its cells. The photos of train.csv are in train/."""
    photos = {path.stem: path for path in photos_under(file.with_suffix(""))}
    present, missing = 0, []
    for number, cells in read_table(file, {name: (name.lower(),) for name in ("ImageID", *columns)}):
        name = cells.get("ImageID", "")
        if path := photos.get(name) or photos.get(name.removeprefix("'")) or photos.get(Path(name).stem):
            present += 1
            yield f"{file}, line {number}", path, cells
        else:
            missing.append(name)
    report_missing(file, missing, present, file.with_suffix(""))


def read_blitz_ages(file: Path) -> Splits[Person]:
    """Ages are buckets from 0-10 to 90-100. Copies of one file stay in one split."""
    people = []
    for where, path, cells in blitz_rows(file, ("age",)):
        if (bucket := re.sub(r"\s*[-–]\s*", "-", cells.get("age", ""))) not in BUCKETS:
            raise DataError(f"{where}: the age must be one of {BUCKETS[0]} to {BUCKETS[-1]}")
        people.append(Person(path, sha256(path), age=10 * BUCKETS.index(bucket), age_span=9))
    return gather(((split_by_hash(person.identity), person) for person in people), file)


def write_submission(file: Path, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row starts with its photo's path."""
    with staged(file) as stage, stage.open("w", encoding="utf-8", errors="replace", newline="") as output:
        writer = csv.writer(output)
        writer.writerow(["ImageID", *columns])
        for image, *cells in rows:
            texts = map(str, (Path(str(image)).stem, *cells))
            writer.writerow([f"'{text}" if text.startswith(FORMULA) else text for text in texts])
