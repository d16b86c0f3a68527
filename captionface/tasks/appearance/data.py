"""The data sets that label age, gender or race, behind one reader."""

import re
from pathlib import Path
from typing import Literal

import numpy as np

from captionface.datasets.blitz import blitz_rows
from captionface.datasets.cache.arrays import aligned_crops, files_key, fitted_photos
from captionface.datasets.celeba import read_celeba
from captionface.datasets.people import Person
from captionface.datasets.splits import Splits, gather, split_by_hash
from captionface.datasets.utkface import read_utkface
from captionface.errors import DataError
from captionface.faces.portrait import portrait_window
from captionface.io.files import sha256
from captionface.tasks.appearance.predictor import BUCKETS, CUTS, SIZES, Region, Trait
from captionface.tasks.appearance.ubipr import read_ubipr
from captionface.text.attributes import NAMES, PRESENT

PeopleLayout = Literal["utkface", "celeba", "ubipr", "blitz"]


def read_people(path: Path, layout: PeopleLayout) -> Splits[Person]:
    """Read a data set that labels age, gender or race.

    Args:
        path: Its folder, or AI Blitz's CSV.
        layout: Which data set it is. CelebA gives gender alone.

    Returns:
        The photos by split.

    Raises:
        DataError: The data is missing or damaged.
    """
    if layout != "celeba":
        return {"utkface": read_utkface, "ubipr": read_ubipr, "blitz": read_blitz_ages}[layout](path)
    male = NAMES.index("Male")
    return {
        split: [Person(photo.path, photo.identity, gender=int(photo.attributes[male] != PRESENT)) for photo in photos]
        for split, photos in read_celeba(path).items()
    }


class PeopleSet:
    """A split's crops of one region, and its labels as arrays.

    Attributes:
        crops: One for each photo; black where no face was found.
        found: Whether each photo has a face.
        identities: A number for each photo.
        labels: By trait. An age is its lowest and highest value.
        key: Changes with the photos.

    Raises:
        DataError: The split is empty, or shows no face.
    """

    def __init__(self, people: list[Person], region: Region | Literal["portrait"]) -> None:
        if not people:
            raise DataError("the data set is too small: one of its splits has no photos")
        self.people, paths = people, [person.path for person in people]
        self.key = files_key(paths)
        if region == "portrait":
            self.crops, self.found = aligned_crops(paths, portrait_window)
        elif region in CUTS:
            self.crops, self.found = aligned_crops(paths, CUTS[region])
        else:
            self.crops, self.found = fitted_photos(paths, SIZES[region]), np.ones(len(paths), bool)
        if not self.found.any():
            raise DataError(f"{paths[0].parent}: no face was found in any photo of a split")
        self.identities = np.unique([person.identity for person in people], return_inverse=True)[1]
        self.labels: dict[Trait, np.ndarray] = {
            "age": np.array([(person.age, person.age + person.age_span) for person in people], np.float32),
            "gender": np.array([person.gender for person in people]),
            "race": np.array([person.race for person in people]),
        }

    def __len__(self) -> int:
        """Count the photos."""
        return len(self.people)


def read_blitz_ages(file: Path) -> Splits[Person]:
    """Read AI Blitz's ages, which are buckets from 0-10 to 90-100. Copies of one file stay in one split.

    Raises:
        DataError: The table is damaged, or an age is no such bucket.
    """
    people = []
    for where, path, cells in blitz_rows(file, ("age",)):
        if (bucket := re.sub(r"\s*[-–]\s*", "-", cells.get("age", ""))) not in BUCKETS:
            raise DataError(f"{where}: the age must be one of {BUCKETS[0]} to {BUCKETS[-1]}")
        people.append(Person(path, sha256(path), age=10 * BUCKETS.index(bucket), age_span=9))
    return gather(((split_by_hash(person.identity), person) for person in people), file)
