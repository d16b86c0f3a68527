"""FairFace (Kärkkäinen and Joo, 2021): faces of all ages and seven race groups, nearly all of different people."""

import re
from dataclasses import dataclass
from pathlib import Path

from captionface.datasets.splits import Split, Splits, gather, train_or_validation
from captionface.errors import DataError
from captionface.io.tables import read_table
from captionface.io.text_files import report_missing

HOW_TO_GET = "Download the images with padding 0.25 and the labels from https://github.com/joojs/fairface"
COLUMNS = {"file": ("file",), "age": ("age",), "race": ("race",), "gender": ("gender",)}
AGE = re.compile(r"(\d+)-\d+|more than (\d+)", re.IGNORECASE)


@dataclass(frozen=True)
class FairFacePhoto:
    """One face, with its publishers' labels.

    Attributes:
        path: The photo.
        identity: Its name in the list.
        age: The lowest age of its group: 0, 3, 10, 20 and so on to 70.
        race: Only ever used to measure.
        gender: "male" or "female", or empty if the list has no such column.
    """

    path: Path
    identity: str
    age: int
    race: str
    gender: str = ""

    @property
    def oldest(self) -> int:
        """The highest age of its group."""
        return {0: 2, 3: 9, 70: 99}.get(self.age, self.age + 9)


def read_fairface(root: Path) -> Splits[FairFacePhoto]:
    """Read FairFace. Its `val` is the test split, and a tenth of its `train` is held out for validation.

    Args:
        root: The folder with `train/`, `val/`, `fairface_label_train.csv` and `fairface_label_val.csv`.

    Returns:
        The listed photos that are on disk.

    Raises:
        DataError: A list is missing or damaged, or none of its photos is there.
    """
    photos: list[tuple[Split, FairFacePhoto]] = []
    for part in ("train", "val"):
        if not (file := root / f"fairface_label_{part}.csv").is_file():
            raise DataError(f"{root}: no {file.name}. {HOW_TO_GET}")
        missing, before = [], len(photos)
        for number, cells in read_table(file, COLUMNS):
            name, age = cells.get("file", ""), AGE.fullmatch(cells.get("age", ""))
            if not age:
                cause = "is not an age group such as 3-9; a spreadsheet may have made a date of it"
                raise DataError(f"{file}, line {number}: {cells.get('age', '')!r} {cause}")
            if (root / name).is_file():
                race, gender = cells.get("race", ""), cells.get("gender", "").lower()
                photo = FairFacePhoto(root / name, name, int(age[1] or age[2]), race, gender)
                photos.append(("test" if part == "val" else train_or_validation(name), photo))
            else:
                missing.append(name)
        report_missing(file, missing, len(photos) - before, root)
    return gather(photos, root)
